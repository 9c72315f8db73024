/*
 * Parallel append: the rows of several inputs, one after another.
 *
 * A thread that finds no morsel left in one input moves on to the next without waiting, so many
 * small inputs run side by side and one large input is shared. An input that only one thread may
 * run goes to the first that reaches it.
 *
 * A round covers the inputs up to the next that may have rounds of its own. That keeps every row of
 * an input ahead of those of later ones.
 */
#include "exec/pipeline.h"

typedef struct AppendInput {
    Operator *op;
    uint64_t first_morsel;      /* ours, for its first of this round */
    uint64_t max_threads;       /* in this round */
    _Atomic uint64_t nvisitors; /* threads that have come to it in this round */
} AppendInput;

typedef struct Append {
    Operator op;
    AppendInput *inputs;
    uint32_t first, end; /* the inputs of this round */
} Append;

typedef struct AppendCursor {
    Cursor cursor;
    uint32_t next_input;
    const AppendInput *input;
    PipelineExecutor *executor;
} AppendCursor;

static void
plan_round(Append *append)
{
    append->op.nmorsels = 0;
    for (append->end = append->first; append->end < append->op.plan->ninputs;) {
        AppendInput *input = &append->inputs[append->end++];
        uint64_t nmorsels = pipeline_morsels(input->op);

        input->first_morsel = append->op.nmorsels;
        input->max_threads = input->op->plan->parallel ? nmorsels : MIN(nmorsels, 1);
        atomic_store(&input->nvisitors, 0);
        append->op.nmorsels += nmorsels;
        if (operator_may_have_rounds(input->op))
            break;
    }
}

static Status
append_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    Append *append = (Append *)op;

    TRY_NEW_ARRAY(append->inputs, op->plan->ninputs, op->memory);
    op->max_rows = 0;
    for (uint32_t i = 0; i < op->plan->ninputs; i++) {
        Operator *input;

        TRY(operator_start_input(op, i, filters, &input, err));
        append->inputs[i].op = input;
        for (uint32_t c = 0; c < op->plan->ncolumns; c++)
            op->domains[c] = domain_union(op->domains[c], input->domains[c]);
        op->max_rows = rows_add(op->max_rows, input->max_rows);
        op->may_have_rounds |= operator_may_have_rounds(input);
    }
    plan_round(append);
    return STATUS_OK;
}

static Status
open_next_input(AppendCursor *self, Error *err)
{
    Append *append = (Append *)self->cursor.op;

    self->next_input = MAX(self->next_input, append->first);
    while (self->executor == NULL && self->next_input < append->end) {
        AppendInput *input = &append->inputs[self->next_input++];

        self->input = input;
        if (atomic_fetch_add(&input->nvisitors, 1) < input->max_threads)
            TRY(executor_open(input->op, self->cursor.worker, &self->executor, err));
    }
    return STATUS_OK;
}

static void
append_close(Cursor *cursor)
{
    AppendCursor *self = (AppendCursor *)cursor;

    executor_close(self->executor);
    self->executor = NULL;
}

static Status
append_produce(Cursor *cursor, Flow *flow, Error *err)
{
    AppendCursor *self = (AppendCursor *)cursor;
    const Batch *batch = NULL;

    while (batch == NULL) {
        TRY(open_next_input(self, err));
        if (self->executor == NULL) {
            *flow = FLOW_DONE;
            return STATUS_OK;
        }
        TRY(executor_next(self->executor, &batch, err));
        if (batch == NULL)
            append_close(cursor);
    }
    cursor->output.columns = batch->columns;
    cursor->output.nrows = batch->nrows;
    cursor->output.morsel =
        self->input->first_morsel + (batch->morsel - pipeline_first_morsel(self->input->op));
    return STATUS_OK;
}

static Status
append_next_round(Operator *op, bool *has_round, Error *err)
{
    Append *append = (Append *)op;

    for (*has_round = false; append->first < append->end; append->first++) {
        Operator *input = append->inputs[append->first].op;

        TRY(pipeline_next_round(input, has_round, err));
        if (*has_round) {
            assert(append->first + 1 == append->end);
            break;
        }
        operator_stop(input);
    }
    *has_round = append->first < op->plan->ninputs;
    plan_round(append);
    return STATUS_OK;
}

const OperatorMethods append_methods = {
    sizeof(Append),        sizeof(AppendCursor),
    .start = append_start, .produce = append_produce,
    .close = append_close, .next_round = append_next_round,
};
