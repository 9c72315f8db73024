/*
 * Fitting a query's threads and vectors to the memory that it gets.
 *
 * What a thread needs, and no operator can spill, grows with the width of the rows: each column has
 * some state of its own, and a vector in each operator that makes it anew. The threads together get
 * a quarter of the budget for that. So wide rows first make the vectors shorter, and then the
 * threads fewer. The length of strings is not known at first. They make batches shorter as they
 * come (batch_sizer.h). Where one row is too long for a batch, they too make the threads fewer, and
 * its copies are reserved as working memory, so that the allowances leave room for them.
 *
 * A scan of a file gets up to another quarter, for the row groups that it reads. That need does not
 * shrink with the budget, so in a crowd the query waits until it has room for one thread's pins.
 */
#include "exec/query.h"

#define WORKING_FRACTION 4
#define PINS_FRACTION 4

/* What a thread of a narrow query needs for vectors and spill buffers, and what it can use. */
#define LEAST_THREAD_BYTES (2 * MIB)
#define AMPLE_THREAD_BYTES (4 * MIB)

/* A column's evaluators and descriptions. */
#define COLUMN_STATE_BYTES (2 * KIB)
#define VECTORS_PER_COLUMN 4

/* Vectors get shorter than the first only once there is a single thread. */
#define USEFUL_VECTOR_SIZE 128
#define MIN_VECTOR_SIZE 32

/* Hashes, selections and the values within expressions count for as much as this many columns. */
#define MIN_COLUMNS 32

/* A batch's strings may lie in several operators at once, and be copied by a sink. */
#define STRING_BATCHES_IN_BUDGET 64

/* As it is spilled, a row lies in a vector, a tuple, a block and that block compressed. */
#define COPIES_OF_A_ROW 4

/* A load stages, encodes and writes as many again, and more, while a join still holds its rows. */
#define RESERVED_COPIES_OF_A_ROW 10

static size_t
vectors_bytes(uint32_t ncolumns, uint32_t vector_size)
{
    return vector_buffer_bytes(vector_size) * ncolumns * VECTORS_PER_COLUMN;
}

static size_t
thread_bytes(const Query *query, uint32_t vector_size)
{
    return query->max_columns * COLUMN_STATE_BYTES + vectors_bytes(query->max_columns, vector_size);
}

/* A row group that needs more than this is read in pieces, even by a query that runs alone. */
static size_t
least_pins_bytes(const Query *query)
{
    if (query->max_scan_bytes == 0)
        return 0;
    size_t limit_bytes = dsm_config(context_dsm(query->memory)).limit_bytes;

    return MIN(query->max_scan_bytes, limit_bytes / PINS_FRACTION);
}

size_t
query_least_bytes(const Query *query)
{
    return MAX(MIB, thread_bytes(query, MIN_VECTOR_SIZE)) + least_pins_bytes(query);
}

size_t
query_fit(Query *query, size_t budget_bytes)
{
    ExecSettings *settings = &query->settings;
    size_t pins_bytes =
        MIN(MAX(budget_bytes / PINS_FRACTION, least_pins_bytes(query)), budget_bytes);
    size_t room_bytes = (budget_bytes - pins_bytes) / (WORKING_FRACTION - 1);
    size_t naffordable =
        room_bytes / MAX(LEAST_THREAD_BYTES, thread_bytes(query, USEFUL_VECTOR_SIZE));
    size_t nthreads = MAX(1, MIN(settings->max_workers + 1, naffordable));
    size_t each_bytes = room_bytes / nthreads;
    size_t spare_bytes = each_bytes - MIN(each_bytes, thread_bytes(query, 0));
    size_t nsteps =
        spare_bytes / vectors_bytes(MAX(query->max_columns, MIN_COLUMNS), MIN_VECTOR_SIZE);

    settings->max_workers = (uint32_t)nthreads - 1;
    settings->vector_size = (uint32_t)MIN(settings->vector_size, MAX(nsteps, 1) * MIN_VECTOR_SIZE);
    query->max_threads_for_rows = (uint32_t)nthreads;
    query->batch_bytes = budget_bytes / nthreads / STRING_BATCHES_IN_BUDGET;
    query->pins_bytes = MIN(pins_bytes, nthreads * query->max_scan_bytes);
    return query->pins_bytes + nthreads * MAX(MIN(each_bytes, AMPLE_THREAD_BYTES),
                                              thread_bytes(query, settings->vector_size));
}

/* The governor's lock also orders the threads that lower max_threads_for_rows. */
void
query_note_long_row(Query *query, size_t size_bytes)
{
    Reservation *reservation = &query->reservation;
    size_t naffordable = query->budget_bytes / WORKING_FRACTION / COPIES_OF_A_ROW / size_bytes;
    size_t wanted_bytes = MIN(query->pins_bytes + size_bytes * RESERVED_COPIES_OF_A_ROW,
                              query->budget_bytes - query->budget_bytes / WORKING_FRACTION);

    if (reservation->governor == NULL)
        return; /* the planner is evaluating a sample */
    (void)governor_begin_change(reservation);
    size_t old_bytes = reservation->working_bytes;

    query->max_threads_for_rows = query_affordable_threads(query, (uint32_t)MAX(naffordable, 1));
    if (query->nblocking > 0)
        reservation->working_bytes = MAX(old_bytes, wanted_bytes);
    governor_end_change(reservation, old_bytes, reservation->working_bytes, reservation->is_short);
}

uint32_t
query_affordable_threads(const Query *query, uint32_t nwanted)
{
    uint32_t naffordable = query->max_threads_for_rows;

    return MIN(nwanted, naffordable);
}
