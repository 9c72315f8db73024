/* Filter: the rows for which a predicate is true. A scan filters for itself. */
#include "exec/expr/evaluator.h"
#include "exec/operator.h"

typedef struct Filter {
    Operator op;
    const Expr *predicate;
} Filter;

typedef struct FilterCursor {
    Cursor cursor;
    Evaluator *predicate;
    uint32_t *selection;
    VectorBuffer *buffers;
    uint64_t nremoved;
} FilterCursor;

static Status
filter_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    const FilterPlan *plan = (const FilterPlan *)op->plan;

    TRY(operator_start_input(op, 0, filters, &op->input, err));
    operator_describe_like(op, op->input);
    return expr_prepare(op->scope, plan->predicate, op->input->domains, op->memory,
                        &((Filter *)op)->predicate, err);
}

static Status
filter_open(Cursor *cursor, Error *err)
{
    FilterCursor *self = (FilterCursor *)cursor;
    const Operator *op = cursor->op;

    (void)err;
    TRY(evaluator_open(op->scope, ((const Filter *)op)->predicate, cursor->memory,
                       &self->predicate));
    TRY_NEW_DIRTY(self->selection, op->query->settings.vector_size, cursor->memory);
    return vector_buffers_create(&self->buffers, op->plan->ncolumns, operator_batch_rows(op),
                                 cursor->memory);
}

static Status
filter_transform(Cursor *cursor, const Batch *input, Flow *flow, Error *err)
{
    FilterCursor *self = (FilterCursor *)cursor;
    Batch *output = &cursor->output;

    TRY(evaluator_select(self->predicate, input, self->selection, &output->nrows, err));
    for (uint32_t i = 0; i < output->ncolumns; i++) {
        output->columns[i] = output->nrows == input->nrows
                                 ? input->columns[i]
                                 : vector_take(&input->columns[i], self->selection, output->nrows,
                                               &self->buffers[i]);
    }
    self->nremoved += input->nrows - output->nrows;
    *flow = FLOW_NEED_INPUT;
    return STATUS_OK;
}

static void
filter_close(Cursor *cursor)
{
    cursor->op->report.nrows_removed += ((FilterCursor *)cursor)->nremoved;
}

const OperatorMethods filter_methods = {
    sizeof(Filter),      sizeof(FilterCursor),          .start = filter_start,
    .open = filter_open, .transform = filter_transform, .close = filter_close,
};
