/* generate_series: the integers from a start to a stop, a morsel at a time. */
#include "exec/expr/evaluator.h"
#include "exec/operator.h"

typedef struct Series {
    Operator op;
    int64_t start, step;
    uint64_t nrows, morsel_rows;
    _Atomic uint64_t next_morsel;
} Series;

typedef struct SeriesCursor {
    Cursor cursor;
    int64_t *integers;
    uint64_t next_row, nrows_left; /* in the morsel */
} SeriesCursor;

static int64_t
series_at(const Series *series, uint64_t row)
{
    return (int64_t)((uint64_t)series->start + row * (uint64_t)series->step);
}

/* The whole 64-bit range has one row more than can be counted, and would never end anyway. */
static uint64_t
count_rows(int64_t start, int64_t stop, int64_t step)
{
    uint64_t nsteps;

    if (step > 0 ? start > stop : start < stop)
        return 0;
    nsteps = step > 0 ? ((uint64_t)stop - (uint64_t)start) / (uint64_t)step
                      : ((uint64_t)start - (uint64_t)stop) / -(uint64_t)step;
    return nsteps + (nsteps < UINT64_MAX);
}

static Status
series_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    const SeriesPlan *plan = (const SeriesPlan *)op->plan;
    Series *series = (Series *)op;
    Value start, stop, step = value_integer(1);
    int64_t last;

    (void)filters;
    TRY(expr_evaluate_once(op->scope, plan->start, op->memory, &start, err));
    TRY(expr_evaluate_once(op->scope, plan->stop, op->memory, &stop, err));
    if (plan->step != NULL)
        TRY(expr_evaluate_once(op->scope, plan->step, op->memory, &step, err));
    series->start = value_to_integer(start);

    /* In SQLite a step of 0 is a step of 1. */
    series->step = value_to_integer(step) != 0 ? value_to_integer(step) : 1;
    if (start.type != TYPE_NULL && stop.type != TYPE_NULL && step.type != TYPE_NULL)
        series->nrows = count_rows(series->start, value_to_integer(stop), series->step);
    last = series_at(series, MAX(series->nrows, 1) - 1);
    if (op->plan->ncolumns > 0)
        op->domains[0] = domain_of_integers(MIN(series->start, last), MAX(series->start, last));
    series->morsel_rows =
        MAX(op->query->settings.morsel_size, divide_up(series->nrows, MANY_MORSELS));
    assert(series->morsel_rows > 0);
    op->max_rows = series->nrows;
    op->nmorsels = divide_up(series->nrows, series->morsel_rows);
    return STATUS_OK;
}

static Status
series_open(Cursor *cursor, Error *err)
{
    SeriesCursor *self = (SeriesCursor *)cursor;
    const Operator *op = cursor->op;

    (void)err;
    TRY_NEW_DIRTY(self->integers, MIN(op->max_rows, op->query->settings.vector_size),
                  cursor->memory);
    return STATUS_OK;
}

static Status
series_produce(Cursor *cursor, Flow *flow, Error *err)
{
    SeriesCursor *self = (SeriesCursor *)cursor;
    Series *series = (Series *)cursor->op;
    uint64_t next, step = (uint64_t)series->step;
    uint32_t nrows;

    (void)err;
    if (self->nrows_left == 0) {
        uint64_t morsel = atomic_fetch_add(&series->next_morsel, 1);

        if (morsel >= series->op.nmorsels) {
            *flow = FLOW_DONE;
            return STATUS_OK;
        }
        cursor->output.morsel = morsel;
        self->next_row = morsel * series->morsel_rows;
        self->nrows_left = MIN(series->morsel_rows, series->nrows - self->next_row);
    }
    nrows = (uint32_t)MIN(self->nrows_left, series->op.query->settings.vector_size);
    next = (uint64_t)series_at(series, self->next_row);
    for (uint32_t i = 0; i < nrows; i++, next += step)
        self->integers[i] = (int64_t)next;
    self->next_row += nrows;
    self->nrows_left -= nrows;
    cursor->output.nrows = nrows;
    if (cursor->output.ncolumns > 0)
        cursor->output.columns[0] = (Vector){LAYOUT_INTEGER, .integers = self->integers};
    return STATUS_OK;
}

const OperatorMethods series_methods = {
    sizeof(Series),      sizeof(SeriesCursor),      .start = series_start,
    .open = series_open, .produce = series_produce,
};
