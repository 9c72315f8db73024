/*
 * A page allocator that coalesces. It deals in page numbers and never touches the pages, so free
 * ones can be given back to the kernel. Taking and giving are constant time: free runs stand in
 * lists by size, four lists to a power of two (Masmano et al., "TLSF", 2004), and tags at both ends
 * of every run lead to its neighbours. The caller locks.
 */
#pragma once

#include "shm/base/compiler.h"

#define PAGE_BYTES (4 * KIB)
#define NO_PAGE UINT32_MAX
#define PAGE_NBINS 128

typedef struct PageRun {
    uint32_t first;
    uint32_t npages;
} PageRun;

/* Meaningful only for the first and the last page of a run. */
typedef struct PageTag {
    uint32_t nfree; /* the length of the run if it is free, else 0 */
    uint32_t previous;
    uint32_t next;
} PageTag;

typedef struct PageAllocator {
    PageTag *tags;
    uint32_t npages;
    uint32_t nfree;
    uint64_t filled_bins[PAGE_NBINS / 64];
    uint32_t bins[PAGE_NBINS];
} PageAllocator;

/* `tags` has an entry for each page; it may be dirty, and is touched only where runs end. */
void pages_init(PageAllocator *pages, PageTag *tags, uint32_t npages);

/* The front of a small run that fits; NO_PAGE only if none does. */
uint32_t pages_take(PageAllocator *pages, uint32_t npages);

/* Returns the free run that the pages have become part of. */
PageRun pages_give(PageAllocator *pages, PageRun run);

/* Step through the free runs, roughly longest first. Start with a zeroed run. */
bool pages_next_free(const PageAllocator *pages, PageRun *run);
