/*
 * A region is one large private mapping that segments are carved from: the main region, which
 * serves queries, or an extent, which holds tables. It is touched lazily, and freed pages stay
 * resident ("warm"), so the next query pays for no page fault.
 *
 * So that the budget can bound the resident set, a region has a bit for each page that may be
 * resident. Huge pages complicate this, because one touch makes 2 MB resident. The region is
 * therefore cut into frames, each the size of a huge page, and a frame is either huge, and counted
 * whole, or small, and counted by the page. The first frame is small, which keeps a tiny database
 * tiny. A huge frame is split into a small one when part of it must go back to the kernel, and
 * becomes huge again once it is wholly free.
 *
 * Strict overcommit and `ulimit -d` charge for every writable page, touched or not. So a region
 * starts as addresses alone, and is made writable ("committed") from the front as it fills.
 *
 * The caller holds the Dsm's lock.
 */
#pragma once

#include "shm/dsm/pages.h"

typedef enum RegionPages { REGION_SMALL, REGION_TRANSPARENT, REGION_HUGETLB } RegionPages;

typedef struct Region {
    struct Region *next;
    char *base;
    size_t size_bytes;
    size_t resident_bytes; /* an upper bound */
    bool is_lasting;
    RegionPages kind;
    uint32_t frame_npages;
    uint32_t high_water; /* no page from here on was ever resident; a whole number of frames */
    uint32_t committed;  /* no page from here on is writable; a whole number of frames */
    uint32_t nsplit;
    uint64_t *resident; /* a bit for each page */
    bool *split;        /* for each frame */
    size_t bookkeeping_bytes;
    PageAllocator pages;
} Region;

/* The size is rounded up to frames. On failure returns NULL and sets errno. */
Region *region_map(size_t size_bytes, RegionPages kind, size_t frame_bytes);
void region_unmap(Region *region);

/* `size_bytes` is a whole number of pages. NULL if there is no room. */
void *region_take(Region *region, size_t size_bytes);
void region_give(Region *region, void *memory, size_t size_bytes);

/*
 * Give warm pages back to the kernel until `wanted_bytes` are gone or none is left; returns how
 * many went. Unless `may_split`, only whole frames go.
 */
size_t region_trim(Region *region, size_t wanted_bytes, bool may_split);

/* Change between REGION_SMALL and REGION_TRANSPARENT, for memory that is not yet resident. */
void region_set_kind(Region *region, RegionPages kind);

static inline size_t
region_used_bytes(const Region *region)
{
    return (size_t)(region->pages.npages - region->pages.nfree) * PAGE_BYTES;
}
