/* generate_series(start [, stop [, step]]): the integers from a start to a stop, as in SQLite. */
#include "storage/source/source.h"

#include <math.h>

/* The hidden columns give the arguments back. */
enum { VALUE, START, STOP, STEP, NCOLUMNS };

static const SourceColumn COLUMNS[NCOLUMNS] = {
    {"value", MAY_BE_INTEGER, .affinity = AFFINITY_BLOB},
    {"start", MAY_BE_INTEGER, SOURCE_COLUMN_HIDDEN, .affinity = AFFINITY_BLOB},
    {"stop", MAY_BE_INTEGER, SOURCE_COLUMN_HIDDEN, .affinity = AFFINITY_BLOB},
    {"step", MAY_BE_INTEGER, SOURCE_COLUMN_HIDDEN, .affinity = AFFINITY_BLOB},
};

typedef struct SeriesScan {
    SourceScan scan;
    int64_t arguments[NCOLUMNS]; /* by their columns */
    int64_t first;               /* the first value that is not skipped */
    uint64_t morsel_rows;
    _Atomic uint64_t next_morsel;
} SeriesScan;

typedef struct SeriesCursor {
    SourceCursor cursor;
    uint64_t morsel, next_row, nrows_left; /* in the morsel */
} SeriesCursor;

/* False if an argument is NULL, which gives no rows. */
static bool
read_arguments(const Value *args, uint32_t nargs, int64_t *arguments)
{
    arguments[START] = 0;
    arguments[STOP] = UINT32_MAX;
    arguments[STEP] = 1;
    for (uint32_t i = 0; i < nargs; i++) {
        if (args[i].type == TYPE_NULL)
            return false;
        arguments[START + i] = value_to_integer(args[i]);
    }
    if (arguments[STEP] == 0)
        arguments[STEP] = 1;
    return true;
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

static int64_t
take_steps(int64_t start, uint64_t nsteps, int64_t step)
{
    return (int64_t)((uint64_t)start + nsteps * (uint64_t)step);
}

static Status
series_bind(const SourceRequest *request, Source *source, Error *err)
{
    int64_t arguments[NCOLUMNS];
    SourceColumn *columns;

    if (request->nargs < 1 || request->nargs > 3 || request->noptions > 0)
        return FAIL(err, STATUS_ERROR,
                    "generate_series() takes a start, a stop and perhaps a step");
    TRY_ALLOC(columns, context_copy(request->memory, COLUMNS, sizeof COLUMNS));
    source->columns = columns;
    source->ncolumns = NCOLUMNS;
    if (!read_arguments(request->args, request->nargs, arguments))
        return STATUS_OK;
    source->nrows = fmax(1, (double)count_rows(arguments[START], arguments[STOP], arguments[STEP]));
    columns[VALUE].min = (double)MIN(arguments[START], arguments[STOP]);
    columns[VALUE].max = (double)MAX(arguments[START], arguments[STOP]);
    for (uint32_t i = START; i < NCOLUMNS; i++)
        columns[i].ndistinct = 1;
    return STATUS_OK;
}

/* Leave out the values beyond the filter's bounds, so that WHERE value < 9 ends a long series. */
static uint64_t
count_wanted_rows(SeriesScan *series)
{
    int64_t start = series->arguments[START], step = series->arguments[STEP];
    uint64_t nrows = count_rows(start, series->arguments[STOP], step), nskipped = 0;
    ValueRange range = source_range(&series->scan, VALUE);
    Value near = step > 0 ? range.low : range.high, far = step > 0 ? range.high : range.low;

    if (far.type == TYPE_INTEGER)
        nrows = MIN(nrows, count_rows(start, far.integer, step));

    /* The last value that reaches the near bound may be on it, and is left to the filter. */
    if (near.type == TYPE_INTEGER)
        nskipped = MIN(nrows, MAX(count_rows(start, near.integer, step), 1) - 1);
    series->first = take_steps(start, nskipped, step);
    return nrows - nskipped;
}

static Status
series_start(SourceScan *scan, Error *err)
{
    SeriesScan *series = (SeriesScan *)scan;
    bool has_rows = read_arguments(scan->args, scan->nargs, series->arguments);
    int64_t last;

    (void)err;
    scan->max_rows = has_rows ? count_wanted_rows(series) : 0;
    last = take_steps(series->first, MAX(scan->max_rows, 1) - 1, series->arguments[STEP]);
    scan->domains[VALUE] = domain_of_integers(MIN(series->first, last), MAX(series->first, last));
    series->morsel_rows = MAX(scan->morsel_size, divide_up(scan->max_rows, MANY_MORSELS - 1));
    assert(series->morsel_rows > 0);
    scan->nmorsels = divide_up(scan->max_rows, series->morsel_rows);
    return STATUS_OK;
}

static void
write_values(int64_t *values, uint32_t count, int64_t first, int64_t step)
{
    uint64_t next = (uint64_t)first;

    for (uint32_t i = 0; i < count; i++, next += (uint64_t)step)
        values[i] = (int64_t)next;
}

static Status
series_next(SourceCursor *cursor, Batch *batch, Error *err)
{
    SeriesCursor *self = (SeriesCursor *)cursor;
    SeriesScan *series = (SeriesScan *)cursor->scan;
    const SourceScan *scan = cursor->scan;
    int64_t step = series->arguments[STEP], *values = cursor->buffers[VALUE].integers;

    (void)err;
    if (self->nrows_left == 0) {
        self->morsel = atomic_fetch_add(&series->next_morsel, 1);
        cursor->is_done = self->morsel >= scan->nmorsels;
        if (cursor->is_done)
            return STATUS_OK;
        self->next_row = self->morsel * series->morsel_rows;
        self->nrows_left = MIN(series->morsel_rows, scan->max_rows - self->next_row);
    }
    batch->morsel = self->morsel;
    batch->nrows = (uint32_t)MIN(self->nrows_left, scan->vector_size);
    if (scan->is_wanted[VALUE])
        write_values(values, batch->nrows, take_steps(series->first, self->next_row, step), step);
    batch->columns[VALUE] = (Vector){LAYOUT_INTEGER, .integers = values};
    for (uint32_t i = START; i < NCOLUMNS; i++)
        batch->columns[i] =
            (Vector){LAYOUT_INTEGER, SHAPE_CONSTANT, .integers = &series->arguments[i]};
    self->next_row += batch->nrows;
    self->nrows_left -= batch->nrows;
    return STATUS_OK;
}

const SourceMethods series_source = {
    .name = "generate_series",
    .traits =
        SOURCE_REPEATABLE | SOURCE_CHEAP_TO_REPEAT | SOURCE_MAY_BE_ENDLESS | SOURCE_SINGLE_COLUMN,
    .scan_bytes = sizeof(SeriesScan),
    .cursor_bytes = sizeof(SeriesCursor),
    .bind = series_bind,
    .start = series_start,
    .next = series_next,
};
