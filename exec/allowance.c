/* Sharing a query's memory among the parts of it that hold rows: see allowance.h. */
#include "exec/allowance.h"

/* A blocking operator takes a third, or more if fewer follow. Most give much of it back. */
#define MAX_SHARERS 3

size_t
allowance_claim(Allowance *allowance, Query *query)
{
    size_t work_mem = query->settings.work_mem_bytes;
    size_t share;

    pthread_mutex_lock(&query->lock);

    /* None is ahead when a subquery runs again. It takes half, since other threads run it too. */
    share = query->unclaimed_bytes /
            (query->nblocking_ahead > 0 ? MIN(query->nblocking_ahead, MAX_SHARERS) : 2);
    query->nblocking_ahead -= query->nblocking_ahead > 0;
    allowance->reserved_bytes = work_mem != 0 ? MIN(work_mem, share) : share;
    query->unclaimed_bytes -= allowance->reserved_bytes;
    pthread_mutex_unlock(&query->lock);
    allowance->query = query;
    allowance->size_bytes = MAX(allowance->reserved_bytes, MIN_ALLOWANCE_BYTES);
    return allowance->size_bytes;
}

bool
allowance_should_spill(Allowance *allowance, size_t held_bytes, size_t more_bytes)
{
    /* Another connection, or a growing result, may have taken what the allowance counted on. */
    size_t available = dsm_available_bytes(context_dsm(allowance->query->memory));

    return held_bytes + more_bytes > allowance->size_bytes ||
           (held_bytes > MIN_ALLOWANCE_BYTES && more_bytes + held_bytes / 8 > available);
}

size_t
allowance_reserve(Allowance *allowance, size_t wanted_bytes)
{
    return MIN(wanted_bytes, allowance->size_bytes);
}

void
allowance_keep(Allowance *allowance, size_t needed_bytes)
{
    if (allowance->reserved_bytes <= needed_bytes)
        return;
    pthread_mutex_lock(&allowance->query->lock);
    allowance->query->unclaimed_bytes += allowance->reserved_bytes - needed_bytes;
    pthread_mutex_unlock(&allowance->query->lock);
    allowance->reserved_bytes = needed_bytes;
}
