/*
 * Recursive CTEs, and the work table through which the recursive step reads.
 *
 * Rows leave the queue, are emitted, and only then go through the step, so a LIMIT above ends an
 * endless recursion. SQLite takes one row at a time; we take a vector where that gives the same.
 *
 * Each SELECT of the step is an arm. When the work table streams all the way up an arm, its
 * operators stay open from one step to the next: a join's table is built once, and counting to a
 * million costs no planning. Otherwise the arm is started each time.
 */
#include "exec/cte/frontier.h"
#include "exec/expr/evaluator.h"
#include "exec/pipeline.h"
#include "storage/vector/hash.h"
#include "storage/vector/packed_batch.h"

typedef struct WorkTable {
    const struct WorkTable *outer;
    uint32_t recursion;
    const Batch *rows;
    uint64_t generation; /* from 1; rises whenever `rows` changes */
} WorkTable;

typedef struct RecursiveArm {
    const Plan *plan;
    MemoryContext *memory;
    bool stays_open;
    PipelineExecutor *executor; /* if it stays open and can have rows */
} RecursiveArm;

typedef struct Recursion {
    Operator op;
    Scope step_scope;
    WorkTable work;
    Frontier queue;
    RowSet met;
    EvaluatorList distinct, order;
    uint64_t *hashes;

    Batch current; /* the rows last emitted, which lie in `taken` */
    QueuedRow **taken;
    uint32_t ntaken;
    VectorBuffer *buffers;

    RecursiveArm *arms;
    uint32_t narms;
    bool takes_one_row, queues_batches;
    uint64_t nstep_rows;
} Recursion;

typedef struct WorkTableCursor {
    Cursor cursor;
    uint64_t generation; /* the last that it emitted */
} WorkTableCursor;

static Status
enqueue(void *sink, uint32_t worker, const Batch *batch, Error *err)
{
    Recursion *self = sink;
    Batch distinct = {self->distinct.results, self->distinct.count, .nrows = batch->nrows};
    Batch order = {self->order.results, self->order.count, .nrows = batch->nrows};
    QueuedRow *queued;

    (void)worker;
    self->nstep_rows += self->work.generation > 0 ? batch->nrows : 0;
    /* A batch that is half full stays whole. The rows of shorter ones get together again. */
    if (self->queues_batches && 2 * batch->nrows >= self->op.query->settings.vector_size) {
        TRY(queued_batch_create(batch, self->op.memory, &queued));
        return frontier_push(&self->queue, queued);
    }
    TRY(evaluator_list_run(&self->distinct, batch, err));
    TRY(evaluator_list_run(&self->order, batch, err));
    hash_vectors(distinct.columns, distinct.ncolumns, batch->nrows, self->op.query->hash_seed,
                 self->hashes);
    for (uint32_t row = 0; row < batch->nrows; row++) {
        bool is_new = true;

        if (distinct.ncolumns > 0)
            TRY(row_set_add(&self->met, &distinct, row, self->hashes[row], &is_new));
        if (!is_new)
            continue;
        TRY(queued_row_create(batch, &order, row, self->op.memory, &queued));
        TRY(frontier_push(&self->queue, queued));
    }
    return STATUS_OK;
}

static Status
open_keys(Operator *op, const Expr *const *exprs, uint32_t count, EvaluatorList *keys, Error *err)
{
    ExprList prepared;

    TRY(expr_list_prepare(op->scope, exprs, count, op->domains, op->memory, &prepared, err));
    return evaluator_list_open(op->scope, &prepared, op->memory, keys);
}

/* Whether what the arm makes of one row depends on which others the work table holds. */
static bool
mixes_rows(const Plan *arm, bool drops_duplicates)
{
    for (; arm->ninputs > 0; arm = arm->inputs[0]) {
        JoinKind kind = arm->kind == PLAN_JOIN ? ((const JoinPlan *)arm)->kind : JOIN_INNER;

        if (kind == JOIN_RIGHT || kind == JOIN_FULL || arm->kind == PLAN_APPEND ||
            (arm->kind == PLAN_AGGREGATE && !drops_duplicates))
            return true;
    }
    return false;
}

static bool
work_table_streams(const Plan *arm)
{
    while (arm->kind == PLAN_FILTER || arm->kind == PLAN_PROJECT || arm->kind == PLAN_JOIN)
        arm = arm->inputs[0];
    return arm->kind == PLAN_WORK_TABLE;
}

static Status
create_arms(Recursion *self)
{
    const RecursionPlan *plan = (const RecursionPlan *)self->op.plan;
    const Plan *step = plan->plan.inputs[1];
    uint32_t narms = step->kind == PLAN_APPEND ? step->ninputs : 1;

    TRY_NEW_ARRAY(self->arms, narms, self->op.memory);
    self->narms = narms;
    self->takes_one_row = plan->norder > 0;
    for (uint32_t i = 0; i < narms; i++) {
        RecursiveArm *arm = &self->arms[i];

        arm->plan = step->kind == PLAN_APPEND ? step->inputs[i] : step;
        self->takes_one_row |= mixes_rows(arm->plan, plan->distinct != NULL);
        TRY_ALLOC(arm->memory, context_create(self->op.memory, CONTEXT_BUMP, "recursive step"));
    }
    self->queues_batches =
        !self->takes_one_row && plan->distinct == NULL && work_table_streams(step);
    return STATUS_OK;
}

static Status
recursion_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    const RecursionPlan *plan = (const RecursionPlan *)op->plan;
    uint32_t ncolumns = op->plan->ncolumns, capacity = op->query->settings.vector_size;
    Recursion *self = (Recursion *)op;
    const Expr **order;
    Operator *seed;

    (void)filters;
    for (uint32_t i = 0; i < ncolumns; i++)
        op->domains[i] = domain_of_types(MAY_BE_ANY);
    op->nmorsels = 1;
    self->work = (WorkTable){op->scope->work_tables, op->plan->id, &self->current, 0};
    self->step_scope = (Scope){op->query, op->scope->parameters, 1, &self->work};
    self->queue = (Frontier){op->memory, plan->order, plan->norder, .first_key = ncolumns};
    self->met.memory = op->memory;
    self->current.ncolumns = ncolumns;
    TRY_NEW_ARRAY(self->current.columns, ncolumns, op->memory);
    TRY_NEW_DIRTY(self->taken, capacity, op->memory);
    TRY_NEW_DIRTY(self->hashes, capacity, op->memory);
    TRY(vector_buffers_create(&self->buffers, ncolumns, capacity, op->memory));
    TRY(create_arms(self));
    TRY_NEW_DIRTY(order, plan->norder, op->memory);
    for (uint32_t i = 0; i < plan->norder; i++)
        order[i] = plan->order[i].expr;
    TRY(open_keys(op, order, plan->norder, &self->order, err));
    TRY(open_keys(op, plan->distinct, plan->distinct != NULL ? ncolumns : 0, &self->distinct, err));
    TRY(operator_start_input(op, 0, NULL, &seed, err));
    TRY(pipeline_run(seed, 1, enqueue, self, err));
    operator_stop(seed);
    return STATUS_OK;
}

static Status
run_arm(Recursion *self, RecursiveArm *arm, Error *err)
{
    const Batch *batch;
    Operator *top;

    if (!arm->stays_open) {
        context_reset(arm->memory);
        TRY(operator_start(&self->step_scope, arm->plan, arm->memory, &top, err));
        arm->stays_open = work_table_streams(arm->plan) && !operator_may_have_rounds(top);
        if (!arm->stays_open)
            return pipeline_run(top, 1, enqueue, self, err);
        if (pipeline_morsels(top) > 0)
            TRY(executor_open(top, 0, &arm->executor, err));
    }
    while (arm->executor != NULL) {
        TRY(executor_next(arm->executor, &batch, err));
        if (batch == NULL)
            break;
        if (batch->nrows > 0)
            TRY(enqueue(self, 0, batch, err));
    }
    return STATUS_OK;
}

/*
 * With several arms, only single rows give SQLite's order. That is not worth building a table again
 * for every row, which only the first step can rule out.
 */
static uint32_t
rows_to_take(const Recursion *self)
{
    bool all_stay_open = true;

    for (uint32_t i = 0; i < self->narms; i++)
        all_stay_open &= self->arms[i].stays_open;
    if (self->takes_one_row || (self->narms > 1 && (all_stay_open || self->work.generation == 0)))
        return 1;
    return self->op.query->settings.vector_size;
}

static bool
batch_is_next(const Frontier *queue)
{
    return queue->oldest != NULL && queue->oldest->is_batch;
}

static void
take_batch(Recursion *self)
{
    self->taken[self->ntaken++] = frontier_pop(&self->queue);
    batch_unpack(self->taken[0]->values, &self->current);
    self->current.morsel = 0;
}

static void
take_rows(Recursion *self)
{
    Batch *current = &self->current;
    uint32_t capacity = rows_to_take(self);

    while (self->ntaken < capacity && !batch_is_next(&self->queue)) {
        QueuedRow *row = frontier_pop(&self->queue);

        if (row == NULL)
            break;
        self->taken[self->ntaken++] = row;
    }
    current->nrows = self->ntaken;
    for (uint32_t column = 0; column < current->ncolumns; column++) {
        VectorBuffer *buffer = &self->buffers[column];

        for (uint32_t i = 0; i < current->nrows; i++)
            buffer->values[i] = self->taken[i]->values[column];
        current->columns[column] = vector_from_values(buffer->values, current->nrows, buffer);
    }
}

static Status
recursion_produce(Cursor *cursor, Flow *flow, Error *err)
{
    Recursion *self = (Recursion *)cursor->op;
    Batch *current = &self->current;

    self->work.generation += current->nrows > 0;
    for (uint32_t i = 0; i < self->narms && current->nrows > 0; i++)
        TRY(run_arm(self, &self->arms[i], err));
    for (uint32_t i = 0; i < self->ntaken; i++)
        context_free(self->op.memory, self->taken[i], self->taken[i]->size_bytes);
    self->ntaken = 0;
    if (batch_is_next(&self->queue))
        take_batch(self);
    else
        take_rows(self);
    cursor->output = *current;
    *flow = current->nrows > 0 ? FLOW_HAVE_MORE : FLOW_DONE;
    return STATUS_OK;
}

/* The Append above several arms is never started, so its rows are counted here. */
static void
record_append(const Recursion *self)
{
    Query *query = self->op.query;
    NodeStats *stats = &query->stats[self->op.plan->inputs[1]->id];

    pthread_mutex_lock(&query->lock);
    stats->nloops++;
    stats->nparticipants = 1;
    stats->nrows += self->nstep_rows;
    stats->worker_rows[0] += self->nstep_rows;
    pthread_mutex_unlock(&query->lock);
}

static void
recursion_stop(Operator *op)
{
    Recursion *self = (Recursion *)op;

    for (uint32_t i = 0; i < self->narms; i++) {
        executor_close(self->arms[i].executor);
        context_delete(self->arms[i].memory);
    }
    if (op->query->stats != NULL && self->narms > 1 && self->work.generation > 0)
        record_append(self);
}

const OperatorMethods recursion_methods = {
    .operator_bytes = sizeof(Recursion),
    .cursor_bytes = sizeof(Cursor),
    .start = recursion_start,
    .produce = recursion_produce,
    .stop = recursion_stop,
};

static Status
work_table_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    (void)filters, (void)err;
    for (uint32_t i = 0; i < op->plan->ncolumns; i++)
        op->domains[i] = domain_of_types(MAY_BE_ANY);
    op->nmorsels = 1;
    return STATUS_OK;
}

/* After FLOW_DONE it can be called again, and emits again if the rows have changed. */
static Status
work_table_produce(Cursor *cursor, Flow *flow, Error *err)
{
    const WorkTablePlan *plan = (const WorkTablePlan *)cursor->op->plan;
    WorkTableCursor *self = (WorkTableCursor *)cursor;
    const WorkTable *work = cursor->op->scope->work_tables;

    (void)err;
    while (work->recursion != plan->recursion)
        work = work->outer;
    if (self->generation == work->generation) {
        *flow = FLOW_DONE;
        return STATUS_OK;
    }
    self->generation = work->generation;
    cursor->output.nrows = work->rows->nrows;
    for (uint32_t i = 0; i < cursor->output.ncolumns; i++)
        cursor->output.columns[i] = work->rows->columns[plan->outputs[i]];
    return STATUS_OK;
}

const OperatorMethods work_table_methods = {
    .operator_bytes = sizeof(Operator),
    .cursor_bytes = sizeof(WorkTableCursor),
    .start = work_table_start,
    .produce = work_table_produce,
};
