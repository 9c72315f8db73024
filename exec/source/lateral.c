/*
 * A lateral join: a source whose arguments come from the rows of the input, scanned once for each.
 *
 * Most such scans give few rows, so those of many are collected into one batch of candidates, on
 * which ON is tested. For a LEFT JOIN each scan is followed by a candidate of NULLs, which is kept
 * only if none before it was. With n = 1, 3 in
 *
 *     FROM t LEFT JOIN generate_series(1, t.n) ON value > 1
 *
 *     candidates    (1, 1)   (1, NULL)   (3, 1)   (3, 2)   (3, 3)   (3, NULL)
 *     kept                   (1, NULL)            (3, 2)   (3, 3)
 *
 * Each thread runs the scans of its own rows, so the output is in the order of a serial run.
 */
#include "exec/expr/evaluator.h"
#include "exec/source/calls.h"

typedef struct Lateral {
    SourceOperator base;
    ExprList args;
} Lateral;

typedef struct LateralCursor {
    Cursor cursor;
    EvaluatorList args;
    Evaluator *filter;

    /* The scan for one row of the input. `source` is NULL between two of them. */
    uint32_t input_row;
    MemoryContext *scan_memory;
    SourceCursor *source;
    SourceOutput made;
    uint32_t nused; /* of the rows in `made` */
    bool has_match;

    /* The input's columns, then those that are read. */
    Batch candidates;
    VectorBuffer *candidate_buffers;
    MemoryContext *strings;
    uint32_t *input_rows;
    bool *is_padding;

    uint32_t *passing, *kept;
    VectorBuffer *buffers;
    uint64_t nremoved;
} LateralCursor;

static Status
lateral_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    Lateral *self = (Lateral *)op;
    const SourcePlan *plan = source_plan(op);
    uint32_t ninput = op->plan->inputs[0]->ncolumns;
    const RuntimeFilter *forwarded = NULL;
    Domain *domains;

    for (; filters != NULL; filters = filters->next)
        if (plan->outputs[filters->column] < ninput)
            TRY(runtime_filter_forward(filters, plan->outputs[filters->column], &forwarded,
                                       op->memory));
    TRY(operator_start_input(op, 0, forwarded, &op->input, err));
    TRY(source_operator_init(&self->base));
    TRY_NEW_DIRTY(domains, ninput + plan->nread, op->memory);
    for (uint32_t i = 0; i < ninput; i++)
        domains[i] = op->input->domains[i];
    for (uint32_t i = 0; i < plan->nread; i++) {
        domains[ninput + i] = self->base.blank.domains[plan->read[i]];
        domains[ninput + i].types |= plan->keeps_unmatched ? MAY_BE_NULL : 0;
    }
    for (uint32_t i = 0; i < op->plan->ncolumns; i++)
        op->domains[i] = domains[plan->outputs[i]];
    if (plan->filter != NULL)
        TRY(expr_prepare(op->scope, plan->filter, domains, op->memory, &self->base.filter, err));
    return expr_list_prepare(op->scope, plan->args, plan->nargs, domains, op->memory, &self->args,
                             err);
}

static Status
lateral_open(Cursor *cursor, Error *err)
{
    LateralCursor *self = (LateralCursor *)cursor;
    const Operator *op = cursor->op;
    const Lateral *shared = (const Lateral *)op;
    MemoryContext *memory = cursor->memory;
    uint32_t max_rows = op->query->settings.vector_size;
    uint32_t ncolumns = op->plan->inputs[0]->ncolumns + source_plan(op)->nread;

    (void)err;
    TRY(evaluator_list_open(op->scope, &shared->args, memory, &self->args));
    if (shared->base.filter != NULL)
        TRY(evaluator_open(op->scope, shared->base.filter, memory, &self->filter));
    TRY_ALLOC(self->scan_memory, context_create(memory, CONTEXT_BUMP, "lateral scan"));
    TRY_ALLOC(self->strings, context_create(memory, CONTEXT_BUMP, "lateral strings"));
    TRY(source_output_init(&self->made, op, max_rows, memory));
    self->candidates.ncolumns = ncolumns;
    TRY_NEW_ARRAY(self->candidates.columns, ncolumns, memory);
    TRY(vector_buffers_create(&self->candidate_buffers, ncolumns, max_rows, memory));
    TRY_NEW_DIRTY(self->input_rows, max_rows, memory);
    TRY_NEW_DIRTY(self->is_padding, max_rows, memory);
    TRY_NEW_DIRTY(self->passing, max_rows, memory);
    TRY_NEW_DIRTY(self->kept, max_rows, memory);
    return vector_buffers_create(&self->buffers, op->plan->ncolumns, max_rows, memory);
}

static Status
begin_scan(LateralCursor *self, Error *err)
{
    SourceScan *scan;
    Value *args;

    context_reset(self->scan_memory);
    TRY_NEW_DIRTY(args, self->args.count, self->scan_memory);
    for (uint32_t i = 0; i < self->args.count; i++)
        args[i] = vector_value(&self->args.results[i], self->input_row);
    TRY(source_start((const SourceOperator *)self->cursor.op, args, self->scan_memory, &scan, err));
    return source_open(scan, &self->made, self->scan_memory, &self->source, err);
}

/* Add the next `count` rows of `made`, whose strings the source may soon overwrite; or padding. */
static Status
add_candidates(LateralCursor *self, uint32_t count, bool is_padding)
{
    const SourcePlan *plan = source_plan(self->cursor.op);
    VectorBuffer *buffers = self->candidate_buffers + plan->plan.inputs[0]->ncolumns;
    uint32_t first = self->candidates.nrows;

    for (uint32_t column = 0; column < plan->nread; column++) {
        const Vector *vector = &self->made.batch.columns[plan->read[column]];
        Value *values = buffers[column].values + first;

        for (uint32_t i = 0; i < count; i++) {
            values[i] = is_padding ? value_null() : vector_value(vector, self->nused + i);
            if (value_has_bytes(values[i]))
                TRY(value_keep(&values[i], self->strings));
        }
    }
    for (uint32_t i = first; i < first + count; i++) {
        self->input_rows[i] = self->input_row;
        self->is_padding[i] = is_padding;
    }
    self->candidates.nrows += count;
    return STATUS_OK;
}

/* Take one step of the scan for the input's current row, which adds at most `room` candidates. */
static Status
advance_scan(LateralCursor *self, uint32_t room, Error *err)
{
    uint32_t count = MIN(self->made.batch.nrows - self->nused, room);

    if (self->source == NULL)
        return begin_scan(self, err);
    if (count > 0) {
        TRY(add_candidates(self, count, false));
        self->nused += count;
        return STATUS_OK;
    }
    if (!self->source->is_done) {
        /* A source that keeps giving empty batches would not return to the driver. */
        if (self->made.batch.nrows == 0)
            TRY(query_check(self->cursor.op->query, err));
        self->nused = 0;
        return source_next(self->source, &self->made, err);
    }
    TRY(source_finish(self->source->scan, err));
    if (source_plan(self->cursor.op)->keeps_unmatched)
        TRY(add_candidates(self, 1, true));
    self->source = NULL;
    self->input_row++;
    return STATUS_OK;
}

static Status
collect_candidates(LateralCursor *self, const Batch *input, Error *err)
{
    const Query *query = self->cursor.op->query;
    Batch *candidates = &self->candidates;

    context_reset(self->strings);
    candidates->nrows = 0;
    while (self->input_row < input->nrows && candidates->nrows < query->settings.vector_size) {
        TRY(advance_scan(self, query->settings.vector_size - candidates->nrows, err));
        if (candidates->nrows > 0 && context_bytes(self->strings) > query->batch_bytes)
            break;
    }
    for (uint32_t i = 0; i < candidates->ncolumns; i++) {
        VectorBuffer *buffer = &self->candidate_buffers[i];

        if (i < input->ncolumns)
            candidates->columns[i] =
                vector_take(&input->columns[i], self->input_rows, candidates->nrows, buffer);
        else
            candidates->columns[i] = vector_from_values(buffer->values, candidates->nrows, buffer);
    }
    return STATUS_OK;
}

/* List the candidates that meet ON, and the padding of each row for which none did. */
static Status
choose_candidates(LateralCursor *self, uint32_t *nkept, Error *err)
{
    uint32_t npassing = 0, next_passing = 0;

    if (self->filter != NULL)
        TRY(evaluator_select(self->filter, &self->candidates, self->passing, &npassing, err));
    *nkept = 0;
    for (uint32_t i = 0; i < self->candidates.nrows; i++) {
        bool passes = next_passing < npassing && self->passing[next_passing] == i;

        next_passing += passes;
        if (self->is_padding[i]) {
            if (!self->has_match)
                self->kept[(*nkept)++] = i;
            self->has_match = false;
        } else if (passes || self->filter == NULL) {
            self->kept[(*nkept)++] = i;
            self->has_match = true;
        } else {
            self->nremoved++;
        }
    }
    return STATUS_OK;
}

static Status
lateral_transform(Cursor *cursor, const Batch *input, Flow *flow, Error *err)
{
    LateralCursor *self = (LateralCursor *)cursor;
    const uint32_t *outputs = source_plan(cursor->op)->outputs;
    Batch *output = &cursor->output;

    if (!cursor->resuming) {
        TRY(evaluator_list_run_or_refuse(&self->args, input, err));
        self->input_row = 0;
    }
    TRY(collect_candidates(self, input, err));
    *flow = self->input_row < input->nrows ? FLOW_HAVE_MORE : FLOW_NEED_INPUT;
    if (self->candidates.nrows == 0)
        return STATUS_OK;
    TRY(choose_candidates(self, &output->nrows, err));
    for (uint32_t i = 0; i < output->ncolumns; i++) {
        const Vector *column = &self->candidates.columns[outputs[i]];

        output->columns[i] = *column;
        if (output->nrows < self->candidates.nrows)
            output->columns[i] = vector_take(column, self->kept, output->nrows, &self->buffers[i]);
    }
    return STATUS_OK;
}

static void
lateral_close(Cursor *cursor)
{
    cursor->op->report.nrows_removed += ((LateralCursor *)cursor)->nremoved;
}

const OperatorMethods lateral_methods = {
    .operator_bytes = sizeof(Lateral),
    .cursor_bytes = sizeof(LateralCursor),
    .start = lateral_start,
    .open = lateral_open,
    .transform = lateral_transform,
    .close = lateral_close,
};
