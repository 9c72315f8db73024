/* VALUES: rows of expressions, all evaluated at the start, which gives exact domains. */
#include "exec/expr/evaluator.h"
#include "exec/operator.h"

typedef struct Values {
    Operator op;
    Value *cells; /* column by column */
} Values;

typedef struct ValuesCursor {
    Cursor cursor;
    VectorBuffer *buffers;
    uint32_t next_row;
} ValuesCursor;

static Status
values_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    const ValuesPlan *plan = (const ValuesPlan *)op->plan;
    const Expr **expr = plan->cells;
    Values *values = (Values *)op;
    uint32_t ncolumns = op->plan->ncolumns;

    (void)filters;
    TRY_NEW_DIRTY(values->cells, (size_t)plan->nrows * ncolumns, op->memory);
    for (uint32_t row = 0; row < plan->nrows; row++) {
        for (uint32_t column = 0; column < ncolumns; column++, expr++) {
            Value *cell = &values->cells[(size_t)column * plan->nrows + row];

            TRY(expr_evaluate_once(op->scope, *expr, op->memory, cell, err));
            op->domains[column] = domain_union(op->domains[column], domain_of_value(*cell));
        }
    }
    op->max_rows = plan->nrows;
    op->nmorsels = 1;
    return STATUS_OK;
}

static Status
values_open(Cursor *cursor, Error *err)
{
    const Operator *op = cursor->op;

    (void)err;
    return vector_buffers_create(&((ValuesCursor *)cursor)->buffers, op->plan->ncolumns,
                                 operator_batch_rows(op), cursor->memory);
}

static Status
values_produce(Cursor *cursor, Flow *flow, Error *err)
{
    ValuesCursor *self = (ValuesCursor *)cursor;
    const Values *values = (const Values *)cursor->op;
    uint64_t total = values->op.max_rows;
    uint32_t nrows = (uint32_t)MIN(total - self->next_row, operator_batch_rows(cursor->op));

    (void)err;
    for (uint32_t i = 0; i < cursor->output.ncolumns; i++)
        cursor->output.columns[i] = vector_from_values(&values->cells[i * total + self->next_row],
                                                       nrows, &self->buffers[i]);
    self->next_row += nrows;
    cursor->output.nrows = nrows;
    *flow = nrows > 0 ? FLOW_HAVE_MORE : FLOW_DONE;
    return STATUS_OK;
}

const OperatorMethods values_methods = {
    sizeof(Values),      sizeof(ValuesCursor),      .start = values_start,
    .open = values_open, .produce = values_produce,
};
