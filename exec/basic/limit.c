/*
 * LIMIT and OFFSET. Counting rows is serial, so this is the source of a pipeline of one morsel, and
 * reads its input as a stream. It stops the input as soon as it has enough.
 */
#include "exec/basic/limit.h"

#include "exec/expr/evaluator.h"
#include "exec/pipeline.h"

typedef struct Limit {
    SerialOperator serial;
    uint64_t nwanted, nskipped; /* still to emit, and still to skip */
} Limit;

static Status
evaluate_count(Operator *op, const Expr *expr, uint64_t if_negative, uint64_t *count, Error *err)
{
    NumberText room;
    Value value;

    *count = if_negative;
    if (expr == NULL)
        return STATUS_OK;
    TRY(expr_evaluate_once(op->scope, expr, op->memory, &value, err));
    value = value_apply_affinity(value, AFFINITY_INTEGER, &room);
    if (value.type != TYPE_INTEGER)
        return FAIL(err, STATUS_MISMATCH, "datatype mismatch: LIMIT and OFFSET take an integer");
    if (value.integer >= 0)
        *count = (uint64_t)value.integer;
    return STATUS_OK;
}

Status
limit_evaluate(Operator *op, const Expr *limit, const Expr *offset, uint64_t *nrows,
               uint64_t *nskipped, Error *err)
{
    TRY(evaluate_count(op, limit, UINT64_MAX, nrows, err));
    return evaluate_count(op, offset, 0, nskipped, err);
}

static Status
limit_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    const LimitPlan *plan = (const LimitPlan *)op->plan;
    Limit *limit = (Limit *)op;

    (void)filters;
    TRY(limit_evaluate(op, plan->limit, plan->offset, &limit->nwanted, &limit->nskipped, err));
    op->max_rows = 0;
    if (limit->nwanted == 0)
        return STATUS_OK;
    TRY(serial_start(&limit->serial, err));
    operator_describe_like(op, limit->serial.input);
    op->max_rows = MIN(op->max_rows, limit->nwanted);
    op->nmorsels = 1;
    return STATUS_OK;
}

static Status
limit_produce(Cursor *cursor, Flow *flow, Error *err)
{
    Limit *limit = (Limit *)cursor->op;
    Batch *output = &cursor->output;
    const Batch *batch = NULL;
    uint32_t first;

    if (limit->nwanted > 0 && limit->serial.stream != NULL)
        TRY(stream_next(limit->serial.stream, &batch, err));
    if (batch == NULL) {
        serial_stop(cursor->op);
        *flow = FLOW_DONE;
        return STATUS_OK;
    }
    first = (uint32_t)MIN(limit->nskipped, batch->nrows);
    output->nrows = (uint32_t)MIN(limit->nwanted, batch->nrows - first);
    for (uint32_t i = 0; i < output->ncolumns; i++)
        output->columns[i] = vector_slice(&batch->columns[i], first);
    limit->nskipped -= first;
    limit->nwanted -= output->nrows;
    return STATUS_OK;
}

const OperatorMethods limit_methods = {
    sizeof(Limit),         sizeof(Cursor),      .start = limit_start, .produce = limit_produce,
    .close = serial_close, .stop = serial_stop,
};
