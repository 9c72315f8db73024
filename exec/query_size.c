/* Fitting a query's threads and vectors to the memory that it gets. */
#include "exec/query.h"

/* What a thread needs for its vectors and spill buffers in a query of ordinary width. */
#define PARTICIPANT_BYTES (4 * MIB)

/* Under a tight budget, vectors shrink until one of this many takes it all. */
#define MIN_VECTORS_IN_BUDGET 512
#define VECTORS_PER_COLUMN 16
#define VECTOR_ROW_BYTES 22
#define MIN_VECTOR_SIZE 32

/* A batch's strings may lie in several operators at once, and be copied by a sink. */
#define STRING_BATCHES_IN_BUDGET 64

size_t
query_least_bytes(const Query *query)
{
    return MAX(MIB, (size_t)query->max_columns * VECTORS_PER_COLUMN * VECTOR_ROW_BYTES *
                        MIN_VECTOR_SIZE);
}

size_t
query_fit(Query *query, size_t budget_bytes)
{
    ExecSettings *settings = &query->settings;
    size_t nparticipants =
        MAX(1, MIN(settings->max_workers + 1, budget_bytes / 2 / PARTICIPANT_BYTES));
    size_t nvectors = MAX(MIN_VECTORS_IN_BUDGET, (size_t)query->max_columns * VECTORS_PER_COLUMN);
    size_t affordable_rows = budget_bytes / nparticipants / nvectors / VECTOR_ROW_BYTES;

    settings->max_workers = (uint32_t)nparticipants - 1;
    settings->vector_size =
        (uint32_t)MIN(settings->vector_size, MAX(MIN_VECTOR_SIZE, affordable_rows));
    query->batch_bytes = budget_bytes / nparticipants / STRING_BATCHES_IN_BUDGET;
    return MIN(budget_bytes / 4, nparticipants * PARTICIPANT_BYTES);
}
