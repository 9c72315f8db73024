/*
 * The buffer cache: the life of a Stored, and the decoded contents that are kept for it in memory.
 *
 * The cache holds one reference to those contents and each reader another, so evicting is only
 * letting go: what is in use lives on until its reader is done. The least recently used go first.
 * The cache keeps to a share of memory_limit. Before the budget refuses anybody, it has the cache
 * give up all that it can.
 */
#include "storage/disk/disk.h"

#include "shm/dsm/pages.h"
#include "shm/dsm/reclaim.h"

#define SLACK_SHARE 8
#define CACHE_SHARE_UNDER_PRESSURE 16
#define RESIDENT_SHARE 8
#define IN_USE_FRACTION 4

/* A cache that is smaller than this takes whatever is read. */
#define SMALL_CACHE_BYTES (8 * MIB)

static void
link_add(Link *list, Link *link)
{
    *link = (Link){list->next, list};
    list->next->previous = link;
    list->next = link;
}

static void
link_remove(Link *link)
{
    link->next->previous = link->previous;
    link->previous->next = link->next;
}

Status
stored_create(Store *store, Extent extent, Stored **created)
{
    Stored *stored;

    pthread_mutex_lock(&store->lock);
    stored = context_alloc_zero(store->memory, sizeof *stored);
    if (stored != NULL) {
        if (extent.offset == 0) {
            assert(store->is_current);
            extent.offset = space_take(store, extent.stored_bytes);
        }
        *stored =
            (Stored){.store = store, .references = 1, .epoch = store->epoch, .extent = extent};
        stored->serial = ++store->last_serial;
        link_add(&store->all, &stored->all);
        store->nlive++;
    }
    pthread_mutex_unlock(&store->lock);
    *created = stored;
    return stored != NULL ? STATUS_OK : STATUS_NO_MEMORY;
}

Stored *
stored_retain(Stored *stored)
{
    if (stored != NULL)
        atomic_fetch_add_explicit(&stored->references, 1, memory_order_relaxed);
    return stored;
}

/* Under the cache lock. Queries may count on all but a quarter, which may well be in use. */
static void
set_cached_bytes(Store *store, size_t size_bytes)
{
    store->cached_bytes = size_bytes;
    dsm_note_reclaimable(store->dsm, &store->reclaimable,
                         size_bytes - size_bytes / IN_USE_FRACTION);
}

/* Under the cache lock. */
static void
evict(Stored *stored)
{
    if (stored->cached == NULL)
        return;
    link_remove(&stored->recent);
    set_cached_bytes(stored->store, stored->store->cached_bytes - stored->cached_bytes);
    block_release(stored->cached);
    stored->cached = NULL;
}

void
stored_release(Stored *stored)
{
    Store *store;

    if (stored == NULL ||
        atomic_fetch_sub_explicit(&stored->references, 1, memory_order_acq_rel) > 1)
        return;
    store = stored->store;
    pthread_mutex_lock(&store->cache_lock);
    evict(stored);
    pthread_mutex_unlock(&store->cache_lock);
    pthread_mutex_lock(&store->lock);
    link_remove(&stored->all);
    store->nlive--;
    store->resident_bytes -= stored->resident_bytes;
    if (stored->epoch == store->epoch)
        space_give(store, stored->extent);
    else
        store->nlive_earlier--;
    context_free(store->memory, stored, sizeof *stored);
    pthread_mutex_unlock(&store->lock);
}

static Stored *
oldest_cached(const Store *store)
{
    return (Stored *)((char *)store->recent.previous - offsetof(Stored, recent));
}

bool
cache_evict_oldest(void *argument)
{
    Store *store = argument;

    pthread_mutex_lock(&store->cache_lock);
    bool has_any = store->cached_bytes > 0;

    if (has_any)
        evict(oldest_cached(store));
    pthread_mutex_unlock(&store->cache_lock);
    return has_any;
}

/*
 * The cache leaves some slack below the limit, for the free pages that lie between a query's
 * segments. Without it those go back to the kernel and are faulted in again, over and over.
 */
static void
evict_until_fits(Store *store, size_t limit_bytes, size_t more_bytes)
{
    size_t used_bytes = dsm_usage(store->dsm).used_bytes;
    size_t most_used_bytes = limit_bytes - limit_bytes / SLACK_SHARE;

    pthread_mutex_lock(&store->cache_lock);
    size_t others_bytes = used_bytes - MIN(used_bytes, store->cached_bytes);
    size_t left_bytes = most_used_bytes - MIN(most_used_bytes, others_bytes);
    size_t room_bytes =
        MIN(MAX(left_bytes, limit_bytes / CACHE_SHARE_UNDER_PRESSURE), limit_bytes / CACHE_SHARE);

    while (store->cached_bytes > 0 && store->cached_bytes + more_bytes > room_bytes)
        evict(oldest_cached(store));
    pthread_mutex_unlock(&store->cache_lock);
}

void
store_trim_cache(Store *store, size_t limit_bytes)
{
    evict_until_fits(store, limit_bytes, 0);
}

void
cache_make_room(Store *store, size_t more_bytes)
{
    evict_until_fits(store, dsm_config(store->dsm).limit_bytes, more_bytes);
}

SharedBlock *
cache_touch(Stored *stored, SharedBlock *offered, size_t offered_bytes)
{
    Store *store = stored->store;
    SharedBlock *payload;

    pthread_mutex_lock(&store->cache_lock);
    if (stored->cached != NULL) {
        link_remove(&stored->recent);
    } else {
        stored->cached = block_retain(offered);
        stored->cached_bytes = align_up(offered_bytes, PAGE_BYTES);
        set_cached_bytes(store, store->cached_bytes + stored->cached_bytes);
    }
    if (stored->cached != NULL)
        link_add(&store->recent, &stored->recent);
    payload = block_retain(stored->cached);
    pthread_mutex_unlock(&store->cache_lock);
    return payload;
}

/*
 * Beyond a few megabytes, a block is cached only once it is read a second time. A single large scan
 * then works in a few blocks that it reuses, and does not have the kernel clear memory for them
 * all. Clearing costs about as much as reading, so a scan that is repeated loses on its second run
 * little more than it gained on its first.
 */
bool
cache_admits(Stored *stored, size_t size_bytes)
{
    Store *store = stored->store;

    pthread_mutex_lock(&store->cache_lock);
    bool is_small = store->cached_bytes + size_bytes <= SMALL_CACHE_BYTES;

    pthread_mutex_unlock(&store->cache_lock);
    return atomic_exchange_explicit(&stored->was_read, true, memory_order_relaxed) || is_small;
}

bool
cache_claim_residence(Stored *stored, size_t extra_bytes)
{
    Store *store = stored->store;
    size_t room_bytes = dsm_config(store->dsm).limit_bytes / RESIDENT_SHARE, size_bytes;
    bool is_resident;

    pthread_mutex_lock(&store->lock);
    size_bytes = stored->extent.size_bytes + extra_bytes;
    if (stored->resident_bytes == 0 && store->resident_bytes + size_bytes <= room_bytes) {
        stored->resident_bytes = size_bytes;
        store->resident_bytes += size_bytes;
    }
    is_resident = stored->resident_bytes > 0;
    pthread_mutex_unlock(&store->lock);
    return is_resident;
}
