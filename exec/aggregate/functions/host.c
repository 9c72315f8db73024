/*
 * The host program's aggregates. Their states can be neither merged nor spilled, so none exists
 * while the input is read. Instead each row's arguments become a record, group_concat collects the
 * records and puts them in order, and the host gets a group's rows in one go at the end.
 *
 * Unless the call has DISTINCT or ORDER BY, a long list goes to disk and is replaced by a record
 * that links to the block. That keeps the order because the query runs on one thread: the rows that
 * one state was stepped with follow one another in their group, with no other row between them.
 */
#include "exec/aggregate/functions/host.h"

#include "exec/aggregate/functions/states.h"

/*
 * A record starts with a byte. If that is LINK_RECORD, a SpillBlock follows. Otherwise it counts
 * the arguments that follow, each as a Value and then its bytes if it has any.
 */
#define LINK_RECORD UINT8_MAX
#define LINK_BYTES (1 + sizeof(SpillBlock))

/* A shorter list is not worth a write, and a longer one would be slow to copy. */
#define MIN_BLOCK_BYTES KIB
#define MAX_BLOCK_BYTES (4 * MIB)

#define ROWS_BETWEEN_CHECKS 4096

typedef struct HostState {
    ConcatState records;
    uint64_t position;  /* of one of its rows */
    uint32_t row_bytes; /* of the records that are not links */
    bool is_merged;     /* so rows of other states may belong between its own */
} HostState;

struct HostRows {
    const AggregateContext *context;
    const char *next, *end; /* in the group's list */
    char *block;            /* the last that was read from disk */
    size_t block_bytes, block_offset;
    uint64_t count;
};

/* ---- The first argument under a FILTER ---- */

typedef enum Escaped { ESCAPED_NOTHING, ESCAPED_NULL, ESCAPED_BLOB } Escaped;

/* Numbers and text stay as they are, for DISTINCT. The rest become a BLOB that ends in a tag. */
static Status
call_escape(FunctionCall *call, Value *result)
{
    Value value = call->nargs > 0 ? call->args[0] : value_null();
    size_t length = value.type == TYPE_BLOB ? value.length : 0;
    char *bytes;

    *result = value;
    if (value.type != TYPE_NULL && value.type != TYPE_BLOB)
        return STATUS_OK;
    TRY(function_allocate(call, TYPE_BLOB, length + 1, &bytes, result));
    bytes[length] = call->nargs > 0 ? ESCAPED_NULL : ESCAPED_NOTHING;
    if (value.type == TYPE_BLOB) {
        memcpy(bytes, value.bytes, length);
        bytes[length] = ESCAPED_BLOB;
    }
    return STATUS_OK;
}

const ScalarFunction host_escape_function = {
    "escape", 0, 1, MAY_BE_ANY, .call = call_escape, .takes_null = true,
};

static void
unescape(Value *value, uint32_t *nargs)
{
    if (value->type != TYPE_BLOB)
        return;
    Escaped tag = (Escaped)value->bytes[--value->length];

    if (tag == ESCAPED_NULL)
        *value = value_null();
    if (tag == ESCAPED_NOTHING)
        *nargs = 0;
}

/* ---- The list of records ---- */

/* As group_concat(records, '' ORDER BY keys). values[0] has the records, and [2] on the keys. */
static Status
list_add(const AggregateContext *context, HostState *state, Value *values, uint64_t position)
{
    AggregateCall call = *context->call;
    AggregateContext concat = *context;

    call.nargs = 2;
    concat.call = &call;
    values[1] = value_null();
    return concat_methods.step(&concat, &state->records, values, position);
}

static void
records_free(const AggregateContext *context, Value records)
{
    if (records.type != TYPE_NULL)
        context_free(context->memory, (void *)records.bytes, records.length);
}

static bool
should_write_out(const AggregateContext *context, const HostState *state, size_t held_bytes)
{
    return !context->call->distinct && context->call->norder == 0 && !state->is_merged &&
           state->row_bytes >= MIN_BLOCK_BYTES &&
           held_bytes > MIN(context->spill->max_list_bytes, MAX_BLOCK_BYTES);
}

/* Write the rows of `from` to disk. `to` gets the links that came before them, and one more. */
static Status
write_out(const AggregateContext *context, HostState *to, HostState from)
{
    Value values[2], records;
    SpillBlock block;

    TRY(concat_methods.final(context, &from.records, &records));
    size_t links_bytes = records.length - from.row_bytes;
    char *rows = (char *)records.bytes + links_bytes;

    TRY(spill_write(context->spill->file, rows, from.row_bytes, context->memory, &block,
                    context->err));
    *(uint8_t *)rows = LINK_RECORD;
    memcpy(rows + 1, &block, sizeof block);
    values[0] = value_blob(records.bytes, (uint32_t)(links_bytes + LINK_BYTES));
    TRY(list_add(context, to, values, from.position));
    records_free(context, records);
    return STATUS_OK;
}

static size_t
argument_bytes(Value value)
{
    return sizeof value + (value_has_bytes(value) ? value.length : 0);
}

static Status
add_row(const AggregateContext *context, HostState *state, const Value *args, uint64_t position)
{
    const AggregateCall *call = context->call;
    size_t values_bytes = (2 + call->norder) * sizeof(Value), record_bytes = 1;
    Value *values;

    for (uint32_t i = 0; i < call->nargs; i++)
        record_bytes += argument_bytes(args[i]);
    if (record_bytes > VALUE_MAX_BYTES)
        return FAIL(context->err, STATUS_TOO_BIG, "string or blob too big");
    TRY_ALLOC(values, context_alloc(context->memory, values_bytes + record_bytes));
    char *at = (char *)values + values_bytes;

    values[0] = value_blob(at, (uint32_t)record_bytes);
    *at++ = (char)call->nargs;
    for (uint32_t i = 0; i < call->nargs; i++) {
        at = mempcpy(at, &args[i], sizeof args[i]);
        if (value_has_bytes(args[i]))
            at = mempcpy(at, args[i].bytes, args[i].length);
    }
    memcpy(values + 2, args + call->nargs, call->norder * sizeof *values);
    TRY(list_add(context, state, values, position));
    context_free(context->memory, values, values_bytes + record_bytes);
    state->position = position;
    state->row_bytes += record_bytes;
    return STATUS_OK;
}

static Status
host_step(const AggregateContext *context, void *untyped, const Value *args, uint64_t position)
{
    HostState *state = untyped;

    if (context->call->filter != NULL && args[0].type == TYPE_NULL)
        return STATUS_OK;
    TRY(add_row(context, state, args, position));
    if (!should_write_out(context, state, state->row_bytes))
        return STATUS_OK;
    HostState full = *state;

    *state = (HostState){.position = position};
    TRY(write_out(context, state, full));
    held_list_clear(&full.records.list, context->memory);
    return STATUS_OK;
}

static Status
host_merge(const AggregateContext *context, void *untyped, const void *untyped_from)
{
    HostState *state = untyped;
    const HostState *from = untyped_from;

    state->is_merged = true;
    state->records.last_is_open = false;
    if (should_write_out(context, from, state->records.list.string.length + from->row_bytes))
        return write_out(context, state, *from);
    return concat_methods.merge(context, &state->records, &from->records);
}

/* ---- Handing a group to the host ---- */

/* Returns where the record ends. */
static const char *
record_read(const char *at, Value *args, uint32_t *nargs)
{
    *nargs = (uint8_t)*at++;
    for (uint32_t i = 0; i < *nargs; i++) {
        memcpy(&args[i], at, sizeof args[i]);
        if (value_has_bytes(args[i]))
            args[i].bytes = at + sizeof args[i];
        at += argument_bytes(args[i]);
    }
    return at;
}

static Status
follow_link(HostRows *rows)
{
    const AggregateContext *context = rows->context;
    SpillBlock block;

    memcpy(&block, rows->next + 1, sizeof block);
    rows->next += LINK_BYTES;
    TRY_ALLOC(rows->block,
              context_resize(context->memory, rows->block, rows->block_bytes, block.size_bytes));
    rows->block_bytes = block.size_bytes;
    rows->block_offset = 0;
    return spill_read(context->spill->file, &block, rows->block, context->memory, context->err);
}

Status
host_rows_next(HostRows *rows, Value *args, uint32_t *nargs, bool *has_row)
{
    const AggregateContext *context = rows->context;

    if (++rows->count % ROWS_BETWEEN_CHECKS == 0)
        TRY(query_check(context->spill->query, context->err));
    *has_row = rows->block_offset < rows->block_bytes || rows->next != rows->end;
    if (!*has_row)
        return STATUS_OK;
    if (rows->block_offset == rows->block_bytes && (uint8_t)*rows->next == LINK_RECORD)
        TRY(follow_link(rows));
    if (rows->block_offset < rows->block_bytes)
        rows->block_offset =
            (size_t)(record_read(rows->block + rows->block_offset, args, nargs) - rows->block);
    else
        rows->next = record_read(rows->next, args, nargs);
    if (context->call->filter != NULL)
        unescape(&args[0], nargs);
    return STATUS_OK;
}

static Status
host_final(const AggregateContext *context, void *state, Value *result)
{
    const HostAggregate *aggregate = (const HostAggregate *)context->call->function;
    HostRows rows = {.context = context};
    Value records;

    TRY(concat_methods.final(context, &((HostState *)state)->records, &records));
    if (records.type != TYPE_NULL) {
        rows.next = records.bytes;
        rows.end = records.bytes + records.length;
    }
    TRY(aggregate->run(context, &rows, result));
    context_free(context->memory, rows.block, rows.block_bytes);
    records_free(context, records);
    return STATUS_OK;
}

const AggregateMethods host_methods = {
    .state_bytes = sizeof(HostState),
    .holds_value = true,
    .grows = true,
    .spills_lists = true,
    .step = host_step,
    .merge = host_merge,
    .final = host_final,
};
