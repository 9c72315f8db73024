/*
 * The host program's aggregates. Their states can be neither merged nor spilled, so none exists
 * while the input is read. Instead each row's arguments become a record, group_concat collects the
 * records and puts them in order, and the host gets a group's rows in one go at the end.
 *
 * Unless the call has DISTINCT or ORDER BY, a long list is sorted and written to disk as a run, and
 * a record that links to the run takes its place. Reading the group merges the runs by position.
 * Each is loaded only when its first row is due, and few overlap, so few are in memory at once.
 */
#include "exec/aggregate/functions/host.h"

#include "exec/aggregate/functions/states.h"

/* A shorter run is not worth a write, and a longer one would be slow to copy. */
#define MIN_RUN_BYTES KIB
#define MAX_RUN_BYTES MIB

/* A run gets this fraction of the room for a list: it is also sorted into a copy, with an index. */
#define RUN_SHARE 4

#define ROWS_BETWEEN_CHECKS 4096

/* Not aligned. A link's SpillBlock follows; or each argument as a Value, and then its bytes. */
typedef struct Record {
    uint64_t position;   /* of the row, or of the run's first */
    uint32_t size_bytes; /* with this header */
    uint16_t nargs;
    bool is_link;
} Record;

#define LINK_BYTES (sizeof(Record) + sizeof(SpillBlock))

typedef struct HostState {
    ConcatState records;
    uint32_t row_bytes; /* of the records that are not links */
    uint32_t nlinks;
} HostState;

/* Records in order, which are being read. */
typedef struct OpenRun {
    struct OpenRun *next;
    Value records;
    uint32_t offset;
} OpenRun;

struct HostRows {
    const AggregateContext *context;
    OpenRun *runs; /* the group's own list, and those from disk that it has led to */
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

static Record
record_at(const char *at)
{
    Record record;

    memcpy(&record, at, sizeof record);
    return record;
}

static size_t
argument_bytes(Value value)
{
    return sizeof value + (value_has_bytes(value) ? value.length : 0);
}

/* As group_concat(record, '' ORDER BY keys). The keys start at values[2]; this sets the others. */
static Status
list_add(const AggregateContext *context, HostState *state, const char *at, Value *values)
{
    AggregateCall call = *context->call;
    AggregateContext concat = {.call = &call, .memory = context->memory, .err = context->err};
    Record record = record_at(at);

    call.nargs = 2;
    values[0] = value_blob(at, record.size_bytes);
    values[1] = value_text("", 0);
    if (record.is_link)
        state->nlinks++;
    else
        state->row_bytes += record.size_bytes;
    return concat_methods.step(&concat, &state->records, values, record.position);
}

/* Writing a run copies the links too, so runs grow once there are very many of those. */
static bool
should_write_run(const AggregateContext *context, const HostState *state)
{
    size_t most_bytes =
        MAX(MIN(context->spill->max_list_bytes / RUN_SHARE, MAX_RUN_BYTES), MIN_RUN_BYTES);

    return !context->call->distinct && context->call->norder == 0 &&
           state->row_bytes > MAX(most_bytes, state->nlinks * LINK_BYTES);
}

static Status
write_run(const AggregateContext *context, HostState *state)
{
    Value sorted, values[2];
    size_t run_bytes = 0;
    char link[LINK_BYTES];
    SpillBlock block;

    TRY(concat_methods.final(context, &state->records, &sorted));
    held_list_clear(&state->records.list, context->memory);
    *state = (HostState){0};
    char *run = (char *)sorted.bytes;

    for (size_t offset = 0; offset < sorted.length;) {
        Record record = record_at(run + offset);

        if (record.is_link) {
            TRY(list_add(context, state, run + offset, values));
        } else {
            memmove(run + run_bytes, run + offset, record.size_bytes);
            run_bytes += record.size_bytes;
        }
        offset += record.size_bytes;
    }
    TRY(spill_write(context->spill->file, run, run_bytes, context->memory, &block, context->err));
    memcpy(link, &(Record){record_at(run).position, LINK_BYTES, .is_link = true}, sizeof(Record));
    memcpy(link + sizeof(Record), &block, sizeof block);
    context_free(context->memory, run, sorted.length);
    return list_add(context, state, link, values);
}

static Status
host_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    const AggregateCall *call = context->call;
    size_t values_bytes = (2 + call->norder) * sizeof(Value), record_bytes = sizeof(Record);
    Value *values;

    if (call->filter != NULL && args[0].type == TYPE_NULL)
        return STATUS_OK;
    for (uint32_t i = 0; i < call->nargs; i++)
        record_bytes += argument_bytes(args[i]);
    if (record_bytes > VALUE_MAX_BYTES)
        return FAIL(context->err, STATUS_TOO_BIG, "string or blob too big");
    TRY_ALLOC(values, context_alloc(context->memory, values_bytes + record_bytes));
    memcpy(values + 2, args + call->nargs, call->norder * sizeof *values);
    Record header = {position, (uint32_t)record_bytes, (uint16_t)call->nargs, .is_link = false};
    char *record = (char *)values + values_bytes;
    char *at = mempcpy(record, &header, sizeof header);

    for (uint32_t i = 0; i < call->nargs; i++) {
        at = mempcpy(at, &args[i], sizeof args[i]);
        if (value_has_bytes(args[i]))
            at = mempcpy(at, args[i].bytes, args[i].length);
    }
    TRY(list_add(context, state, record, values));
    context_free(context->memory, values, values_bytes + record_bytes);
    return should_write_run(context, state) ? write_run(context, state) : STATUS_OK;
}

static Status
host_merge(const AggregateContext *context, void *untyped, const void *untyped_from)
{
    HostState *state = untyped;
    const HostState *from = untyped_from;

    TRY(concat_methods.merge(context, &state->records, &from->records));
    state->row_bytes += from->row_bytes;
    state->nlinks += from->nlinks;
    return should_write_run(context, state) ? write_run(context, state) : STATUS_OK;
}

/* ---- Handing a group to the host ---- */

/* It takes over the bytes of `records`. */
static Status
open_run(HostRows *rows, Value records)
{
    OpenRun run = {.next = rows->runs, .records = records};

    TRY_ALLOC(rows->runs, context_copy(rows->context->memory, &run, sizeof run));
    return STATUS_OK;
}

static Status
follow_link(HostRows *rows, const char *link)
{
    const AggregateContext *context = rows->context;
    SpillBlock block;
    char *bytes;

    memcpy(&block, link + sizeof(Record), sizeof block);
    TRY_NEW_DIRTY(bytes, block.size_bytes, context->memory);
    TRY(spill_read(context->spill->file, &block, bytes, context->memory, context->err));
    return open_run(rows, value_blob(bytes, block.size_bytes));
}

static const char *
run_head(const OpenRun *run)
{
    return run->records.bytes + run->offset;
}

/* Free the runs that have ended, and take the earliest record of the others; or NULL. */
static const char *
take_record(HostRows *rows)
{
    OpenRun *earliest = NULL;

    for (OpenRun **place = &rows->runs; *place != NULL;) {
        OpenRun *run = *place;

        if (run->offset == run->records.length) {
            *place = run->next;
            context_free(rows->context->memory, (void *)run->records.bytes, run->records.length);
            context_free(rows->context->memory, run, sizeof *run);
            continue;
        }
        if (earliest == NULL ||
            record_at(run_head(run)).position < record_at(run_head(earliest)).position)
            earliest = run;
        place = &run->next;
    }
    if (earliest == NULL)
        return NULL;
    const char *record = run_head(earliest);

    earliest->offset += record_at(record).size_bytes;
    return record;
}

Status
host_rows_next(HostRows *rows, Value *args, uint32_t *nargs, bool *has_row)
{
    const AggregateContext *context = rows->context;
    const char *at;

    if (++rows->count % ROWS_BETWEEN_CHECKS == 0)
        TRY(query_check(context->spill->query, context->err));
    while ((at = take_record(rows)) != NULL && record_at(at).is_link)
        TRY(follow_link(rows, at));
    *has_row = at != NULL;
    if (!*has_row)
        return STATUS_OK;
    *nargs = record_at(at).nargs;
    at += sizeof(Record);
    for (uint32_t i = 0; i < *nargs; i++) {
        memcpy(&args[i], at, sizeof args[i]);
        if (value_has_bytes(args[i]))
            args[i].bytes = at + sizeof args[i];
        at += argument_bytes(args[i]);
    }
    if (context->call->filter != NULL)
        unescape(&args[0], nargs);
    return STATUS_OK;
}

static Status
host_final(const AggregateContext *context, void *state, Value *result)
{
    const HostAggregate *aggregate = (const HostAggregate *)context->call->function;
    HostRows rows = {.context = context};
    Value sorted;

    TRY(concat_methods.final(context, &((HostState *)state)->records, &sorted));
    if (sorted.type != TYPE_NULL)
        TRY(open_run(&rows, sorted));
    return aggregate->run(context, &rows, result);
}

static const AggregateMethods host_methods = {
    .state_bytes = sizeof(HostState),
    .holds_value = true,
    .grows = true,
    .spills_lists = true,
    .step = host_step,
    .merge = host_merge,
    .final = host_final,
};

/* Nothing is known of the host's code, so it is given every row, in order. */
AggregateFunction
host_aggregate_function(const char *name)
{
    return (AggregateFunction){.name = name,
                               .methods = &host_methods,
                               .result_types = MAY_BE_ANY,
                               .order_matters = true,
                               .takes_null = true};
}
