/*
 * The fast path streamed_row_number: a window whose calls are all row_number() OVER ().
 *
 * It serves that one shape, and is kept for more than its speed. The Window operator reads all its
 * input before it emits a row, whereas this needs no row but the present one. So a LIMIT above it
 * ends the query even if the source is endless, as a recursive CTE can be, just as in SQLite.
 *
 * Counting is serial, so like Limit this is the source of one morsel, and reads a stream.
 */
#include "exec/pipeline.h"

typedef struct Numbering {
    SerialOperator serial;
    int64_t *numbers;
    int64_t last_number;
} Numbering;

static Status
numbering_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    Numbering *self = (Numbering *)op;
    const Operator *input;

    (void)filters;
    TRY(serial_start(&self->serial, err));
    input = self->serial.input;
    op->max_rows = input->max_rows;
    op->nmorsels = 1;
    for (uint32_t i = 0; i < op->plan->ncolumns; i++)
        op->domains[i] = i < input->plan->ncolumns
                             ? input->domains[i]
                             : domain_of_integers(1, (int64_t)MIN(MAX(op->max_rows, 1), INT64_MAX));
    TRY_NEW_DIRTY(self->numbers, operator_batch_rows(op), op->memory);
    return STATUS_OK;
}

static Status
numbering_produce(Cursor *cursor, Flow *flow, Error *err)
{
    Numbering *self = (Numbering *)cursor->op;
    uint64_t max_rank = ((const WindowPlan *)cursor->op->plan)->max_rank;
    int64_t *numbers = self->numbers, last = self->last_number;
    Batch *output = &cursor->output;
    const Batch *batch = NULL;

    if (max_rank == 0 || (uint64_t)last < max_rank)
        TRY(stream_next(self->serial.stream, &batch, err));
    if (batch == NULL) {
        *flow = FLOW_DONE;
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < batch->nrows; i++)
        numbers[i] = last + i + 1;
    for (uint32_t i = 0; i < output->ncolumns; i++)
        output->columns[i] =
            i < batch->ncolumns ? batch->columns[i] : (Vector){LAYOUT_INTEGER, .integers = numbers};
    output->nrows = batch->nrows;
    self->last_number += batch->nrows;
    return STATUS_OK;
}

const OperatorMethods numbering_methods = {
    .operator_bytes = sizeof(Numbering),
    .cursor_bytes = sizeof(Cursor),
    .start = numbering_start,
    .produce = numbering_produce,
    .close = serial_close,
    .stop = serial_stop,
};
