/*
 * The host program's aggregates. Their states can be neither merged nor spilled, so none exists
 * while the input is read. Instead each row's arguments become an entry of an ordered list, and the
 * host gets a group's rows in one go at the end.
 *
 * Unless the call has DISTINCT or ORDER BY, a long list is sorted and written to disk as a run, and
 * an entry that links to the run takes its place. Reading the group merges the runs by position.
 * Each is loaded only when its first row is due, and few overlap, so few are in memory at once.
 */
#include "exec/aggregate/functions/host.h"

#include "exec/aggregate/functions/ordered_list.h"

/* A shorter run is not worth a write, and a longer one would be slow to copy. */
#define MIN_RUN_BYTES KIB
#define MAX_RUN_BYTES MIB

/* A run gets this fraction of the room for a list: it is also sorted into a copy, with an index. */
#define RUN_SHARE 4

#define ROWS_BETWEEN_CHECKS 4096

/* An entry's tag. A link has the position of its run's first row, and holds a SpillBlock. */
enum { ENTRY_ROW, ENTRY_LINK };

#define LINK_BYTES (sizeof(ListEntry) + sizeof(SpillBlock))

typedef struct HostState {
    HeldValue list;
    size_t nlinks;
} HostState;

/* Entries in order, without their ORDER BY keys. */
typedef struct HostRun {
    struct HostRun *next;
    char *entries;
    size_t size_bytes;
    size_t offset; /* of the next entry to read */
} HostRun;

struct HostRows {
    const AggregateContext *context;
    HostRun *runs; /* the group's own list, and those from disk that it has led to */
    uint64_t count;
};

static size_t
entry_bytes(const char *entry)
{
    return sizeof(ListEntry) + list_entry_at(entry).payload_bytes;
}

/* Copy a list that has entries, in their order. */
static Status
list_to_run(const AggregateContext *context, const HeldValue *list, HostRun *run)
{
    SortedEntries sorted;

    TRY(ordered_list_sort(context, list, &sorted));
    *run = (HostRun){.size_bytes = sorted.count * sizeof(ListEntry) + sorted.payload_bytes};
    TRY_NEW_DIRTY(run->entries, run->size_bytes, context->memory);
    char *end = run->entries;

    for (uint32_t i = 0; i < sorted.count; i++) {
        const char *entry = list->string.bytes + sorted.items[i].offset;

        end = mempcpy(end, entry, entry_bytes(entry));
    }
    sorted_entries_free(context, &sorted);
    return STATUS_OK;
}

/* ---- Collecting a group's rows ---- */

static Status
add_link(const AggregateContext *context, HostState *state, uint64_t position, const void *block)
{
    ListEntry link = {position, sizeof(SpillBlock), .tag = ENTRY_LINK};
    char *payload;

    TRY(ordered_list_add(context, &state->list, link, NULL, &payload));
    memcpy(payload, block, sizeof(SpillBlock));
    state->nlinks++;
    return STATUS_OK;
}

/* Writing a run copies the links too, so runs grow once there are very many of those. */
static bool
should_write_run(const AggregateContext *context, const HostState *state)
{
    size_t link_bytes = state->nlinks * LINK_BYTES;
    size_t most_bytes =
        MAX(MIN(context->spill->max_list_bytes / RUN_SHARE, MAX_RUN_BYTES), MIN_RUN_BYTES);

    return !context->call->distinct && context->call->norder == 0 &&
           state->list.string.length - link_bytes > MAX(most_bytes, link_bytes);
}

/* The rows go to disk, and the links stay in the list. */
static Status
write_run(const AggregateContext *context, HostState *state)
{
    size_t rows_bytes = 0;
    SpillBlock block;
    HostRun run;

    TRY(list_to_run(context, &state->list, &run));
    held_list_clear(&state->list, context->memory);
    state->nlinks = 0;
    while (run.offset < run.size_bytes) {
        const char *entry = run.entries + run.offset;
        size_t size_bytes = entry_bytes(entry);

        if (list_entry_at(entry).tag == ENTRY_LINK) {
            TRY(add_link(context, state, list_entry_at(entry).position, entry + sizeof(ListEntry)));
        } else {
            memmove(run.entries + rows_bytes, entry, size_bytes);
            rows_bytes += size_bytes;
        }
        run.offset += size_bytes;
    }
    uint64_t position = list_entry_at(run.entries).position;

    TRY(spill_write(context->spill->file, run.entries, rows_bytes, context->memory, &block,
                    context->err));
    context_free(context->memory, run.entries, run.size_bytes);
    return add_link(context, state, position, &block);
}

static Status
host_step(const AggregateContext *context, void *untyped, const Value *args, uint64_t position)
{
    HostState *state = untyped;
    uint32_t nargs = context->call->nargs;
    size_t size_bytes = packed_values_bytes(args, nargs);
    ListEntry row = {position, (uint32_t)size_bytes, .tag = ENTRY_ROW};
    char *payload;

    if (size_bytes > VALUE_MAX_BYTES)
        return FAIL(context->err, STATUS_TOO_BIG, "string or blob too big");
    TRY(ordered_list_add(context, &state->list, row, args + nargs, &payload));
    packed_values_write(payload, args, nargs);
    return should_write_run(context, state) ? write_run(context, state) : STATUS_OK;
}

static Status
host_merge(const AggregateContext *context, void *untyped, const void *untyped_from)
{
    HostState *state = untyped;
    const HostState *from = untyped_from;

    TRY(ordered_list_merge(context, &state->list, &from->list));
    state->nlinks += from->nlinks;
    return should_write_run(context, state) ? write_run(context, state) : STATUS_OK;
}

/* ---- Handing a group to the host ---- */

/* It takes over the run's entries. */
static Status
open_run(HostRows *rows, HostRun run)
{
    run.next = rows->runs;
    TRY_ALLOC(rows->runs, context_copy(rows->context->memory, &run, sizeof run));
    return STATUS_OK;
}

static Status
follow_link(HostRows *rows, const char *link)
{
    const AggregateContext *context = rows->context;
    SpillBlock block;
    char *entries;

    memcpy(&block, link + sizeof(ListEntry), sizeof block);
    TRY_NEW_DIRTY(entries, block.size_bytes, context->memory);
    TRY(spill_read(context->spill->file, &block, entries, context->memory, context->err));
    return open_run(rows, (HostRun){.entries = entries, .size_bytes = block.size_bytes});
}

static const char *
run_head(const HostRun *run)
{
    return run->entries + run->offset;
}

/* Free the runs that have ended, and take the earliest entry of the others; or NULL. */
static const char *
take_entry(HostRows *rows)
{
    HostRun *earliest = NULL;

    for (HostRun **place = &rows->runs; *place != NULL;) {
        HostRun *run = *place;

        if (run->offset == run->size_bytes) {
            *place = run->next;
            context_free(rows->context->memory, run->entries, run->size_bytes);
            context_free(rows->context->memory, run, sizeof *run);
            continue;
        }
        if (earliest == NULL ||
            list_entry_at(run_head(run)).position < list_entry_at(run_head(earliest)).position)
            earliest = run;
        place = &run->next;
    }
    if (earliest == NULL)
        return NULL;
    const char *entry = run_head(earliest);

    earliest->offset += entry_bytes(entry);
    return entry;
}

Status
host_rows_next(HostRows *rows, Value *args, uint32_t *nargs, bool *has_row)
{
    const AggregateContext *context = rows->context;
    const char *at = take_entry(rows);

    if (++rows->count % ROWS_BETWEEN_CHECKS == 0)
        TRY(query_check(context->spill->query, context->err));
    while (at != NULL && list_entry_at(at).tag == ENTRY_LINK) {
        TRY(follow_link(rows, at));
        at = take_entry(rows);
    }
    *has_row = at != NULL;
    if (!*has_row)
        return STATUS_OK;
    *nargs = context->call->nargs;
    at += sizeof(ListEntry);
    for (uint32_t i = 0; i < *nargs; i++)
        args[i] = packed_value_read(&at);
    return STATUS_OK;
}

static Status
host_final(const AggregateContext *context, void *state, Value *result)
{
    const HostAggregate *aggregate = (const HostAggregate *)context->call->function;
    const HeldValue *list = &((HostState *)state)->list;
    HostRows rows = {.context = context};
    HostRun run;

    if (list->string.length > 0) {
        TRY(list_to_run(context, list, &run));
        TRY(open_run(&rows, run));
    }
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
