/* Setting a query up, and noticing that it must end. */
#include "exec/query.h"

#include "exec/pool.h"

/* What a thread needs for its vectors and spill buffers in a query of ordinary width. */
#define PARTICIPANT_BYTES (4 * MIB)

/* Under a tight budget, vectors shrink until one of this many takes it all. */
#define MIN_VECTORS_IN_BUDGET 512
#define VECTORS_PER_COLUMN 16
#define VECTOR_ROW_BYTES 22
#define MIN_VECTOR_SIZE 32

/* A batch's strings may lie in several operators at once, and be copied by a sink. */
#define STRING_BATCHES_IN_BUDGET 64

static void
destroy_locks(void *argument)
{
    Query *query = argument;

    pthread_mutex_destroy(&query->lock);
    for (uint32_t i = 0; i < query->nshared; i++)
        pthread_mutex_destroy(&query->shared[i].lock);
}

Status
query_begin(Query *query, Scope *scope)
{
    ExecSettings *settings = &query->settings;
    size_t available = dsm_available_bytes(context_dsm(query->memory));
    size_t nparticipants =
        MAX(1, MIN(settings->max_workers + 1, available / 2 / PARTICIPANT_BYTES));
    size_t nvectors = MAX(MIN_VECTORS_IN_BUDGET, (size_t)query->max_columns * VECTORS_PER_COLUMN);
    size_t affordable_rows = available / nparticipants / nvectors / VECTOR_ROW_BYTES;

    settings->max_workers = (uint32_t)nparticipants - 1;
    settings->vector_size =
        (uint32_t)MIN(settings->vector_size, MAX(MIN_VECTOR_SIZE, affordable_rows));
    query->batch_bytes = available / nparticipants / STRING_BATCHES_IN_BUDGET;
    query->spill.settings = settings->spill;

    /* The last quarter is for what no operator can spill: vectors, rings and results. */
    query->unclaimed_bytes = available / 4 * 3;
    query->nblocking_ahead = query->nblocking;
    TRY_NEW_ARRAY(query->shared, query->nshared, query->memory);
    pthread_mutex_init(&query->lock, NULL);
    for (uint32_t i = 0; i < query->nshared; i++)
        pthread_mutex_init(&query->shared[i].lock, NULL);
    TRY(context_defer(query->memory, destroy_locks, query));
    *scope = (Scope){query, query->parameters, (uint32_t)nparticipants, NULL};
    return STATUS_OK;
}

Status
query_check(const Query *query, Error *err)
{
    if (query->interrupted != NULL &&
        atomic_load_explicit(query->interrupted, memory_order_relaxed))
        return FAIL(err, STATUS_INTERRUPTED, "interrupted");
    if (query->deadline_ns != 0 && clock_now_ns() > query->deadline_ns)
        return FAIL(err, STATUS_INTERRUPTED, "canceling statement due to statement timeout");
    if (job_current_is_stopped())
        return FAIL(err, STATUS_INTERRUPTED, "interrupted");
    return query->poll != NULL ? query->poll(query->poll_argument, err) : STATUS_OK;
}

void
query_add_notice(Query *query, const char *notice)
{
    const char *before = query->notice.message;

    /* An operator may run many times in one statement. */
    pthread_mutex_lock(&query->lock);
    if (strstr(before, notice) == NULL)
        error_format(&query->notice, NO_OFFSET, "%s%s%s", before, *before != '\0' ? "\n" : "",
                     notice);
    pthread_mutex_unlock(&query->lock);
}
