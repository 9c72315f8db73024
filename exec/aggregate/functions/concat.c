/*
 * group_concat and string_agg, and json_group_array and json_group_object, which join their rows
 * with commas and put brackets around them.
 *
 * The state is an ordered list. An entry's payload is a separator and then a text, and its tag is
 * the length of that separator. One worker reads a whole morsel in order, so a group's rows from
 * one morsel are sure to stay together, and they share an entry. The list is then hardly longer
 * than the result, and there are few entries to sort.
 */
#include "exec/aggregate/functions/ordered_list.h"
#include "exec/json/functions.h"
#include "storage/rows/row_layout.h"

typedef struct ConcatState {
    HeldValue list;
    uint32_t last_entry; /* its offset in the list */
    bool last_is_open;   /* a step made that entry, and nothing was merged in after it */
} ConcatState;

static Value
text_or_empty(Value value, NumberText *digits)
{
    if (value_has_bytes(value))
        return value;
    return value.type == TYPE_NULL ? value_text("", 0) : value_to_text(value, digits);
}

/* Most texts are a few bytes, which a call of memcpy() takes several times as long to store. */
static ALWAYS_INLINE char *
append_bytes(char *to, const char *from, size_t length)
{
    row_copy((uint8_t *)to, (const uint8_t *)from, length);
    return to + length;
}

/* Under DISTINCT or ORDER BY, any other row may have to go between two rows of a morsel. */
static bool
continues_last_entry(const AggregateCall *call, const ConcatState *concat, uint64_t position)
{
    if (!concat->last_is_open || call->distinct || call->norder > 0)
        return false;
    ListEntry last = list_entry_at(concat->list.string.bytes + concat->last_entry);

    return last.position >> MORSEL_SHIFT == position >> MORSEL_SHIFT;
}

/* Add a row that is made of these texts, the first of which is its separator. */
static ALWAYS_INLINE Status
add_row(const AggregateContext *context, ConcatState *concat, const Value *texts, uint32_t ntexts,
        const Value *keys, uint64_t position)
{
    const AggregateCall *call = context->call;
    uint32_t size_bytes = 0;
    char *payload;

    for (uint32_t i = 0; i < ntexts; i++)
        size_bytes += texts[i].length;
    if (continues_last_entry(call, concat, position)) {
        TRY(held_list_extend(&concat->list, size_bytes, context, &payload));
        char *size = (char *)concat->list.string.bytes + concat->last_entry +
                     offsetof(ListEntry, payload_bytes);

        store_unsigned(size, load_unsigned(size, sizeof size_bytes) + size_bytes,
                       sizeof size_bytes);
    } else {
        ListEntry entry = {position, size_bytes, .tag = texts[0].length};

        concat->last_entry = concat->list.string.length;
        concat->last_is_open = true;
        TRY(ordered_list_add(context, &concat->list, entry, keys, &payload));
    }
    for (uint32_t i = 0; i < ntexts; i++)
        payload = append_bytes(payload, texts[i].bytes, texts[i].length);
    return STATUS_OK;
}

/* An object's key is a JSON string already. As in SQLite, a row whose key is NULL is left out. */
static NO_INLINE Status
json_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    uint32_t nargs = context->call->nargs;
    Value texts[] = {value_text(",", 1), args[0], value_text(":", 1), args[nargs - 1]};
    NumberText digits;

    if (nargs == 2 && args[0].type == TYPE_NULL)
        return STATUS_OK;
    TRY(json_spell_argument(&texts[2 * nargs - 1], &digits, context->err));
    return add_row(context, state, texts, 2 * nargs, args + nargs, position);
}

static Status
concat_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    const AggregateCall *call = context->call;
    NumberText digits[2];

    if (call->function->makes_json)
        return json_step(context, state, args, position);
    if (args[0].type == TYPE_NULL)
        return STATUS_OK;
    Value texts[] = {call->nargs > 1 ? text_or_empty(args[1], &digits[0]) : value_text(",", 1),
                     text_or_empty(args[0], &digits[1])};

    return add_row(context, state, texts, 2, args + call->nargs, position);
}

static Status
concat_merge(const AggregateContext *context, void *state, const void *from)
{
    ConcatState *concat = state;

    concat->last_is_open = false;
    return ordered_list_merge(context, &concat->list, &((const ConcatState *)from)->list);
}

/* Neighbouring entries of one morsel were parted by a spill, and would have been one. */
static ListSize
concat_list_size(const AggregateCall *call, const HeldValue *list)
{
    ListSize size = {.value_bytes = list->string.length};
    const char *end = list->string.bytes + list->string.length;
    uint64_t morsel = UINT64_MAX;

    if (call->distinct || call->norder > 0) {
        size.max_parts = size.value_bytes / sizeof(ListEntry);
        return size;
    }
    for (const char *at = list->string.bytes; at < end;) {
        ListEntry entry = list_entry_at(at);

        if (entry.position >> MORSEL_SHIFT == morsel)
            size.value_bytes -= sizeof entry;
        else
            size.max_parts++;
        morsel = entry.position >> MORSEL_SHIFT;
        at += sizeof entry + entry.payload_bytes;
    }
    return size;
}

/*
 * As in SQLite, a row's separator goes before its text, and the first row's is dropped. In JSON the
 * opening bracket takes its place.
 */
static Status
concat_final(const AggregateContext *context, void *state, Value *result)
{
    const AggregateFunction *function = context->call->function;
    const HeldValue *list = &((ConcatState *)state)->list;
    SortedEntries sorted;
    char *text, *to;

    *result = function->makes_json ? *function->empty_result : value_null();
    if (list->string.length == 0)
        return STATUS_OK;
    TRY(ordered_list_sort(context, list, &sorted));
    size_t size_bytes = sorted.payload_bytes + function->makes_json;
    uint32_t ndropped =
        function->makes_json ? 0 : list_entry_at(list->string.bytes + sorted.items[0].offset).tag;

    if (size_bytes - ndropped > VALUE_MAX_BYTES)
        return FAIL(context->err, STATUS_TOO_BIG, "string or blob too big");
    to = text = context_alloc(context->memory, size_bytes);
    if (text == NULL)
        return held_list_lacks_memory(context, size_bytes);
    for (uint32_t i = 0; i < sorted.count; i++) {
        const char *entry = list->string.bytes + sorted.items[i].offset;

        to = append_bytes(to, entry + sizeof(ListEntry), list_entry_at(entry).payload_bytes);
    }
    if (function->makes_json) {
        text[0] = function->empty_result->bytes[0];
        *to = function->empty_result->bytes[1];
    }
    *result = value_text(text + ndropped, size_bytes - ndropped);
    sorted_entries_free(context, &sorted);
    return STATUS_OK;
}

static const Value empty_array = {TYPE_TEXT, 2, .bytes = "[]"};
static const Value empty_object = {TYPE_TEXT, 2, .bytes = "{}"};

static const AggregateMethods concat_methods = {
    .state_bytes = sizeof(ConcatState),
    .holds_value = true,
    .grows = true,
    .step = concat_step,
    .merge = concat_merge,
    .final = concat_final,
    .list_size = concat_list_size,
};

const AggregateFunction concat_aggregates[] = {
    {"group_concat", 1, 2, &concat_methods, MAY_BE_TEXT | MAY_BE_NULL, .order_matters = true},
    {"string_agg", 2, 2, &concat_methods, MAY_BE_TEXT | MAY_BE_NULL, .order_matters = true},
    {"json_group_array", 1, 1, &concat_methods, MAY_BE_TEXT, .empty_result = &empty_array,
     .order_matters = true, .takes_null = true, .makes_json = true},
    {"json_group_object", 2, 2, &concat_methods, MAY_BE_TEXT, .empty_result = &empty_object,
     .order_matters = true, .makes_json = true},
    {0},
};
