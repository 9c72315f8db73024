/*
 * The Window operator.
 *
 * It sorts its input by PARTITION BY and then ORDER BY (exec/sort/sort.c), and asks that no morsel
 * split a partition, so that threads work on morsels without hearing from each other. The calls'
 * arguments are evaluated before the sort, and travel in its tuples.
 *
 * A thread feeds its morsel's tuples through a queue (row_queue.h), which marks where partitions
 * and groups of peers begin; peers are rows that tie in ORDER BY. Each call has a reach (call.h):
 * how far behind and ahead of a row its result may look. A row is ready, and is emitted beside its
 * results, once the queue holds all that is within reach of it. It leaves the queue when no later
 * row can reach it. Take lag(v) and lead(v) OVER (PARTITION BY g ORDER BY v), which reach one row
 * each way, when five tuples have been read:
 *
 *      g  v     lag   lead
 *      a  1     NULL  4      ready, since a later partition has begun
 *      a  4     1     NULL   ready
 *      b  2     NULL  3      ready, since the row after it is there
 *      b  3     2     7      ready, and then kept for the lag of the next
 *      b  7                  waits for another tuple, or for the end of the morsel
 *
 * So the queue holds a whole partition only if a call, such as ntile(), needs all of it at once.
 * The queues and the calls' states have an allowance apart from the sort's, and spill to paged
 * arrays (exec/paged/paged_array.h). call.c has the window functions, frame.c finds frames, and
 * frame_aggregate.c keeps aggregates over them.
 *
 * Two kinds of window are planned without this operator (engine/planner/lower/lower_window.c):
 * aggregates over whole partitions become a GROUP BY and a join, and row_number() OVER () just
 * counts (numbering.c).
 */
#include "exec/sort/sort.h"
#include "exec/window/frame_aggregate.h"

/* A batch ends when its results hold this many bytes of strings, looked at every few rows. */
#define MAX_BATCH_STRING_BYTES (256 * KIB)
#define ROWS_PER_STRING_CHECK 16

typedef struct WindowOperator {
    Operator base;
    Sorter *sorter;
    uint32_t ninput_columns;
    PreparedCall *calls;
    CallReach reach;    /* of all the calls together */
    bool makes_strings; /* some aggregate may yield TEXT or BLOBs */
    Allowance queue_allowance;
    OperatorReport queue_report; /* cursors add to it as they close */
} WindowOperator;

typedef struct WindowCursor {
    Cursor base;
    SortReader *reader; /* NULL if there are no rows */
    uint32_t capacity;  /* of a batch */
    RowQueue queue;
    WindowPartition partition;
    uint64_t next, ready; /* the rows from `next` to below `ready` can be emitted */
    bool is_reading;      /* the morsel may have more rows */
    WindowCallState *states;
    VectorBuffer *buffers;
    uint8_t **pointers; /* to the rows of a batch, if some of them were paged */
} WindowCursor;

/* Sort by the partition's keys and then the order's, and carry each call's arguments and filter. */
static Status
make_request(const WindowOperator *window, SortRequest *request)
{
    const WindowPlan *plan = (const WindowPlan *)window->base.plan;
    MemoryContext *memory = window->base.memory;
    const Expr **values;
    uint32_t *columns, nvalues = 0;
    SortKey *keys;

    TRY_NEW_DIRTY(keys, plan->npartition + plan->norder, memory);
    for (uint32_t i = 0; i < plan->npartition + plan->norder; i++)
        keys[i] = i < plan->npartition ? (SortKey){.expr = plan->partition[i], .nulls_first = true}
                                       : plan->order[i - plan->npartition];
    TRY_NEW_DIRTY(columns, window->ninput_columns, memory);
    for (uint32_t i = 0; i < window->ninput_columns; i++)
        columns[i] = i;
    TRY_NEW_DIRTY(values, plan->ncalls * (MAX_WINDOW_ARGS + 1), memory);
    for (uint32_t i = 0; i < plan->ncalls; i++) {
        const AggregateCall *call = &plan->calls[i].call;

        assert(call->nargs <= MAX_WINDOW_ARGS && !call->distinct && call->norder == 0);
        for (uint32_t k = 0; k < call->nargs; k++)
            values[nvalues++] = call->args[k];
        if (call->filter != NULL)
            values[nvalues++] = call->filter;
    }
    *request = (SortRequest){.nkeys = plan->npartition + plan->norder,
                             .keys = keys,
                             .ncolumns = window->ninput_columns,
                             .columns = columns,
                             .nvalues = nvalues,
                             .values = values,
                             .has_groups = true,
                             .ngroup_keys = plan->npartition,
                             .max_rank = plan->max_rank,
                             .end = UINT64_MAX};
    return STATUS_OK;
}

/* `expr` is the number of the call's first argument among the sort's, and moves past its last. */
static Status
prepare_call(WindowOperator *window, uint32_t index, uint32_t *expr, Error *err)
{
    Operator *op = &window->base;
    const WindowPlan *plan = (const WindowPlan *)op->plan;
    const TupleFormat *format = sorter_format(window->sorter);
    Domain *domain = &op->domains[window->ninput_columns + index];
    PreparedCall *call = &window->calls[index];
    CallReach reach;

    *call = (PreparedCall){.plan = &plan->calls[index], .query = op->query};
    for (uint32_t i = 0; i < call->plan->call.nargs; i++, (*expr)++) {
        call->args[i] = tuple_format_cell(format, *expr);
        call->domains[i] = format->exprs.domains[*expr];
    }
    if (call->plan->call.filter != NULL)
        call->filter = tuple_format_cell(format, (*expr)++);
    *domain = call_domain(call, op->max_rows);
    if (op->max_rows == 0)
        return STATUS_OK; /* SQLite finds fault with a frame only when it has a row */
    TRY(frame_rule_init(&call->frame, call->plan, op->scope, op->memory, err));
    if (plan->norder > 0)
        call->frame.key = (KeyColumn){.cell = tuple_format_cell(format, plan->npartition),
                                      .descending = plan->order[0].descending,
                                      .nulls_first = plan->order[0].nulls_first};
    reach = call_reach(call);
    window->reach.nbehind = MAX(window->reach.nbehind, reach.nbehind);
    window->reach.nahead = MAX(window->reach.nahead, reach.nahead);
    window->reach.needs_peers |= reach.needs_peers;
    window->reach.ends_with_peers |= reach.ends_with_peers;
    window->makes_strings |= call->plan->function == NULL && (domain->types & MAY_BE_STRING);
    return STATUS_OK;
}

static Status
window_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    WindowOperator *window = (WindowOperator *)op;
    const WindowPlan *plan = (const WindowPlan *)op->plan;
    uint32_t expr = plan->npartition + plan->norder;
    SortRequest request;

    (void)filters;
    window->ninput_columns = op->plan->ncolumns - plan->ncalls;
    TRY(make_request(window, &request));
    TRY(sorter_run(op, &request, &window->sorter, err));
    TRY_NEW_DIRTY(window->calls, plan->ncalls, op->memory);
    for (uint32_t i = 0; i < plan->ncalls; i++)
        TRY(prepare_call(window, i, &expr, err));
    allowance_keep(&op->allowance, sorter_needed_bytes(window->sorter));
    allowance_claim(&window->queue_allowance, op->query);
    return STATUS_OK;
}

static Status
window_open(Cursor *base, Error *err)
{
    WindowCursor *cursor = (WindowCursor *)base;
    WindowOperator *window = (WindowOperator *)base->op;
    const WindowPlan *plan = (const WindowPlan *)base->op->plan;
    const TupleFormat *format = sorter_format(window->sorter);
    uint32_t nmarked = plan->npartition + (window->reach.needs_peers ? plan->norder : 0);
    uint32_t nthreads = operator_participants(base->op, base->op->nmorsels);
    MemoryContext *memory;
    PagedStore *store;

    (void)err;
    cursor->capacity = operator_batch_rows(base->op);
    if (cursor->capacity == 0)
        return STATUS_OK;
    TRY_ALLOC(memory, context_create(base->memory, CONTEXT_ASET, "Window"));
    TRY_ALLOC(cursor->partition.strings, context_create(memory, CONTEXT_BUMP, "Window results"));
    TRY(paged_store_create(base->op->query, &window->queue_allowance, nthreads, memory, &store));
    cursor->queue = (RowQueue){
        .layout = &format->layout,
        .key = format->prefixes[nmarked],
        .partition_bits = format->prefixes[plan->npartition].nbits,
        .memory = memory,
        .copies_rows = sorter_is_external(window->sorter),
        .store = store,
    };
    TRY(row_queue_open(&cursor->queue));
    TRY_NEW_DIRTY(cursor->pointers, cursor->capacity, base->memory);
    cursor->partition.queue = &cursor->queue;
    TRY(vector_buffers_create(&cursor->buffers, plan->plan.ncolumns, cursor->capacity,
                              base->memory));
    TRY_NEW_DIRTY(cursor->states, plan->ncalls, memory);
    for (uint32_t i = 0; i < plan->ncalls; i++)
        TRY(call_open(&cursor->states[i], &window->calls[i], store, memory));
    return sort_reader_open(window->sorter, cursor->capacity, base->memory, &cursor->reader);
}

/* Read more of the morsel, and work out which rows that makes ready. */
static Status
read_rows(WindowCursor *cursor, Error *err)
{
    const CallReach *reach = &((const WindowOperator *)cursor->base.op)->reach;
    RowQueue *queue = &cursor->queue;
    uint64_t first_reached = cursor->next - MIN(reach->nbehind, cursor->next);
    uint64_t ready;
    Rows rows;

    TRY(query_check(cursor->base.op->query, err));
    TRY(paged_store_check(queue->store, err));
    TRY(row_queue_release(queue, MAX(queue->last_partition, first_reached)));
    TRY(sort_reader_next(cursor->reader, &rows, err));
    cursor->is_reading = rows.count > 0;
    if (!cursor->is_reading) {
        cursor->ready = queue->end;
        return STATUS_OK;
    }
    TRY(row_queue_add(queue, rows));

    /* The last group of peers may yet grow, but every partition before the last is whole. */
    ready = queue->end - MIN(reach->nahead, queue->end);
    if (reach->ends_with_peers)
        ready = MIN(ready, queue->last_group);
    cursor->ready = MAX(ready, queue->last_partition);

    /* The current partition was known only as far as the queue went. */
    cursor->partition.end = row_queue_next_partition(queue, MAX(cursor->partition.end, 1));
    return STATUS_OK;
}

/* Read, and claim further morsels, until some row is ready or no morsel is left. */
static Status
await_rows(WindowCursor *cursor, Error *err)
{
    while (cursor->next == cursor->ready) {
        if (!cursor->is_reading) {
            bool has_range;

            row_queue_restart(&cursor->queue);
            cursor->next = cursor->ready = cursor->partition.start = cursor->partition.end = 0;
            TRY(sort_reader_claim(cursor->reader, &cursor->base.output.morsel, &has_range, err));
            if (!has_range)
                break;
        }
        TRY(read_rows(cursor, err));
    }
    return STATUS_OK;
}

/* How many rows are evaluated before the size of the batch's strings is looked at again. */
static uint32_t
rows_per_step(const WindowCursor *cursor)
{
    const PagedRows *paged = &cursor->queue.paged;

    if (paged->longest_string_bytes > MAX_BATCH_STRING_BYTES / ROWS_PER_STRING_CHECK)
        return 1;
    if (paged->count > 0 || ((const WindowOperator *)cursor->base.op)->makes_strings)
        return ROWS_PER_STRING_CHECK;
    return cursor->capacity;
}

/* Evaluate the calls for a batch of ready rows, a stretch of one partition at a time. */
static Status
evaluate_calls(WindowCursor *cursor, Error *err)
{
    const WindowOperator *window = (const WindowOperator *)cursor->base.op;
    uint32_t ncalls = ((const WindowPlan *)window->base.plan)->ncalls;
    VectorBuffer *buffers = cursor->buffers + window->ninput_columns;
    WindowPartition *partition = &cursor->partition;
    uint64_t first = cursor->next, end = MIN(cursor->ready, first + cursor->capacity);
    uint32_t step = rows_per_step(cursor);

    context_reset(partition->strings);
    while (cursor->next < end) {
        RowSpan rows = {.start = cursor->next};

        if (rows.start == partition->end) {
            partition->start = rows.start;
            partition->end = row_queue_next_partition(&cursor->queue, rows.start + 1);
        }
        rows.end = MIN(partition->end, MIN(end, rows.start + step));
        for (uint32_t i = 0; i < ncalls; i++)
            TRY(call_evaluate(&cursor->states[i], partition, rows,
                              buffers[i].values + (rows.start - first), err));
        if (first < cursor->queue.start)
            TRY(row_queue_list(&cursor->queue, rows.start, rows.end, partition->strings,
                               cursor->pointers + (rows.start - first), err));
        cursor->next = rows.end;
        if (step <= ROWS_PER_STRING_CHECK &&
            context_bytes(partition->strings) > MAX_BATCH_STRING_BYTES)
            break;
    }
    return STATUS_OK;
}

static Status
emit_rows(WindowCursor *cursor, Error *err)
{
    const WindowOperator *window = (const WindowOperator *)cursor->base.op;
    const RowQueue *queue = &cursor->queue;
    Batch *output = &cursor->base.output;
    uint64_t first;
    Rows rows;

    TRY(await_rows(cursor, err));
    first = cursor->next;
    if (first == cursor->ready)
        return STATUS_OK;
    TRY(evaluate_calls(cursor, err));
    TRY(paged_store_check(queue->store, err));
    rows = rows_at(first < queue->start ? cursor->pointers : queue->rows + (first - queue->start),
                   (uint32_t)(cursor->next - first));
    for (uint32_t i = 0; i < window->base.plan->ncolumns; i++) {
        VectorBuffer *buffer = &cursor->buffers[i];

        output->columns[i] = i < window->ninput_columns
                                 ? cell_gather(&queue->layout->cells[i], rows, buffer)
                                 : vector_from_values(buffer->values, rows.count, buffer);
    }
    output->nrows = rows.count;
    return STATUS_OK;
}

static Status
window_produce(Cursor *base, Flow *flow, Error *err)
{
    WindowCursor *cursor = (WindowCursor *)base;
    Status status;

    *flow = FLOW_DONE;
    if (cursor->reader == NULL)
        return STATUS_OK;
    status = emit_rows(cursor, err);
    if (base->output.nrows > 0)
        *flow = FLOW_HAVE_MORE;

    /* A store that has failed gives NULLs, which a call may have complained of in its turn. */
    TRY(paged_store_check(cursor->queue.store, err));
    return status;
}

static void
window_close(Cursor *base)
{
    paged_store_report(((WindowCursor *)base)->queue.store,
                       &((WindowOperator *)base->op)->queue_report);
}

static void
window_stop(Operator *op)
{
    WindowOperator *window = (WindowOperator *)op;

    sorter_report(window->sorter);
    op->report.spilled.size_bytes += window->queue_report.spilled.size_bytes;
    op->report.spilled.stored_bytes += window->queue_report.spilled.stored_bytes;
    op->report.wanted_bytes = MAX(op->report.wanted_bytes, window->queue_report.wanted_bytes);
    allowance_keep(&window->queue_allowance, 0);
}

const OperatorMethods window_methods = {
    .operator_bytes = sizeof(WindowOperator),
    .cursor_bytes = sizeof(WindowCursor),
    .start = window_start,
    .open = window_open,
    .produce = window_produce,
    .close = window_close,
    .stop = window_stop,
};
