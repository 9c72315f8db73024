/* The workers that sort ahead, and the reader's wait for them. */
#include "exec/sort/ahead.h"

#include "exec/pool.h"

struct SortAhead {
    Ordering *ordering;
    Job job;
    bool is_running;
    size_t nready;           /* the reader's: ranges that it has seen to be sorted */
    _Atomic size_t next;     /* the first range that nobody has taken */
    _Atomic bool *is_sorted; /* by range; whoever sorted it stores, which publishes its rows */
};

static Status
sort_next_range(SortAhead *ahead, bool *had_range, Error *err)
{
    size_t range = atomic_fetch_add(&ahead->next, 1);

    *had_range = range < ahead->ordering->nranges;
    if (*had_range) {
        TRY(ordering_sort_range(ahead->ordering, range, err));
        ahead->is_sorted[range] = true;
    }
    return STATUS_OK;
}

static Status
sort_ranges(void *ahead, uint32_t worker, Error *err)
{
    (void)worker;
    for (bool had_range = true; had_range;)
        TRY(sort_next_range(ahead, &had_range, err));
    return STATUS_OK;
}

static Status
join_workers(SortAhead *ahead, Error *err)
{
    ahead->is_running = false;
    return job_join(&ahead->job, err);
}

static void
stop_workers(void *argument)
{
    SortAhead *ahead = argument;
    Error ignored;

    ahead->job.stopped = true;
    if (ahead->is_running)
        (void)join_workers(ahead, &ignored);
}

Status
sort_ahead_start(Ordering *ordering, MemoryContext *memory, SortAhead **started)
{
    SortAhead *ahead;

    TRY_NEW(ahead, memory);
    TRY_NEW_ARRAY(ahead->is_sorted, ordering->nranges, memory);
    TRY(context_defer(memory, stop_workers, ahead));
    ahead->ordering = ordering;
    ahead->is_running = true;
    job_launch(&ahead->job, ordering->query->pool, ordering->nworkers - 1, sort_ranges, ahead);
    *started = ahead;
    return STATUS_OK;
}

Status
sort_ahead_await(SortAhead *ahead, uint64_t end, Error *err)
{
    for (size_t nneeded = ordering_count_ranges(ahead->ordering, end); ahead->nready < nneeded;) {
        bool had_range = true;

        if (ahead->is_sorted[ahead->nready])
            ahead->nready++;
        else
            TRY(sort_next_range(ahead, &had_range, err));
        if (!had_range)
            TRY(join_workers(ahead, err));
    }
    return STATUS_OK;
}
