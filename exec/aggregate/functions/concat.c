/*
 * group_concat and string_agg.
 *
 * The state lists the rows as they come, each as a Piece, its separator, its text and its ORDER BY
 * keys. They are put in order at the end, by those keys and then by position. Rows that are sure to
 * stay together share a Piece.
 */
#include "exec/aggregate/functions/states.h"
#include "storage/column/packed.h"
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

static bool
continues_last_piece(const AggregateContext *context, const ConcatState *concat, uint64_t position)
{
    Piece last;

    if (!concat->last_is_open || !context->morsels_are_runs || context->call->norder > 0)
        return false;
    (void)piece_read(concat->list.string.bytes + concat->last_piece, &last);
    return last.position >> MORSEL_SHIFT == position >> MORSEL_SHIFT;
}

static Status
last_piece_append(const AggregateContext *context, ConcatState *concat, Value separator, Value text)
{
    size_t size_bytes = (size_t)separator.length + text.length;
    char *at;

    TRY(held_list_extend(&concat->list, size_bytes, context, &at));
    (void)append_bytes(append_bytes(at, separator.bytes, separator.length), text.bytes,
                       text.length);
    at = (char *)concat->list.string.bytes + concat->last_piece + offsetof(Piece, text_length);
    store_unsigned(at, load_unsigned(at, 4) + size_bytes, 4);
    return STATUS_OK;
}

static Status
concat_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    ConcatState *concat = state;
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
    if (continues_last_piece(context, concat, position))
        return last_piece_append(context, concat, separator, text);
    size_bytes = sizeof(Piece) + separator.length + text.length;
    for (uint32_t i = 0; i < call->norder; i++)
        size_bytes += key_size(keys[i]);

    TRY(held_list_extend(&concat->list, size_bytes, context, &at));
    concat->last_piece = (uint32_t)(at - concat->list.string.bytes);
    concat->last_is_open = true;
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
    const String *other = &((const ConcatState *)from)->list.string;
    ConcatState *concat = state;
    char *added;

    if (other->length == 0)
        return STATUS_OK;
    TRY(held_list_extend(&concat->list, other->length, context, &added));
    concat->last_is_open = false;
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

/* What is sorted. A lower rank comes first, and only equal ranks need a look at their pieces. */
typedef struct __attribute__((packed, aligned(4))) RankedPiece {
    uint64_t rank;
    uint32_t offset;
} RankedPiece;

static ALWAYS_INLINE bool
ranks_before(const AggregateCall *call, const char *list, RankedPiece a, RankedPiece b)
{
    return a.rank != b.rank ? a.rank < b.rank
                            : piece_precedes(call, list + a.offset, list + b.offset);
}

/* A merge sort, linear on ordered input. `spare` holds half as many. */
static void
pieces_sort(const AggregateCall *call, const char *list, RankedPiece *pieces, uint32_t count,
            RankedPiece *spare)
{
    uint32_t half = count / 2, left = 0, right = half;
    RankedPiece *out = pieces;

    if (count < 2)
        return;
    pieces_sort(call, list, pieces, half, spare);
    pieces_sort(call, list, pieces + half, count - half, spare);
    if (!ranks_before(call, list, pieces[half], pieces[half - 1]))
        return;
    memcpy(spare, pieces, half * sizeof *pieces);
    while (left < half && right < count) {
        bool takes_right = ranks_before(call, list, pieces[right], spare[left]);

        *out++ = *(takes_right ? &pieces[right] : &spare[left]);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(out, spare + left, (half - left) * sizeof *pieces);
}

typedef struct Survey {
    uint32_t count;
    size_t text_bytes; /* with the separators */
    Value prefix;      /* what the first keys begin with, as far as they are strings */
} Survey;

static Value
common_prefix(Value prefix, Value key)
{
    uint32_t length = 0;

    if (prefix.type == TYPE_NULL)
        return key;
    while (length < MIN(prefix.length, key.length) && prefix.bytes[length] == key.bytes[length])
        length++;
    prefix.length = length;
    return prefix;
}

static Survey
pieces_survey(const AggregateCall *call, const String *list)
{
    Survey survey = {.prefix = value_null()};

    for (const char *at = list->bytes; at < list->bytes + list->length; survey.count++) {
        Piece piece;

        at = piece_read(at, &piece);
        survey.text_bytes += piece.separator_length + piece.text_length;
        for (uint32_t i = 0; i < call->norder; i++) {
            Value key = key_read(&at);

            if (i == 0 && value_has_bytes(key))
                survey.prefix = common_prefix(survey.prefix, key);
        }
    }
    return survey;
}

/* Two bits for the type, then the start of a number, or of what follows a string's prefix. */
static uint64_t
key_rank(Value key, const SortKey *order, uint32_t prefix_length)
{
    uint64_t rank;

    if (key.type == TYPE_NULL)
        return order->nulls_first ? 0 : UINT64_MAX;
    if (value_has_bytes(key)) {
        uint64_t start = load_short(key.bytes + prefix_length, MIN(key.length - prefix_length, 8));

        rank = (uint64_t)(key.type == TYPE_TEXT ? 2 : 3) << 62 | __builtin_bswap64(start) >> 2;
    } else {
        /* Adding 0 turns -0 into its equal. */
        rank = ((uint64_t)real_rank(value_to_real(key) + 0.0) ^ (uint64_t)1 << 63) >> 2;
    }
    return order->descending ? ~rank : rank;
}

static void
pieces_rank(const AggregateCall *call, const char *list, const Survey *survey, RankedPiece *pieces)
{
    const char *at = list;

    for (uint32_t p = 0; p < survey->count; p++) {
        Piece piece;

        pieces[p].offset = (uint32_t)(at - list);
        at = piece_read(at, &piece);
        pieces[p].rank = piece.position;
        for (uint32_t i = 0; i < call->norder; i++) {
            Value key = key_read(&at);

            if (i == 0)
                pieces[p].rank = key_rank(key, &call->order[0], survey->prefix.length);
        }
    }
}

/* As in SQLite, a row's separator goes before its text, and the first row's is dropped. */
static Status
concat_final(const AggregateContext *context, void *state, Value *result)
{
    const String *list = &((ConcatState *)state)->list.string;
    RankedPiece *pieces;
    Survey survey;
    size_t nslots;
    Piece first;
    char *text, *end;

    *result = value_null();
    if (list->length == 0)
        return STATUS_OK;
    survey = pieces_survey(context->call, list);
    nslots = survey.count + survey.count / 2;
    TRY_NEW_DIRTY(pieces, nslots, context->memory);
    pieces_rank(context->call, list->bytes, &survey, pieces);
    if (context->spill != NULL && !query_takes_path(context->spill->query, FAST_CONCAT_RANKS)) {
        for (uint32_t i = 0; i < survey.count; i++)
            pieces[i].rank = 0;
    }
    pieces_sort(context->call, list->bytes, pieces, survey.count, pieces + survey.count);

    (void)piece_read(list->bytes + pieces[0].offset, &first);
    if (survey.text_bytes - first.separator_length > VALUE_MAX_BYTES)
        return FAIL(context->err, STATUS_TOO_BIG, "string or blob too big");
    TRY_ALLOC(text, context_alloc(context->memory, survey.text_bytes));
    end = text;
    for (uint32_t i = 0; i < survey.count; i++) {
        const char *at = list->bytes + pieces[i].offset;
        Piece piece;

        (void)piece_read(at, &piece);
        end = append_bytes(end, at + sizeof piece, piece.separator_length + piece.text_length);
    }
    context_free(context->memory, pieces, nslots * sizeof *pieces);
    *result = value_text(text + first.separator_length, survey.text_bytes - first.separator_length);
    return STATUS_OK;
}

const AggregateMethods concat_methods = {
    .state_bytes = sizeof(ConcatState),
    .holds_value = true,
    .grows = true,
    .step = concat_step,
    .merge = concat_merge,
    .final = concat_final,
};

const AggregateFunction concat_aggregates[] = {
    {"group_concat", 1, 2, &concat_methods, MAY_BE_TEXT | MAY_BE_NULL, .order_matters = true},
    {"string_agg", 2, 2, &concat_methods, MAY_BE_TEXT | MAY_BE_NULL, .order_matters = true},
    {0},
};
