/*
 * The scan of a source. The source makes the batches, on as many threads as it has morsels for, and
 * this operator does what is the same for all sources: it evaluates the arguments, applies the
 * filter and the run-time filters, drops the columns that only the filter named, and tells
 * progress.
 */
#include "exec/expr/evaluator.h"
#include "exec/source/calls.h"

typedef struct SourceScanOperator {
    SourceOperator base;
    SourceScan *scan;
} SourceScanOperator;

typedef struct SourceScanCursor {
    Cursor cursor;
    SourceCursor *source;
    SourceOutput output;
    Batch read; /* the columns of `output` that the plan reads, in the plan's order */

    /* These exist only if there is something to filter by. */
    Evaluator *filter;
    uint32_t *selection, *passing;
    VectorBuffer keys, *buffers;
    uint64_t nremoved, nruntime_removed;
} SourceScanCursor;

/* The filter is prepared before the source starts, since its ranges are hints for that. */
static Status
prepare_filter(SourceOperator *self, Error *err)
{
    Operator *op = &self->op;
    const SourcePlan *plan = source_plan(op);
    Domain *domains;

    TRY_NEW_DIRTY(domains, plan->nread, op->memory);
    for (uint32_t i = 0; i < plan->nread; i++)
        domains[i] = self->blank.domains[plan->read[i]];
    TRY(expr_prepare(op->scope, plan->filter, domains, op->memory, &self->filter, err));
    return conditions_add_filter(&self->conditions, self->filter,
                                 query_takes_path(op->query, FAST_ENCODED_FILTERS), op->memory);
}

static Status
source_scan_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    SourceScanOperator *self = (SourceScanOperator *)op;
    const SourcePlan *plan = source_plan(op);
    Value *args;

    TRY(source_operator_init(&self->base));
    self->base.runtime_filters = filters;
    if (plan->filter != NULL)
        TRY(prepare_filter(&self->base, err));
    TRY_NEW_DIRTY(args, plan->nargs, op->memory);
    for (uint32_t i = 0; i < plan->nargs; i++)
        TRY(expr_evaluate_once(op->scope, plan->args[i], op->memory, &args[i], err));
    TRY(source_start(&self->base, args, op->memory, &self->scan, err));
    for (uint32_t i = 0; i < op->plan->ncolumns; i++)
        op->domains[i] = self->scan->domains[plan->read[i]];
    op->max_rows = self->scan->max_rows;
    op->nmorsels = self->scan->nmorsels;
    return STATUS_OK;
}

static Status
source_scan_open(Cursor *cursor, Error *err)
{
    SourceScanCursor *self = (SourceScanCursor *)cursor;
    const Operator *op = cursor->op;
    const SourceScanOperator *shared = (const SourceScanOperator *)op;
    uint32_t max_rows = operator_batch_rows(op);

    TRY(source_output_init(&self->output, op, max_rows, cursor->memory));
    TRY(source_open(shared->scan, &self->output, cursor->memory, &self->source, err));
    self->read.ncolumns = source_plan(op)->nread;
    TRY_NEW_ARRAY(self->read.columns, self->read.ncolumns, cursor->memory);
    if (shared->base.filter == NULL && shared->base.runtime_filters == NULL)
        return STATUS_OK;
    if (shared->base.filter != NULL)
        TRY(evaluator_open(op->scope, shared->base.filter, cursor->memory, &self->filter));
    TRY_NEW_DIRTY(self->selection, op->query->settings.vector_size, cursor->memory);
    TRY_NEW_DIRTY(self->passing, max_rows, cursor->memory);
    TRY(vector_buffer_init(&self->keys, max_rows, cursor->memory));
    return vector_buffers_create(&self->buffers, op->plan->ncolumns, max_rows, cursor->memory);
}

/* List the rows of `read` that pass the filter and then each run-time filter. */
static Status
select_rows(SourceScanCursor *self, uint32_t *nselected, Error *err)
{
    const RuntimeFilter *filter = ((const SourceOperator *)self->cursor.op)->runtime_filters;
    uint32_t *selection = self->selection, count = self->read.nrows;

    if (self->filter != NULL) {
        TRY(evaluator_select(self->filter, &self->read, selection, &count, err));
        self->nremoved += self->read.nrows - count;
    } else {
        for (uint32_t i = 0; i < count; i++)
            selection[i] = i;
    }
    for (; filter != NULL && count > 0; filter = filter->next) {
        Vector keys = self->read.columns[filter->column];
        uint32_t npassing;

        if (count < self->read.nrows)
            keys = vector_take(&keys, selection, count, &self->keys);
        npassing = runtime_filter_select(filter, &keys, count, self->passing);
        if (npassing == count)
            continue;
        for (uint32_t i = 0; i < npassing; i++)
            selection[i] = selection[self->passing[i]];
        self->nruntime_removed += count - npassing;
        count = npassing;
    }
    *nselected = count;
    return STATUS_OK;
}

static Status
source_scan_produce(Cursor *cursor, Flow *flow, Error *err)
{
    SourceScanCursor *self = (SourceScanCursor *)cursor;
    const SourcePlan *plan = source_plan(cursor->op);
    const Batch *made = &self->output.batch;
    Batch *read = &self->read, *output = &cursor->output;

    TRY(source_next(self->source, &self->output, err));
    if (self->source->progress > 0)
        query_note_progress(cursor->op->query, self->source->progress);
    *flow = made->nrows == 0 && self->source->is_done ? FLOW_DONE : FLOW_HAVE_MORE;
    output->morsel = made->morsel;
    if (made->nrows == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < plan->nread; i++)
        read->columns[i] = made->columns[plan->read[i]];
    read->nrows = output->nrows = made->nrows;
    if (self->selection != NULL)
        TRY(select_rows(self, &output->nrows, err));
    for (uint32_t i = 0; i < output->ncolumns; i++) {
        output->columns[i] = read->columns[i];
        if (output->nrows < read->nrows)
            output->columns[i] =
                vector_take(&read->columns[i], self->selection, output->nrows, &self->buffers[i]);
    }
    return STATUS_OK;
}

static void
source_scan_close(Cursor *cursor)
{
    const SourceScanCursor *self = (const SourceScanCursor *)cursor;

    cursor->op->report.nrows_removed += self->nremoved;
    cursor->op->report.scan.nrows_runtime_filtered += self->nruntime_removed;
}

static Status
source_scan_next_round(Operator *op, bool *has_round, Error *err)
{
    *has_round = false;
    return source_finish(((SourceScanOperator *)op)->scan, err);
}

const OperatorMethods source_scan_methods = {
    .operator_bytes = sizeof(SourceScanOperator),
    .cursor_bytes = sizeof(SourceScanCursor),
    .start = source_scan_start,
    .open = source_scan_open,
    .produce = source_scan_produce,
    .close = source_scan_close,
    .next_round = source_scan_next_round,
};
