/* Setting a query up, and noticing that it must end. */
#include "exec/query.h"

#include "exec/pool.h"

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
    query->budget_bytes = dsm_available_bytes(context_dsm(query->memory));
    (void)query_fit(query, query->budget_bytes);
    query->spill.settings = query->settings.spill;

    /* The last quarter is for what no operator can spill: vectors, rings and results. */
    query->unclaimed_bytes = query->budget_bytes / 4 * 3;
    query->nblocking_ahead = query->nblocking;
    TRY_NEW_ARRAY(query->shared, query->nshared, query->memory);
    pthread_mutex_init(&query->lock, NULL);
    for (uint32_t i = 0; i < query->nshared; i++)
        pthread_mutex_init(&query->shared[i].lock, NULL);
    TRY(context_defer(query->memory, destroy_locks, query));
    *scope = (Scope){query, query->parameters, query->settings.max_workers + 1, NULL};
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
