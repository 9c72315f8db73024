/*
 * The fast path streamed_distinct: a DISTINCT beneath a LIMIT.
 *
 * The Aggregate operator reads all its input before it emits a row. This emits each row as soon as
 * it proves to be new, so the LIMIT ends the query when it has enough, even if the source is
 * endless. The rows are then the first that differ, in the order of the input, just as in SQLite.
 *
 * Which row is the first is a serial question, so like Limit this is the source of one morsel.
 */
#include "exec/expr/evaluator.h"
#include "exec/paged/growing_set.h"
#include "exec/pipeline.h"
#include "storage/vector/hash.h"

typedef struct StreamedDistinct {
    SerialOperator serial;
    EvaluatorList columns; /* the keys, and then the bare columns */
    VectorBuffer *buffers; /* by column */
    GrowingSet met;
    Value *keys;        /* of one row */
    uint64_t *hashes;   /* by row of the batch */
    uint32_t *new_rows; /* of the batch */
} StreamedDistinct;

static Status
open_columns(StreamedDistinct *self, Error *err)
{
    Operator *op = &self->serial.op;
    const AggregatePlan *plan = (const AggregatePlan *)op->plan;
    uint32_t count = op->plan->ncolumns;
    const Expr **exprs;
    ExprList prepared;

    TRY_NEW_DIRTY(exprs, count, op->memory);
    for (uint32_t i = 0; i < count; i++)
        exprs[i] = i < plan->nkeys ? plan->keys[i] : plan->bare[i - plan->nkeys];
    TRY(expr_list_prepare(op->scope, exprs, count, self->serial.input->domains, op->memory,
                          &prepared, err));
    memcpy(op->domains, prepared.domains, count * sizeof *op->domains);
    return evaluator_list_open(op->scope, &prepared, op->memory, &self->columns);
}

static Status
distinct_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    StreamedDistinct *self = (StreamedDistinct *)op;
    uint32_t nkeys = ((const AggregatePlan *)op->plan)->nkeys;
    uint32_t capacity = op->query->settings.vector_size;
    PagedStore *store;

    (void)filters;
    TRY(serial_start(&self->serial, err));
    TRY(open_columns(self, err));
    op->max_rows = self->serial.input->max_rows;
    op->nmorsels = 1;
    TRY_NEW_DIRTY(self->keys, nkeys, op->memory);
    TRY_NEW_DIRTY(self->hashes, capacity, op->memory);
    TRY_NEW_DIRTY(self->new_rows, capacity, op->memory);
    TRY(vector_buffers_create(&self->buffers, op->plan->ncolumns, capacity, op->memory));
    allowance_claim(&op->allowance, op->query);
    TRY(paged_store_create(op->query, &op->allowance, 1, op->memory, &store));
    return growing_set_init(&self->met, op, nkeys, store);
}

static Status
distinct_produce(Cursor *cursor, Flow *flow, Error *err)
{
    StreamedDistinct *self = (StreamedDistinct *)cursor->op;
    const Vector *columns = self->columns.results;
    uint32_t nkeys = self->met.ncolumns, nnew = 0;
    Batch *output = &cursor->output;
    const Batch *batch;

    TRY(stream_next(self->serial.stream, &batch, err));
    if (batch == NULL) {
        *flow = FLOW_DONE;
        return STATUS_OK;
    }
    TRY(evaluator_list_run(&self->columns, batch, err));
    hash_vectors(columns, nkeys, batch->nrows, cursor->op->query->hash_seed, self->hashes);
    for (uint32_t row = 0; row < batch->nrows; row++) {
        bool is_new;

        for (uint32_t i = 0; i < nkeys; i++)
            self->keys[i] = vector_value(&columns[i], row);
        TRY(growing_set_add(&self->met, self->keys, self->hashes[row], &is_new, err));
        if (is_new)
            self->new_rows[nnew++] = row;
    }
    for (uint32_t i = 0; i < output->ncolumns; i++)
        output->columns[i] = vector_take(&columns[i], self->new_rows, nnew, &self->buffers[i]);
    output->nrows = nnew;
    return STATUS_OK;
}

static void
distinct_stop(Operator *op)
{
    const GrowingSet *met = &((StreamedDistinct *)op)->met;

    serial_stop(op);
    paged_store_report(met->store, &op->report);
    growing_set_report(met);
}

const OperatorMethods distinct_methods = {
    .operator_bytes = sizeof(StreamedDistinct),
    .cursor_bytes = sizeof(Cursor),
    .start = distinct_start,
    .produce = distinct_produce,
    .close = serial_close,
    .stop = distinct_stop,
};
