/*
 * Segments straight from the system, for when the main region is full or turned off.
 *
 * This is also the baseline that the main region is measured against, so it is made as fast as it
 * can be without becoming one: small mappings are filled in one call and not a fault a page, and a
 * few freed ones are kept. `malloc` segments are left to glibc, whose habits they exist to show.
 */
#include "shm/base/poison.h"
#include "shm/base/system.h"
#include "shm/dsm/segment.h"

#include <stdlib.h>

#define SPARES_MAX_BYTES (4 * MIB)

/* Above this, the workers that share a segment fault it in faster than its creator alone. */
#define POPULATE_MAX_BYTES MIB

/* Aligned by hand, with malloc's own pointer in front: the scraps of memalign() pin the heap. */
static void *
malloc_aligned(size_t size_bytes)
{
    char *raw = malloc(size_bytes + CACHE_LINE_BYTES);

    if (raw == NULL)
        return NULL;

    char *memory = raw + (CACHE_LINE_BYTES - (uintptr_t)raw % CACHE_LINE_BYTES);

    ((void **)memory)[-1] = raw;
    return memory;
}

void *
fallback_map(DsmType type, size_t size_bytes, bool wants_huge_pages)
{
    if (type == DSM_TYPE_MALLOC)
        return malloc_aligned(size_bytes);
    if (type == DSM_TYPE_POSIX)
        return system_map_posix(size_bytes);
    if (size_bytes <= POPULATE_MAX_BYTES)
        return system_map_populated(size_bytes);

    void *memory = system_map(size_bytes, wants_huge_pages ? HUGE_PAGE_BYTES : 0);

    if (memory != NULL)
        madvise(memory, size_bytes, wants_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return memory;
}

void
fallback_unmap(DsmType type, void *memory, size_t size_bytes)
{
    ALLOW_ACCESS(memory, size_bytes);
    if (type == DSM_TYPE_MALLOC)
        free(((void **)memory)[-1]);
    else
        munmap(memory, size_bytes);
}

void *
spares_take(Spares *spares, size_t size_bytes)
{
    size_t npages = size_bytes / PAGE_BYTES;
    Spare *spare = npages <= SPARE_MAX_PAGES ? spares->by_npages[npages] : NULL;

    if (spare != NULL) {
        spares->by_npages[npages] = spare->next;
        spares->total_bytes -= size_bytes;
    }
    return spare;
}

bool
spares_keep(Spares *spares, void *memory, size_t size_bytes)
{
    size_t npages = size_bytes / PAGE_BYTES;
    Spare *spare = memory;

    if (npages > SPARE_MAX_PAGES || spares->total_bytes + size_bytes > SPARES_MAX_BYTES)
        return false;
    ALLOW_ACCESS(spare, sizeof *spare);
    spare->next = spares->by_npages[npages];
    spares->by_npages[npages] = spare;
    spares->total_bytes += size_bytes;
    return true;
}

void
spares_release(Spares *spares)
{
    for (size_t npages = 1; npages <= SPARE_MAX_PAGES; npages++) {
        size_t size_bytes = npages * PAGE_BYTES;

        while (spares->by_npages[npages] != NULL)
            fallback_unmap(DSM_TYPE_MMAP, spares_take(spares, size_bytes), size_bytes);
    }
}
