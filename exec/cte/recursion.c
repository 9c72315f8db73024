/*
 * Recursive CTEs, and the work table through which the recursive step reads.
 *
 * Rows leave the queue a vector at a time (singly under ORDER BY), are emitted, and only then go
 * through the step, so a LIMIT above ends an endless recursion. When the work table streams all the
 * way up the step, its operators stay open from one vector to the next: a join's table is built
 * once, and counting to a million costs no planning. Otherwise the step is started each time.
 */
#include "exec/cte/frontier.h"
#include "exec/expr/evaluator.h"
#include "exec/pipeline.h"
#include "storage/vector/hash.h"

typedef struct WorkTable {
    const struct WorkTable *outer;
    uint32_t recursion;
    const Batch *rows;
    uint64_t generation; /* from 1; rises whenever `rows` changes */
} WorkTable;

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
    VectorBuffer *buffers;

    MemoryContext *step_memory;
    Lane *open_step;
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

    (void)worker;
    TRY(evaluator_list_run(&self->distinct, batch, err));
    TRY(evaluator_list_run(&self->order, batch, err));
    hash_vectors(distinct.columns, distinct.ncolumns, batch->nrows, self->op.query->hash_seed,
                 self->hashes);
    for (uint32_t row = 0; row < batch->nrows; row++) {
        bool is_new = true;
        QueuedRow *queued;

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

static Status
recursion_start(Operator *op, const KeyFilter *filters, Error *err)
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
    TRY_ALLOC(self->step_memory, context_create(op->memory, CONTEXT_BUMP, "recursive step"));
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

static bool
work_table_streams(const Operator *step)
{
    const Operator *source = step;

    while (source->input != NULL)
        source = source->input;
    return source->plan->kind == PLAN_WORK_TABLE && !operator_may_have_rounds(step);
}

static Status
run_step(Recursion *self, Error *err)
{
    const Batch *batch;
    Operator *step;

    self->work.generation++;
    if (self->open_step == NULL) {
        context_reset(self->step_memory);
        TRY(operator_start(&self->step_scope, self->op.plan->inputs[1], self->step_memory, &step,
                           err));
        if (!work_table_streams(step))
            return pipeline_run(step, 1, enqueue, self, err);
        TRY(lane_open(step, 0, &self->open_step, err));
    }
    for (;;) {
        TRY(lane_next(self->open_step, &batch, err));
        if (batch == NULL)
            return STATUS_OK;
        if (batch->nrows > 0)
            TRY(enqueue(self, 0, batch, err));
    }
}

static Status
recursion_produce(Cursor *cursor, Flow *flow, Error *err)
{
    Recursion *self = (Recursion *)cursor->op;
    Batch *current = &self->current;
    uint32_t capacity = self->queue.nkeys > 0 ? 1 : self->op.query->settings.vector_size;

    if (current->nrows > 0)
        TRY(run_step(self, err));
    for (uint32_t i = 0; i < current->nrows; i++)
        context_free(self->op.memory, self->taken[i], self->taken[i]->size_bytes);
    current->nrows = 0;
    while (current->nrows < capacity &&
           (self->taken[current->nrows] = frontier_pop(&self->queue)) != NULL)
        current->nrows++;
    for (uint32_t column = 0; column < current->ncolumns; column++) {
        VectorBuffer *buffer = &self->buffers[column];

        for (uint32_t i = 0; i < current->nrows; i++)
            buffer->values[i] = self->taken[i]->values[column];
        current->columns[column] = vector_from_values(buffer->values, current->nrows, buffer);
    }
    cursor->output = *current;
    *flow = current->nrows > 0 ? FLOW_HAVE_MORE : FLOW_DONE;
    return STATUS_OK;
}

static void
recursion_stop(Operator *op)
{
    Recursion *self = (Recursion *)op;

    lane_close(self->open_step);
    context_delete(self->step_memory);
}

const OperatorMethods recursion_methods = {
    sizeof(Recursion),      sizeof(Cursor), .start = recursion_start, .produce = recursion_produce,
    .stop = recursion_stop,
};

static Status
work_table_start(Operator *op, const KeyFilter *filters, Error *err)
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
    sizeof(Operator),
    sizeof(WorkTableCursor),
    .start = work_table_start,
    .produce = work_table_produce,
};
