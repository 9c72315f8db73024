/*
 * The aggregate operator: GROUP BY, DISTINCT, and aggregates without keys.
 *
 * The algorithm is in hash_aggregation.c; read that first. This file connects it to a plan. As the
 * operator starts, it lays out a group's row for the plan's keys and calls, and runs its whole
 * input into the groups. It is then the source of the pipeline above, and turns finished groups
 * into batches. A call is one use of an aggregate function, such as sum(x).
 *
 * Beside it, aggregate_inputs.h evaluates keys and arguments, distinct.h serves calls with
 * DISTINCT, and bare_columns.h has SQLite's rule for columns that are neither keys nor in a call.
 */
#include "exec/aggregate/bare_columns.h"
#include "exec/aggregate/distinct.h"
#include "exec/aggregate/fast/table_bounds.h"
#include "exec/aggregate/group_heap.h"
#include "exec/aggregate/group_memory.h"
#include "exec/pipeline.h"

/*
 * A call such as median() keeps a list of its group's values. One list may take a sixth of a
 * worker's share, since it needs room beside itself to double, to be merged and to be compressed.
 */
#define LIST_SHARE 6

/* What one worker needs to turn a batch into a GroupInput. */
typedef struct InputWorker {
    InputEvaluator evaluator;
    Vector *distinct_columns;
    uint64_t *positions; /* NULL if nothing reads them */
    uint64_t next_position;
} InputWorker;

typedef struct Aggregate {
    Operator op;
    AggregateInputs inputs;
    InputWorker **workers;
    GroupBudget budget;
    HashAggregation groups;
    DistinctCall *distincts; /* the rows of distincts[d] reach the groups as stream d + 1 */
    uint32_t ndistincts;
    RowReplay *replay; /* for one rare rule of bare_columns.h; else NULL */

    bool input_makes_groups; /* otherwise they all come from the DISTINCT calls */
    bool needs_positions;    /* some call or bare column depends on the order of the rows */
    uint32_t nlists;         /* calls that spill the list of a long group */
    ListSpill spill;         /* its file serves the groups too; NULL if nothing can spill */
    _Atomic size_t longest_list_bytes;
} Aggregate;

typedef struct AggregateCursor {
    Cursor cursor;
    GroupReader reader;
    VectorBuffer *buffers;
    MemoryContext *strings; /* of the last batch's results */
} AggregateCursor;

static const AggregatePlan *
plan_of(const Aggregate *aggregate)
{
    return (const AggregatePlan *)aggregate->op.plan;
}

/* ---- Setting up ---- */

static Status
add_call(Aggregate *aggregate, uint32_t index, bool decides_row)
{
    const AggregateCall *call = &plan_of(aggregate)->calls[index];
    CallColumns columns = aggregate->inputs.calls[index];
    HashAggregation *groups = &aggregate->groups;

    /* The FILTER has made the first argument NULL, which is enough unless a NULL counts. */
    bool reads_filter = call->nargs == 0 || call->function->takes_null || decides_row;
    Accumulator accumulator = {.call = call,
                               .stream = INPUT_STREAM,
                               .column = columns.first,
                               .filter = reads_filter ? columns.filter : NO_COLUMN,
                               .decides_row = decides_row};

    if (call_is_distinct(call)) {
        DistinctCall *distinct = &aggregate->distincts[aggregate->ndistincts++];

        accumulator.stream = aggregate->ndistincts;
        TRY(distinct_init(distinct, &aggregate->op, &aggregate->inputs, index, &accumulator));
        groups->max_columns = MAX(groups->max_columns, distinct->values.max_columns);
        aggregate->needs_positions |= distinct->values.format.has_representative;
    }
    aggregate->nlists += call->function->methods->spills_lists;
    return accumulators_add(&groups->format.accumulators, accumulator,
                            aggregate_inputs_argument(&aggregate->inputs, index),
                            aggregate->op.memory);
}

static Status
lay_out_groups(Aggregate *aggregate, uint64_t max_rows)
{
    const AggregatePlan *plan = plan_of(aggregate);
    const Domain *domains = aggregate->inputs.exprs.domains;
    uint32_t decider = bare_columns_deciding_call(plan, domains), ndistincts = 0;
    GroupFormat *format = &aggregate->groups.format;

    for (uint32_t c = 0; c < plan->ncalls; c++)
        ndistincts += call_is_distinct(&plan->calls[c]);
    TRY_NEW_ARRAY(aggregate->distincts, ndistincts, aggregate->op.memory);
    aggregate->groups.max_columns = aggregate->inputs.exprs.count;
    format->nkeys = plan->nkeys;
    format->nbare = plan->nbare;
    format->accumulators = (AccumulatorSet){.fast_paths = &aggregate->op.query->settings.fast_paths,
                                            .spill = &aggregate->spill,
                                            .max_rows = max_rows,
                                            .may_be_empty = plan->nkeys == 0};
    for (uint32_t c = 0; c < plan->ncalls; c++)
        TRY(add_call(aggregate, c, c == decider));
    format->decider = decider != NO_CALL ? &format->accumulators.calls[decider] : NULL;
    TRY(group_format_init(format, domains, aggregate->op.memory));

    /* SQL leaves the order open, but people expect SQLite's: sorted groups, unsorted DISTINCT. */
    aggregate->groups.sorts_few_groups = plan->ncalls > 0;
    aggregate->input_makes_groups =
        ndistincts == 0 || ndistincts < plan->ncalls || format->has_representative;
    aggregate->needs_positions |=
        format->has_representative || format->accumulators.max_step_values > 0;
    return STATUS_OK;
}

/* Without keys nothing looks at the allowance again, so the lists reserve their room at once. */
static void
limit_lists(Aggregate *aggregate)
{
    const HashAggregation *groups = &aggregate->groups;
    size_t worker_bytes = groups->share_bytes / LIST_SHARE;

    aggregate->spill.query = aggregate->op.query;
    aggregate->spill.longest_bytes = &aggregate->longest_list_bytes;
    aggregate->spill.max_list_bytes = worker_bytes / MAX(aggregate->nlists, 1);
    if (plan_of(aggregate)->nkeys == 0 && aggregate->nlists > 0) {
        size_t most_bytes = rows_multiply(groups->max_rows, aggregate->nlists * sizeof(double));

        /* A list doubles as it grows. */
        (void)allowance_reserve(&aggregate->op.allowance,
                                2 * MIN(most_bytes, worker_bytes * groups->nworkers));
    }
}

static Status
start_aggregations(Aggregate *aggregate, uint32_t nworkers, uint64_t max_rows)
{
    Operator *op = &aggregate->op;
    bool groups_can_grow = plan_of(aggregate)->nkeys > 0 || aggregate->nlists > 0;

    aggregate->budget.nsharers = aggregate->ndistincts + groups_can_grow;
    if (aggregate->budget.nsharers > 0) {
        allowance_claim(&op->allowance, op->query);
        TRY(spill_create(&op->query->spill, op->memory, &aggregate->spill.file));

        /* One long list may want much at once, and a file's cache gives way where rows do not. */
        aggregate->budget.keeps_rows = !aggregate->groups.format.holds_lists;
        if (!aggregate->budget.keeps_rows)
            allowance_lend_to(&op->allowance, aggregate->spill.file);
    }
    for (uint32_t stream = 0; stream <= aggregate->ndistincts; stream++) {
        HashAggregation *each = &aggregate->groups;

        each->memory = op->memory;
        if (stream != INPUT_STREAM) {
            each = &aggregate->distincts[stream - 1].values;
            TRY_ALLOC(each->memory, context_create(op->memory, CONTEXT_ASET, "distinct values"));
        }
        each->op = op;
        each->nworkers = nworkers;
        each->max_rows = max_rows;
        each->budget = &aggregate->budget;
        each->file = aggregate->spill.file;
        TRY(hash_aggregation_start(each));
    }
    limit_lists(aggregate);
    return STATUS_OK;
}

/* ---- Reading the input ---- */

static Status
input_worker_open(Aggregate *aggregate, uint32_t index)
{
    const Operator *op = &aggregate->op;
    MemoryContext *memory;
    InputWorker *worker;

    TRY_ALLOC(memory, context_create(op->memory, CONTEXT_BUMP, "aggregate input"));
    TRY_NEW(worker, memory);
    TRY_NEW_DIRTY(worker->distinct_columns, aggregate->groups.max_columns, memory);
    if (aggregate->needs_positions)
        TRY_NEW_DIRTY(worker->positions,
                      MIN(op->query->settings.vector_size, aggregate->groups.max_rows), memory);
    aggregate->workers[index] = worker;
    return input_evaluator_open(&worker->evaluator, &aggregate->inputs, op->scope, memory);
}

/* Number the rows as a serial run would meet them. */
static void
input_worker_number_rows(InputWorker *worker, const Batch *batch)
{
    uint64_t first = MAX(worker->next_position, batch->morsel << MORSEL_SHIFT);

    for (uint32_t i = 0; i < batch->nrows; i++)
        worker->positions[i] = first + i;
    worker->next_position = first + batch->nrows;
}

static Status
aggregate_consume(void *sink, uint32_t index, const Batch *batch, Error *err)
{
    Aggregate *aggregate = sink;

    if (aggregate->workers[index] == NULL)
        TRY(input_worker_open(aggregate, index));
    InputWorker *worker = aggregate->workers[index];
    GroupInput input = {.columns = worker->evaluator.exprs.results,
                        .ncolumns = aggregate->inputs.exprs.count,
                        .nrows = batch->nrows,
                        .stream = INPUT_STREAM,
                        .positions = worker->positions,
                        .ranks = worker->positions};

    TRY(input_evaluator_run(&worker->evaluator, batch, err));
    if (aggregate->needs_positions)
        input_worker_number_rows(worker, batch);
    if (aggregate->replay != NULL)
        TRY(row_replay_rank(aggregate->replay, &input, err));
    if (aggregate->input_makes_groups)
        TRY(hash_aggregation_consume(&aggregate->groups, index, &input, err));
    for (uint32_t d = 0; d < aggregate->ndistincts; d++)
        TRY(distinct_consume(&aggregate->distincts[d], index, &input, worker->distinct_columns,
                             err));
    return STATUS_OK;
}

static Status
aggregate_finish(Aggregate *aggregate, Error *err)
{
    for (uint32_t d = 0; d < aggregate->ndistincts; d++) {
        TRY(hash_aggregation_finish(&aggregate->distincts[d].values, err));
        aggregate->budget.nsharers--;
        TRY(distinct_stream(&aggregate->distincts[d], &aggregate->groups, err));
    }
    return hash_aggregation_finish(&aggregate->groups, err);
}

/* ---- The operator ---- */

/* A group is dropped whole or not at all, so a filter on a key may thin the input. */
static Status
aggregate_forward_filters(Aggregate *aggregate, const RuntimeFilter *filters,
                          const RuntimeFilter **forwarded)
{
    const AggregatePlan *plan = plan_of(aggregate);

    *forwarded = NULL;
    for (const RuntimeFilter *filter = filters; filter != NULL; filter = filter->next) {
        if (filter->column < plan->nkeys && plan->keys[filter->column]->kind == EXPR_COLUMN)
            TRY(runtime_filter_forward(filter, plan->keys[filter->column]->column.index, forwarded,
                                       aggregate->op.memory));
    }
    return STATUS_OK;
}

static void
aggregate_describe(Aggregate *aggregate)
{
    const AggregatePlan *plan = plan_of(aggregate);
    const HashAggregation *groups = &aggregate->groups;
    const Domain *inputs = aggregate->inputs.exprs.domains;
    Domain *output = aggregate->op.domains;

    for (uint32_t k = 0; k < plan->nkeys; k++)
        *output++ = inputs[k];
    for (uint32_t c = 0; c < plan->ncalls; c++)
        *output++ = aggregate_function_domain(plan->calls[c].function,
                                              aggregate_inputs_argument(&aggregate->inputs, c),
                                              groups->nrows);
    for (uint32_t b = 0; b < plan->nbare; b++)
        *output++ = groups->nrows > 0 ? inputs[plan->nkeys + b] : domain_of_value(value_null());
    aggregate->op.max_rows = groups->max_groups;
    aggregate->op.nmorsels = MAX(groups->nmorsels, 1);
}

static Status
aggregate_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    Aggregate *aggregate = (Aggregate *)op;
    bool replays = bare_columns_need_replay(plan_of(aggregate));
    uint32_t nworkers;
    Operator *input;
    Batch bounds;

    TRY(aggregate_forward_filters(aggregate, filters, &filters));
    TRY(operator_start_input(op, 0, filters, &input, err));
    nworkers = replays ? 1 : pipeline_participants(input);
    TRY_NEW_ARRAY(aggregate->workers, nworkers, op->memory);
    TRY(aggregate_inputs_prepare(&aggregate->inputs, op, input, err));
    if (replays)
        TRY(row_replay_create(op, aggregate->inputs.calls, &aggregate->replay));
    TRY(lay_out_groups(aggregate, input->max_rows));
    TRY(start_aggregations(aggregate, nworkers, input->max_rows));

    TRY(table_bounds_find(op, input, &bounds));
    TRY(bounds.nrows > 0 ? aggregate_consume(aggregate, 0, &bounds, err)
                         : pipeline_run(input, nworkers, aggregate_consume, aggregate, err));
    operator_stop(input);
    TRY(aggregate_finish(aggregate, err));
    allowance_keep(&op->allowance, aggregate->groups.merged != NULL
                                       ? context_bytes(op->memory)
                                       : 2 * aggregate->groups.total_bytes);
    aggregate_describe(aggregate);
    return STATUS_OK;
}

static Status
aggregate_open(Cursor *cursor, Error *err)
{
    AggregateCursor *self = (AggregateCursor *)cursor;
    HashAggregation *groups = &((Aggregate *)cursor->op)->groups;
    const AggregatePlan *plan = plan_of((Aggregate *)cursor->op);
    bool makes_strings = groups->format.holds_values;

    (void)err;
    for (uint32_t c = 0; c < plan->ncalls; c++)
        makes_strings |= (cursor->op->domains[plan->nkeys + c].types & MAY_BE_STRING) != 0;
    self->reader = (GroupReader){.aggregation = groups, .parent = cursor->memory};
    if (makes_strings)
        TRY_ALLOC(self->strings, context_create(cursor->memory, CONTEXT_ASET, "aggregate results"));
    return vector_buffers_create(&self->buffers, cursor->op->plan->ncolumns,
                                 MIN(groups->capacity, MAX(groups->max_groups, 1)), cursor->memory);
}

static Status
aggregate_produce(Cursor *cursor, Flow *flow, Error *err)
{
    AggregateCursor *self = (AggregateCursor *)cursor;
    const Aggregate *aggregate = (const Aggregate *)cursor->op;
    const AggregatePlan *plan = plan_of(aggregate);
    const GroupFormat *format = &aggregate->groups.format;
    Vector *columns = cursor->output.columns;
    uint32_t at = 0;
    Rows rows;

    TRY(group_reader_next(&self->reader, &rows, err));
    *flow = rows.count > 0 ? FLOW_HAVE_MORE : FLOW_DONE;
    if (rows.count == 0)
        return STATUS_OK;
    if (format->holds_lists && cursor->op->query->stats != NULL)
        self->reader.aggregation->unspilled_heap_bytes +=
            group_heap_unspilled_bytes(format, rows, aggregate->groups.nworkers);
    if (self->strings != NULL)
        context_reset(self->strings);
    for (; at < plan->nkeys; at++)
        columns[at] = group_rows_column(format, at, rows, &self->buffers[at]);
    for (uint32_t c = 0; c < plan->ncalls; c++, at++)
        TRY(accumulators_result(&format->accumulators, c, group_rows_states(format, rows),
                                &self->buffers[at], self->strings, &columns[at], err));
    for (uint32_t b = 0; b < plan->nbare; b++, at++)
        columns[at] = aggregate->groups.nrows == 0
                          ? vector_all_null()
                          : group_rows_column(format, plan->nkeys + b, rows, &self->buffers[at]);
    cursor->output.nrows = rows.count;
    cursor->output.morsel = self->reader.morsel;
    return STATUS_OK;
}

/* The allowance in which neither the groups nor the longest list would have spilled. */
static size_t
wanted_bytes(const Aggregate *aggregate)
{
    const HashAggregation *groups = &aggregate->groups;
    uint32_t nsharers = aggregate->ndistincts + (groups->format.nkeys > 0 || aggregate->nlists > 0);
    size_t list_bytes = aggregate->longest_list_bytes * aggregate->nlists * LIST_SHARE;
    size_t size_bytes = groups->format.nkeys > 0 ? group_memory_wanted_bytes(groups, nsharers) : 0;

    for (uint32_t d = 0; d < aggregate->ndistincts; d++)
        size_bytes += group_memory_wanted_bytes(&aggregate->distincts[d].values, nsharers);
    return MAX(size_bytes, list_bytes * groups->nworkers * nsharers);
}

static void
aggregate_stop(Operator *op)
{
    Aggregate *aggregate = (Aggregate *)op;
    const HashAggregation *reported = &aggregate->groups;
    uint32_t nbatches = reported->nbatches;

    if (aggregate->spill.file == NULL)
        return;
    for (uint32_t d = 0; d < aggregate->ndistincts; d++)
        nbatches += aggregate->distincts[d].values.nbatches;
    if (plan_of(aggregate)->nkeys == 0 && aggregate->ndistincts > 0)
        reported = &aggregate->distincts[0].values;
    if (reported->format.nkeys > 0)
        op->report.hash = (HashStats){reported->method, reported->nslots, MAX(nbatches, 1)};
    op->report.spilled = spill_totals(aggregate->spill.file);
    if (op->report.spilled.size_bytes > 0)
        op->report.wanted_bytes = wanted_bytes(aggregate);
}

const OperatorMethods aggregate_methods = {
    .operator_bytes = sizeof(Aggregate),
    .cursor_bytes = sizeof(AggregateCursor),
    .start = aggregate_start,
    .open = aggregate_open,
    .produce = aggregate_produce,
    .stop = aggregate_stop,
};
