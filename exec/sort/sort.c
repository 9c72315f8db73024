/* The Sort operator: a sorter's rows, within OFFSET and LIMIT, as vectors. */
#include "exec/basic/limit.h"
#include "exec/sort/sorter.h"

typedef struct SortOperator {
    Operator base;
    Sorter *sorter; /* NULL under LIMIT 0 */
} SortOperator;

typedef struct SortCursor {
    Cursor base;
    SortReader *reader;
    VectorBuffer *buffers;
} SortCursor;

static Status
sort_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    SortOperator *sort = (SortOperator *)op;
    const SortPlan *plan = (const SortPlan *)op->plan;
    SortRequest request = {.nkeys = plan->nkeys,
                           .keys = plan->keys,
                           .ncolumns = op->plan->ncolumns,
                           .columns = plan->outputs};
    uint64_t nrows;

    (void)filters;
    TRY(limit_evaluate(op, plan->limit, plan->offset, &nrows, &request.start, err));
    if (nrows == 0) {
        op->max_rows = 0;
        op->nmorsels = 1;
        return STATUS_OK;
    }
    request.end = rows_add(request.start, nrows);
    TRY(sorter_start(op, &request, &sort->sorter, err));
    TRY(sorter_run(sort->sorter, err));
    op->max_rows = MIN(op->max_rows, sorter_max_rows(sort->sorter));
    operator_keep_memory(op, sorter_needed_bytes(sort->sorter));
    return STATUS_OK;
}

static Status
sort_open(Cursor *base, Error *err)
{
    SortCursor *cursor = (SortCursor *)base;
    const Operator *op = base->op;
    uint32_t capacity = operator_batch_rows(op);

    (void)err;
    if (capacity == 0)
        return STATUS_OK;
    TRY(vector_buffers_create(&cursor->buffers, op->plan->ncolumns, capacity, base->memory));
    return sort_reader_open(((SortOperator *)base->op)->sorter, capacity, base->memory,
                            &cursor->reader);
}

static Status
sort_produce(Cursor *base, Flow *flow, Error *err)
{
    SortCursor *cursor = (SortCursor *)base;
    const Cell *cells;
    Rows rows;

    *flow = FLOW_DONE;
    if (cursor->reader == NULL)
        return STATUS_OK;
    TRY(sort_reader_next(cursor->reader, &rows, err));
    while (rows.count == 0) {
        if (!sort_reader_claim(cursor->reader, &base->output.morsel))
            return STATUS_OK;
        TRY(sort_reader_next(cursor->reader, &rows, err));
    }
    cells = sorter_layout(((SortOperator *)base->op)->sorter)->cells;
    for (uint32_t i = 0; i < base->op->plan->ncolumns; i++)
        base->output.columns[i] = cell_gather(&cells[i], rows, &cursor->buffers[i]);
    base->output.nrows = rows.count;
    *flow = FLOW_HAVE_MORE;
    return STATUS_OK;
}

static void
sort_stop(Operator *op)
{
    sorter_report(((SortOperator *)op)->sorter);
}

const OperatorMethods sort_methods = {
    .operator_bytes = sizeof(SortOperator),
    .cursor_bytes = sizeof(SortCursor),
    .start = sort_start,
    .open = sort_open,
    .produce = sort_produce,
    .stop = sort_stop,
};
