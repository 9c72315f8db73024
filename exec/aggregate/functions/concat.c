/*
 * group_concat and string_agg.
 *
 * The state lists the rows as they come, each as a Piece, its separator, its text and its ORDER BY
 * keys. They are put in order at the end, by those keys and then by position.
 */
#include "exec/aggregate/functions/states.h"
#include "storage/rows/row_layout.h"

/* Not aligned in the list. */
typedef struct Piece {
    uint64_t position;
    uint32_t separator_length, text_length;
} Piece;

/* A key is a Value, followed by its bytes if it has any. */
static size_t
key_size(Value key)
{
    return sizeof key + (value_has_bytes(key) ? key.length : 0);
}

static Value
key_read(const char **at)
{
    Value key;

    memcpy(&key, *at, sizeof key);
    if (value_has_bytes(key))
        key.bytes = *at + sizeof key;
    *at += key_size(key);
    return key;
}

/* Returns where the keys start. */
static const char *
piece_read(const char *at, Piece *piece)
{
    memcpy(piece, at, sizeof *piece);
    return at + sizeof *piece + piece->separator_length + piece->text_length;
}

static Value
text_or_empty(Value value, NumberText *room)
{
    if (value_has_bytes(value))
        return value;
    return value.type == TYPE_NULL ? value_text("", 0) : value_to_text(value, room);
}

/* Most pieces are a few bytes, which a call of memcpy() takes several times as long to store. */
static ALWAYS_INLINE char *
append_bytes(char *to, const char *from, size_t length)
{
    row_copy((uint8_t *)to, (const uint8_t *)from, length);
    return to + length;
}

static Status
concat_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    const AggregateCall *call = context->call;
    const Value *keys = args + call->nargs;
    NumberText rooms[2];
    Value text, separator;
    size_t size_bytes;
    char *at;

    if (args[0].type == TYPE_NULL)
        return STATUS_OK;
    text = text_or_empty(args[0], &rooms[0]);
    separator = call->nargs > 1 ? text_or_empty(args[1], &rooms[1]) : value_text(",", 1);
    size_bytes = sizeof(Piece) + separator.length + text.length;
    for (uint32_t i = 0; i < call->norder; i++)
        size_bytes += key_size(keys[i]);

    TRY(held_list_extend(state, size_bytes, context, &at));
    memcpy(at, &(Piece){position, separator.length, text.length}, sizeof(Piece));
    at = append_bytes(at + sizeof(Piece), separator.bytes, separator.length);
    at = append_bytes(at, text.bytes, text.length);
    for (uint32_t i = 0; i < call->norder; i++) {
        at = mempcpy(at, &keys[i], sizeof keys[i]);
        if (value_has_bytes(keys[i]))
            at = append_bytes(at, keys[i].bytes, keys[i].length);
    }
    return STATUS_OK;
}

static Status
concat_merge(const AggregateContext *context, void *state, const void *from)
{
    const String *other = &((const HeldValue *)from)->string;
    char *added;

    if (other->length == 0)
        return STATUS_OK;
    TRY(held_list_extend(state, other->length, context, &added));
    (void)append_bytes(added, other->bytes, other->length);
    return STATUS_OK;
}

static bool
piece_precedes(const AggregateCall *call, const char *a, const char *b)
{
    Piece a_piece, b_piece;

    a = piece_read(a, &a_piece);
    b = piece_read(b, &b_piece);
    for (uint32_t i = 0; i < call->norder; i++) {
        Value a_key = key_read(&a), b_key = key_read(&b);
        int order = value_compare(a_key, b_key, COLLATE_BINARY);

        if (order == 0)
            continue;
        if (a_key.type == TYPE_NULL || b_key.type == TYPE_NULL)
            return (a_key.type == TYPE_NULL) == call->order[i].nulls_first;
        return (order > 0) == call->order[i].descending;
    }
    return a_piece.position < b_piece.position;
}

/* A merge sort of offsets into `list`, linear on ordered input. `spare` holds half as many. */
static void
pieces_sort(const AggregateCall *call, const char *list, uint32_t *pieces, uint32_t count,
            uint32_t *spare)
{
    uint32_t half = count / 2, left = 0, right = half;

    if (count < 2)
        return;
    pieces_sort(call, list, pieces, half, spare);
    pieces_sort(call, list, pieces + half, count - half, spare);
    if (!piece_precedes(call, list + pieces[half], list + pieces[half - 1]))
        return;
    memcpy(spare, pieces, half * sizeof *pieces);
    for (uint32_t *out = pieces; left < half; out++) {
        if (right < count && piece_precedes(call, list + pieces[right], list + spare[left]))
            *out = pieces[right++];
        else
            *out = spare[left++];
    }
}

/* Count the pieces and their bytes of text, and list their offsets unless `pieces` is NULL. */
static uint32_t
pieces_list(const AggregateCall *call, const String *list, uint32_t *pieces, size_t *length)
{
    uint32_t count = 0;

    *length = 0;
    for (const char *at = list->bytes; at < list->bytes + list->length; count++) {
        Piece piece;

        if (pieces != NULL)
            pieces[count] = (uint32_t)(at - list->bytes);
        at = piece_read(at, &piece);
        *length += piece.separator_length + piece.text_length;
        for (uint32_t i = 0; i < call->norder; i++)
            (void)key_read(&at);
    }
    return count;
}

/* As in SQLite, a row's separator goes before its text, and the first row's is dropped. */
static Status
concat_final(const AggregateContext *context, void *state, Value *result)
{
    const String *list = &((HeldValue *)state)->string;
    uint32_t *pieces, count;
    size_t length;
    Piece first;
    char *text, *end;

    *result = value_null();
    if (list->length == 0)
        return STATUS_OK;
    count = pieces_list(context->call, list, NULL, &length);
    TRY_NEW_DIRTY(pieces, count + count / 2, context->memory);
    (void)pieces_list(context->call, list, pieces, &length);
    pieces_sort(context->call, list->bytes, pieces, count, pieces + count);

    (void)piece_read(list->bytes + pieces[0], &first);
    if (length - first.separator_length > VALUE_MAX_BYTES)
        return FAIL(context->err, STATUS_TOO_BIG, "string or blob too big");
    TRY_ALLOC(text, context_alloc(context->memory, length));
    end = text;
    for (uint32_t i = 0; i < count; i++) {
        const char *at = list->bytes + pieces[i];
        Piece piece;

        (void)piece_read(at, &piece);
        end = append_bytes(end, at + sizeof piece, piece.separator_length + piece.text_length);
    }
    context_free(context->memory, pieces, (count + count / 2) * sizeof *pieces);
    *result = value_text(text + first.separator_length, length - first.separator_length);
    return STATUS_OK;
}

const AggregateMethods concat_methods = {
    .state_bytes = sizeof(HeldValue),
    .holds_value = true,
    .grows = true,
    .step = concat_step,
    .merge = concat_merge,
    .final = concat_final,
};
