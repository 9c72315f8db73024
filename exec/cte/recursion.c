/*
 * Recursive CTEs, and the work table through which the recursive step reads.
 *
 * Rows leave the queue, are emitted, and only then go through the step, so a LIMIT above ends an
 * endless recursion. SQLite takes one row at a time; we take a vector where that gives the same.
 *
 * Each SELECT of the step is an arm. When the work table streams all the way up an arm, its
 * operators stay open from one step to the next: a join's table is built once, and counting to a
 * million costs no planning. That holds too if the join's rows do not fit, since it then pages
 * them (exec/join/table/paged_table.h). Any other arm is started each time.
 *
 * The queue (frontier.h) and, under UNION, the set of rows met (growing_set.h) both spill.
 */
#include "exec/cte/frontier.h"
#include "exec/expr/evaluator.h"
#include "exec/paged/growing_set.h"
#include "exec/pipeline.h"
#include "storage/util/byte_buffer.h"
#include "storage/value/packed_values.h"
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
    PagedStore *store;
    Frontier queue;
    GrowingSet met;
    EvaluatorList distinct, order;
    uint64_t *hashes;
    Value *values;     /* of the row that is being queued */
    ByteBuffer packed; /* the same as a QueuedRow */

    Batch current; /* the rows last emitted, which lie in `taken` */
    MemoryContext *taken;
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
begin_queued_row(Recursion *self, size_t values_bytes, bool is_batch, QueuedRow **row)
{
    size_t size_bytes = sizeof(QueuedRow) + values_bytes;

    self->packed.length = 0;
    TRY_ALLOC(*row, buffer_extend(&self->packed, size_bytes));
    **row = (QueuedRow){.size_bytes = size_bytes, .is_batch = is_batch};
    return STATUS_OK;
}

static void
read_row(const Vector *columns, uint32_t ncolumns, uint32_t row, Value *values)
{
    for (uint32_t i = 0; i < ncolumns; i++)
        values[i] = vector_value(&columns[i], row);
}

static Status
enqueue_rows(Recursion *self, const Batch *batch, Error *err)
{
    const EvaluatorList *distinct = &self->distinct, *order = &self->order;
    uint32_t nvalues = order->count + batch->ncolumns;

    TRY(evaluator_list_run(&self->distinct, batch, err));
    TRY(evaluator_list_run(&self->order, batch, err));
    if (distinct->count > 0)
        hash_vectors(distinct->results, distinct->count, batch->nrows, self->op.query->hash_seed,
                     self->hashes);
    for (uint32_t row = 0; row < batch->nrows; row++) {
        QueuedRow *queued;
        bool is_new = true;

        read_row(distinct->results, distinct->count, row, self->values);
        if (distinct->count > 0)
            TRY(growing_set_add(&self->met, self->values, self->hashes[row], &is_new, err));
        if (!is_new)
            continue;
        read_row(order->results, order->count, row, self->values);
        read_row(batch->columns, batch->ncolumns, row, self->values + order->count);
        TRY(begin_queued_row(self, packed_values_bytes(self->values, nvalues), false, &queued));
        packed_values_write(queued->values, self->values, nvalues);
        TRY(frontier_push(&self->queue, queued, err));
    }
    return STATUS_OK;
}

static Status
enqueue(void *sink, uint32_t worker, const Batch *batch, Error *err)
{
    Recursion *self = sink;
    QueuedRow *queued;

    (void)worker;
    self->nstep_rows += self->work.generation > 0 ? batch->nrows : 0;
    /* A batch that is an eighth full stays whole. The rows of shorter ones get together again. */
    if (self->queues_batches && 8 * batch->nrows >= self->op.query->settings.vector_size) {
        TRY(begin_queued_row(self, batch_packed_size(batch), true, &queued));
        batch_pack(batch, queued->values);
        TRY(frontier_push(&self->queue, queued, err));
    } else {
        TRY(enqueue_rows(self, batch, err));
    }
    return paged_store_check(self->store, err);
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
        !self->takes_one_row && plan->distinct == NULL && plan_streams_work_table(step);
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
    self->packed.memory = op->memory;
    self->current.ncolumns = ncolumns;
    TRY_NEW_ARRAY(self->current.columns, ncolumns, op->memory);
    TRY_ALLOC(self->taken, context_create(op->memory, CONTEXT_BUMP, "work table"));
    TRY_NEW_DIRTY(self->values, plan->norder + ncolumns, op->memory);
    TRY_NEW_DIRTY(self->hashes, capacity, op->memory);
    TRY(vector_buffers_create(&self->buffers, ncolumns, capacity, op->memory));
    TRY(create_arms(self));
    TRY_NEW_DIRTY(order, plan->norder, op->memory);
    for (uint32_t i = 0; i < plan->norder; i++)
        order[i] = plan->order[i].expr;
    TRY(open_keys(op, order, plan->norder, &self->order, err));
    TRY(open_keys(op, plan->distinct, plan->distinct != NULL ? ncolumns : 0, &self->distinct, err));
    TRY(operator_start_input(op, 0, NULL, &seed, err));
    allowance_claim(&op->allowance, op->query);
    TRY(paged_store_create(op->query, &op->allowance, 1, op->memory, &self->store));
    TRY(frontier_init(&self->queue, plan->order, plan->norder, self->store, op->memory));
    if (plan->distinct != NULL)
        TRY(growing_set_init(&self->met, op, ncolumns, self->store));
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
        arm->stays_open = plan_streams_work_table(arm->plan) && !operator_may_have_rounds(top);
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

static Status
take_batch(Recursion *self, Error *err)
{
    QueuedRow *batch;

    TRY(frontier_pop(&self->queue, self->taken, &batch, err));
    batch_unpack(batch->values, &self->current);
    self->current.morsel = 0;
    return STATUS_OK;
}

static Status
take_rows(Recursion *self, Error *err)
{
    Batch *current = &self->current;
    uint32_t capacity = rows_to_take(self);
    size_t size_bytes = 0;

    do {
        const char *values;
        QueuedRow *row;

        TRY(frontier_pop(&self->queue, self->taken, &row, err));
        if (row == NULL)
            break;
        values = row->values;
        for (uint32_t i = 0; i < self->order.count; i++)
            (void)packed_value_read(&values);
        for (uint32_t i = 0; i < current->ncolumns; i++)
            self->buffers[i].values[current->nrows] = packed_value_read(&values);
        size_bytes += row->size_bytes;
    } while (++current->nrows < capacity && size_bytes < self->op.query->batch_bytes &&
             !frontier_batch_is_next(&self->queue));
    for (uint32_t i = 0; i < current->ncolumns; i++)
        current->columns[i] =
            vector_from_values(self->buffers[i].values, current->nrows, &self->buffers[i]);
    return STATUS_OK;
}

static Status
recursion_produce(Cursor *cursor, Flow *flow, Error *err)
{
    Recursion *self = (Recursion *)cursor->op;
    Batch *current = &self->current;

    self->work.generation += current->nrows > 0;
    for (uint32_t i = 0; i < self->narms && current->nrows > 0; i++)
        TRY(run_arm(self, &self->arms[i], err));
    context_reset(self->taken);
    current->nrows = 0;
    if (self->queues_batches && frontier_batch_is_next(&self->queue))
        TRY(take_batch(self, err));
    else
        TRY(take_rows(self, err));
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
    paged_store_report(self->store, &op->report);
    growing_set_report(&self->met);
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
