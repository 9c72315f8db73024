/*
 * The aggregate operator: GROUP BY, DISTINCT, and aggregates without keys.
 *
 * It reads all its input as it starts, into a Grouper, and is then the source of the pipeline
 * above. Each DISTINCT call has a grouper of its own, whose keys are the operator's and the call's
 * argument; once the input has ended its groups are fed to the main one, as the rows of that call
 * alone. So DISTINCT calls run in parallel and spill as everything else does.
 */
#include "exec/aggregate/aggregate_inputs.h"
#include "exec/aggregate/grouper.h"
#include "exec/aggregate/row_contest.h"
#include "exec/pipeline.h"

/* A list gets this fraction of a worker's share: it doubles, is merged, and is compressed. */
#define LIST_SHARE 6

typedef struct DistinctCall {
    Grouper grouper;
    uint32_t first; /* in Aggregate.exprs: its key, then its bare columns */
} DistinctCall;

typedef struct InputWorker {
    EvaluatorList evaluators;
    Vector *columns;
    uint64_t position;
} InputWorker;

typedef struct Aggregate {
    Operator op;
    ExprList exprs; /* the keys, the bare columns, then what the calls take */
    CallStates *calls;
    Grouper groups;
    DistinctCall *distincts; /* distincts[d] is feed d + 1 */
    uint32_t ndistincts;
    uint32_t nlists;         /* calls that spill the list of a long group */
    bool input_makes_groups; /* else they all come from the DISTINCT calls */
    InputWorker **workers;
    RowContest *contest; /* or NULL */
    ListSpill spill;     /* its file serves the groupers too; NULL if nothing can spill */
    size_t wanted_bytes;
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

/* ---- The groupers ---- */

/* Sets input->column to where the call's values are among the grouper's columns. */
static Status
distinct_init(Aggregate *aggregate, DistinctCall *distinct, const AggregateCall *call,
              CallInput *input)
{
    uint32_t nkeys = plan_of(aggregate)->nkeys, is_collated = call->collation != COLLATE_BINARY;
    uint32_t nown = call_value_count(call) + is_collated;
    GroupFormat *format = &distinct->grouper.format;
    Domain *domains;

    distinct->first = input->column - is_collated;
    input->column = nkeys + is_collated;
    format->nkeys = nkeys + 1;
    format->nbare = nown - 1;
    format->has_position = call->function->order_matters;
    distinct->grouper.max_columns = nkeys + nown;
    aggregate->groups.max_columns = MAX(aggregate->groups.max_columns, nkeys + nown);

    TRY_NEW_DIRTY(domains, nkeys + nown, aggregate->op.memory);
    memcpy(domains, aggregate->exprs.domains, nkeys * sizeof *domains);
    memcpy(domains + nkeys, aggregate->exprs.domains + distinct->first, nown * sizeof *domains);
    return group_format_init(format, domains, input->fast_paths, aggregate->op.memory);
}

/* The last min or max picks the row that a group shows, if it matters which that is. */
static uint32_t
aggregate_find_anchor(const Aggregate *aggregate)
{
    const AggregatePlan *plan = plan_of(aggregate);
    bool row_matters = plan->nbare > 0;

    for (uint32_t k = 0; k < plan->nkeys; k++)
        row_matters |= domain_has_twins(aggregate->exprs.domains[k]);
    for (uint32_t c = plan->ncalls; row_matters && c-- > 0;) {
        if (call_is_extreme(&plan->calls[c]))
            return c;
    }
    return NO_COLUMN;
}

/* count(*) with a FILTER counts an argument. */
static Status
call_as_evaluated(const AggregateCall **call, MemoryContext *memory)
{
    AggregateCall counted = **call;

    counted.nargs = 1;
    if ((*call)->nargs == 0 && (*call)->filter != NULL)
        TRY_ALLOC(*call, context_copy(memory, &counted, sizeof counted));
    return STATUS_OK;
}

/* The contest's hidden max() takes the anchor's place. Its column is the last. */
static Status
aggregate_add_contest(Aggregate *aggregate, const uint32_t *firsts)
{
    MemoryContext *memory = aggregate->op.memory;
    GroupFormat *format = &aggregate->groups.format;
    CallInput input = {.column = aggregate->exprs.count - 1,
                       .fast_paths = &aggregate->op.query->settings.fast_paths,
                       .picks_rows = true,
                       .filter = NO_COLUMN};
    RowContest *contest;

    TRY_NEW(contest, memory);
    TRY_NEW_ARRAY(contest->bests, plan_of(aggregate)->ncalls, memory);
    TRY_NEW_DIRTY(contest->counts, aggregate->op.query->settings.vector_size, memory);
    TRY_ALLOC(contest->memory, context_create(memory, CONTEXT_ASET, "best values"));
    contest->plan = plan_of(aggregate);
    contest->firsts = firsts;
    contest->call = (AggregateCall){.function = aggregate_function_lookup("max"), .nargs = 1};
    aggregate->contest = contest;
    format->anchor = &contest->states.value;
    return accumulators_add_call(&format->accumulators, &contest->call, &input, memory,
                                 &contest->states);
}

static Status
aggregate_lay_out(Aggregate *aggregate, const uint32_t *firsts, uint64_t max_rows)
{
    const AggregatePlan *plan = plan_of(aggregate);
    MemoryContext *memory = aggregate->op.memory;
    GroupFormat *format = &aggregate->groups.format;
    const FastPaths *fast_paths = &aggregate->op.query->settings.fast_paths;
    uint32_t anchor = aggregate_find_anchor(aggregate), nfeeds = 0;

    for (uint32_t c = 0; c < plan->ncalls; c++) {
        aggregate->ndistincts += call_is_distinct(&plan->calls[c]);
        aggregate->nlists += plan->calls[c].function->methods->spills_lists;
    }
    TRY_NEW_ARRAY(aggregate->calls, plan->ncalls, memory);
    TRY_NEW_ARRAY(aggregate->distincts, aggregate->ndistincts, memory);
    aggregate->groups.max_columns = aggregate->exprs.count;
    for (uint32_t c = 0; c < plan->ncalls; c++) {
        const AggregateCall *call = &plan->calls[c];
        CallInput input = {.column = firsts[c],
                           .max_rows = max_rows,
                           .spill = &aggregate->spill,
                           .may_be_empty = plan->nkeys == 0,
                           .fast_paths = fast_paths,
                           .picks_rows = c == anchor,
                           .filter = NO_COLUMN};

        if (firsts[c] != NO_COLUMN)
            input.domain = aggregate->exprs.domains[firsts[c]];
        /* Without bare columns the row matters only for twins, and NULLs need not pick one. */
        if (c == anchor && call->filter != NULL)
            input.filter = plan->nbare > 0 ? firsts[c] + 1 : firsts[c];
        if (call_is_distinct(call)) {
            TRY(distinct_init(aggregate, &aggregate->distincts[nfeeds], call, &input));
            input.feed = ++nfeeds;
        }
        TRY(call_as_evaluated(&call, memory));
        TRY(accumulators_add_call(&format->accumulators, call, &input, memory,
                                  &aggregate->calls[c]));
    }
    /* SQL leaves the order open, but people expect SQLite's: sorted groups, unsorted DISTINCT. */
    aggregate->groups.sorts_few = plan->ncalls > 0;
    format->nkeys = plan->nkeys;
    format->nbare = plan->nbare;
    format->anchor = anchor != NO_COLUMN ? &aggregate->calls[anchor].value : NULL;
    if (row_contest_is_needed(plan))
        TRY(aggregate_add_contest(aggregate, firsts));
    TRY(group_format_init(format, aggregate->exprs.domains, fast_paths, memory));
    aggregate->input_makes_groups = nfeeds == 0 || nfeeds < plan->ncalls || format->has_position;
    return STATUS_OK;
}

/* The groupers that can grow share the allowance equally. */
static Status
aggregate_start_groupers(Aggregate *aggregate, uint32_t nworkers, uint64_t max_rows)
{
    Operator *op = &aggregate->op;
    uint32_t nsharers = aggregate->ndistincts + (plan_of(aggregate)->nkeys + aggregate->nlists > 0);
    size_t allowance_bytes = 0;

    if (nsharers > 0) {
        allowance_bytes = operator_claim_memory(op) / nsharers;
        TRY(spill_create(&op->query->spill, op->memory, &aggregate->spill.file));
    }
    for (uint32_t g = 0; g <= aggregate->ndistincts; g++) {
        Grouper *grouper = g == 0 ? &aggregate->groups : &aggregate->distincts[g - 1].grouper;

        grouper->op = op;
        grouper->nworkers = nworkers;
        grouper->max_rows = max_rows;
        grouper->allowance_bytes = allowance_bytes;
        grouper->file = aggregate->spill.file;
        grouper->memory = op->memory;
        if (g > 0)
            TRY_ALLOC(grouper->memory, context_create(op->memory, CONTEXT_ASET, "distinct values"));
        TRY(grouper_start(grouper));
    }
    aggregate->spill.query = op->query;
    aggregate->spill.max_list_bytes =
        aggregate->groups.share_bytes / LIST_SHARE / MAX(aggregate->nlists, 1);
    return STATUS_OK;
}

/* ---- Reading the input ---- */

static Status
input_worker_open(Aggregate *aggregate, uint32_t index)
{
    MemoryContext *memory;
    InputWorker *worker;

    TRY_ALLOC(memory, context_create(aggregate->op.memory, CONTEXT_BUMP, "aggregate input"));
    TRY_NEW(worker, memory);
    TRY_NEW_DIRTY(worker->columns, aggregate->groups.max_columns, memory);
    TRY(evaluator_list_open(aggregate->op.scope, &aggregate->exprs, memory, &worker->evaluators));
    aggregate->workers[index] = worker;
    return STATUS_OK;
}

static Status
aggregate_consume(void *sink, uint32_t index, const Batch *batch, Error *err)
{
    Aggregate *aggregate = sink;
    uint32_t nkeys = plan_of(aggregate)->nkeys;
    GroupInput input = {.nrows = batch->nrows};
    InputWorker *worker;
    uint64_t position;

    if (aggregate->workers[index] == NULL)
        TRY(input_worker_open(aggregate, index));
    worker = aggregate->workers[index];
    position = MAX(worker->position, batch->morsel << MORSEL_SHIFT);
    worker->position = position + batch->nrows;
    TRY(evaluator_list_run(&worker->evaluators, batch, err));
    if (aggregate->contest != NULL)
        TRY(row_contest_run(aggregate->contest, worker->evaluators.results, batch->nrows,
                            &worker->evaluators.results[aggregate->exprs.count - 1], err));

    input.columns = worker->evaluators.results;
    if (aggregate->input_makes_groups)
        TRY(grouper_consume(&aggregate->groups, index, &input, aggregate->exprs.count, position,
                            err));
    input.columns = worker->columns;
    for (uint32_t d = 0; d < aggregate->ndistincts; d++) {
        DistinctCall *distinct = &aggregate->distincts[d];
        uint32_t ncolumns = distinct->grouper.max_columns;

        for (uint32_t c = 0; c < ncolumns; c++)
            worker->columns[c] =
                worker->evaluators.results[c < nkeys ? c : distinct->first + c - nkeys];
        TRY(grouper_consume(&distinct->grouper, index, &input, ncolumns, position, err));
    }
    return STATUS_OK;
}

typedef struct DistinctFeed {
    Aggregate *aggregate;
    uint32_t feed;
} DistinctFeed;

/* Read morsels of a DISTINCT call's grouper into the main one until none is left. */
static Status
distinct_feed(void *argument, uint32_t worker, Error *err)
{
    const DistinctFeed *feed = argument;
    Grouper *from = &feed->aggregate->distincts[feed->feed - 1].grouper;
    GroupReader reader = {.grouper = from};
    VectorBuffer *buffers;
    uint64_t *positions;
    Vector *columns;
    Rows rows;

    TRY_ALLOC(reader.parent, context_create(from->memory, CONTEXT_BUMP, "distinct reader"));
    TRY(vector_buffers_create(&buffers, from->max_columns, from->capacity, reader.parent));
    TRY_NEW_DIRTY(columns, from->max_columns, reader.parent);
    TRY_NEW_ARRAY(positions, from->capacity, reader.parent);
    for (;;) {
        TRY(group_reader_next(&reader, &rows, err));
        if (rows.count == 0)
            break;
        for (uint32_t c = 0; c < from->max_columns; c++)
            columns[c] = group_rows_column(&from->format, c, rows, &buffers[c]);
        for (uint32_t i = 0; from->format.has_position && i < rows.count; i++)
            positions[i] = group_position(&from->format, rows_get(&rows, i));
        TRY(grouper_consume(&feed->aggregate->groups, worker,
                            &(GroupInput){columns, rows.count, feed->feed, positions},
                            from->max_columns, 0, err));
        TRY(query_check(from->op->query, err));
    }
    context_delete(reader.parent);
    return STATUS_OK;
}

/* Generous: tables double, pages are part empty, and one worker may get most of the rows. */
static Status
aggregate_finish_grouper(Aggregate *aggregate, Grouper *grouper, Error *err)
{
    size_t wanted_bytes;

    TRY(grouper_finish(grouper, err));

    /* Room is kept for lists to double, which their size on disk does not show. */
    wanted_bytes =
        (grouper->format.holds_lists ? 6 : 3) * grouper->total_bytes + grouper->nworkers * MIB;
    if (aggregate->nlists > 0)
        wanted_bytes += grouper->nrows * sizeof(double) * aggregate->nlists * 2 * LIST_SHARE *
                        grouper->nworkers;
    aggregate->wanted_bytes =
        MAX(aggregate->wanted_bytes, wanted_bytes * (aggregate->ndistincts + 1));
    return STATUS_OK;
}

static Status
aggregate_finish(Aggregate *aggregate, Error *err)
{
    for (uint32_t d = 0; d < aggregate->ndistincts; d++) {
        Grouper *grouper = &aggregate->distincts[d].grouper;
        uint32_t nworkers;

        TRY(aggregate_finish_grouper(aggregate, grouper, err));
        nworkers = MIN(grouper->nworkers, MAX(grouper->nmorsels, 1));
        TRY(parallel_run(aggregate->op.query, nworkers, distinct_feed,
                         &(DistinctFeed){aggregate, d + 1}, err));
        context_delete(grouper->memory);
    }
    return aggregate_finish_grouper(aggregate, &aggregate->groups, err);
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
aggregate_describe(Aggregate *aggregate, const uint32_t *firsts)
{
    const AggregatePlan *plan = plan_of(aggregate);
    const Grouper *groups = &aggregate->groups;
    const Domain *inputs = aggregate->exprs.domains;
    Domain *output = aggregate->op.domains;

    for (uint32_t k = 0; k < plan->nkeys; k++)
        *output++ = inputs[k];
    for (uint32_t c = 0; c < plan->ncalls; c++)
        *output++ = aggregate_function_domain(
            plan->calls[c].function, firsts[c] != NO_COLUMN ? inputs[firsts[c]] : (Domain){0},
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
    uint32_t *firsts, nworkers;
    Operator *input;

    TRY(aggregate_forward_filters(aggregate, filters, &filters));
    TRY(operator_start_input(op, 0, filters, &input, err));
    nworkers = row_contest_is_needed(plan_of(aggregate)) ? 1 : pipeline_participants(input);
    TRY_NEW_DIRTY(firsts, plan_of(aggregate)->ncalls, op->memory);
    TRY_NEW_ARRAY(aggregate->workers, nworkers, op->memory);
    TRY(aggregate_inputs_prepare(op, input->domains, &aggregate->exprs, firsts, err));
    TRY(aggregate_lay_out(aggregate, firsts, input->max_rows));
    TRY(aggregate_start_groupers(aggregate, nworkers, input->max_rows));

    TRY(pipeline_run(input, nworkers, aggregate_consume, aggregate, err));
    operator_stop(input);
    TRY(aggregate_finish(aggregate, err));
    operator_keep_memory(op, aggregate->groups.merged != NULL ? context_bytes(op->memory)
                                                              : 2 * aggregate->groups.total_bytes);
    aggregate_describe(aggregate, firsts);
    return STATUS_OK;
}

static Status
aggregate_open(Cursor *cursor, Error *err)
{
    AggregateCursor *self = (AggregateCursor *)cursor;
    Grouper *groups = &((Aggregate *)cursor->op)->groups;

    (void)err;
    self->reader = (GroupReader){.grouper = groups, .parent = cursor->memory};
    if (groups->format.holds_values)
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
    if (self->strings != NULL)
        context_reset(self->strings);
    for (; at < plan->nkeys; at++)
        columns[at] = group_rows_column(format, at, rows, &self->buffers[at]);
    for (uint32_t c = 0; c < plan->ncalls; c++, at++)
        TRY(call_states_result(&aggregate->calls[c], rows.first + format->states_offset,
                               rows.stride, rows.count, &self->buffers[at], self->strings,
                               &columns[at], err));
    for (uint32_t b = 0; b < plan->nbare; b++, at++)
        columns[at] = aggregate->groups.nrows == 0
                          ? vector_all_null()
                          : group_rows_column(format, plan->nkeys + b, rows, &self->buffers[at]);
    cursor->output.nrows = rows.count;
    cursor->output.morsel = self->reader.morsel;
    return STATUS_OK;
}

static void
aggregate_stop(Operator *op)
{
    Aggregate *aggregate = (Aggregate *)op;
    const Grouper *shown = &aggregate->groups;
    uint32_t nbatches = shown->nbatches;

    if (aggregate->spill.file == NULL)
        return;
    for (uint32_t d = 0; d < aggregate->ndistincts; d++)
        nbatches += aggregate->distincts[d].grouper.nbatches;
    if (plan_of(aggregate)->nkeys == 0 && aggregate->ndistincts > 0)
        shown = &aggregate->distincts[0].grouper;
    if (shown->format.nkeys > 0)
        op->report.hash = (HashStats){shown->method, shown->nslots, MAX(nbatches, 1)};
    op->report.spilled = spill_totals(aggregate->spill.file);
    if (op->report.spilled.size_bytes > 0)
        op->report.wanted_bytes = aggregate->wanted_bytes;
}

const OperatorMethods aggregate_methods = {
    .operator_bytes = sizeof(Aggregate),
    .cursor_bytes = sizeof(AggregateCursor),
    .start = aggregate_start,
    .open = aggregate_open,
    .produce = aggregate_produce,
    .stop = aggregate_stop,
};
