/*
 * A region's pages come from the page allocator (pages.h). This file adds what the kernel must be
 * told: which pages are writable, which frames are huge, and which pages it may take back. Every
 * page in use has its `resident` bit, and in a huge frame all the bits are alike.
 */
#include "shm/dsm/region.h"

#include "shm/base/poison.h"
#include "shm/base/system.h"

#include <unistd.h>

#define MAX_REGION_BYTES ((size_t)INT32_MAX * PAGE_BYTES)

static char *
page_address(const Region *region, uint32_t page)
{
    return region->base + (size_t)page * PAGE_BYTES;
}

static bool
advise(const Region *region, uint32_t first, uint32_t end, int advice)
{
    return madvise(page_address(region, first), (size_t)(end - first) * PAGE_BYTES, advice) == 0;
}

/* The bits of the pages from `page` to `end` that lie in the word of `page`. */
static uint64_t
word_mask(uint32_t page, uint32_t end)
{
    uint64_t mask = UINT64_MAX << (page % 64);

    return end / 64 == page / 64 ? mask & ~(UINT64_MAX << (end % 64)) : mask;
}

static uint32_t
next_word_start(uint32_t page)
{
    return (page / 64 + 1) * 64;
}

static bool
any_page_is(const Region *region, uint32_t first, uint32_t end, bool resident)
{
    uint64_t flip = resident ? 0 : UINT64_MAX;

    for (uint32_t page = first; page < end; page = next_word_start(page))
        if (((region->resident[page / 64] ^ flip) & word_mask(page, end)) != 0)
            return true;
    return false;
}

static void
mark_pages(Region *region, uint32_t first, uint32_t end, bool resident)
{
    for (uint32_t page = first; page < end; page = next_word_start(page)) {
        uint64_t *word = &region->resident[page / 64];
        uint64_t changed = (resident ? ~*word : *word) & word_mask(page, end);
        size_t changed_bytes = (size_t)__builtin_popcountll(changed) * PAGE_BYTES;

        *word ^= changed;
        region->resident_bytes += resident ? changed_bytes : -changed_bytes;
    }
}

static uint32_t
frame_start(const Region *region, uint32_t page)
{
    return page & ~(region->frame_npages - 1);
}

static uint32_t
frame_end(const Region *region, uint32_t end)
{
    return (uint32_t)align_up(end, region->frame_npages);
}

static bool
in_huge_frame(const Region *region, uint32_t page)
{
    if (region->kind != REGION_TRANSPARENT)
        return region->kind == REGION_HUGETLB;
    return page >= region->frame_npages && !region->split[page / region->frame_npages];
}

Region *
region_map(size_t size_bytes, RegionPages kind, size_t frame_bytes)
{
    size_bytes = align_up(MIN(size_bytes, MAX_REGION_BYTES - frame_bytes), frame_bytes);

    size_t npages = size_bytes / PAGE_BYTES;
    size_t bitmap_bytes = align_up(npages, 64) / 8;
    size_t tags_bytes = npages * sizeof(PageTag);
    size_t total_bytes = sizeof(Region) + bitmap_bytes + tags_bytes + size_bytes / frame_bytes;
    char *base = kind == REGION_HUGETLB ? system_map_hugetlb(size_bytes, frame_bytes)
                                        : system_reserve(size_bytes, frame_bytes);
    Region *region = base != NULL ? system_map(total_bytes, 0) : NULL;

    if (region == NULL) {
        if (base != NULL)
            munmap(base, size_bytes);
        return NULL;
    }
    madvise(region, total_bytes, MADV_NOHUGEPAGE);

    char *arrays = (char *)(region + 1);

    *region = (Region){
        .base = base,
        .size_bytes = size_bytes,
        .kind = kind,
        .frame_npages = (uint32_t)(frame_bytes / PAGE_BYTES),
        .committed = kind == REGION_HUGETLB ? (uint32_t)npages : 0,
        .resident = (uint64_t *)arrays,
        .split = (bool *)(arrays + bitmap_bytes + tags_bytes),
        .bookkeeping_bytes = total_bytes,
    };
    pages_init(&region->pages, (PageTag *)(arrays + bitmap_bytes), (uint32_t)npages);
    if (kind != REGION_HUGETLB) {
        advise(region, 0, region->frame_npages, MADV_NOHUGEPAGE);
        region_set_kind(region, kind);
    }
    return region;
}

void
region_unmap(Region *region)
{
    ALLOW_ACCESS(region->base, (size_t)region->high_water * PAGE_BYTES);
    munmap(region->base, region->size_bytes);
    munmap(region, region->bookkeeping_bytes);
}

void
region_set_kind(Region *region, RegionPages kind)
{
    uint32_t untouched = MAX(region->high_water, region->frame_npages);

    region->kind = kind;
    region->nsplit = 0;
    if (kind == REGION_SMALL) {
        advise(region, 0, region->pages.npages, MADV_NOHUGEPAGE);
        return;
    }
    for (uint32_t frame = 1; frame < untouched / region->frame_npages; frame++) {
        region->split[frame] = true;
        region->nsplit++;
    }
    advise(region, untouched, region->pages.npages, MADV_HUGEPAGE);
}

/* A page of the kernel's may be several of ours: 16 on arm64 with 64 kB pages. */
static uint32_t
kernel_page_npages(void)
{
    return (uint32_t)((size_t)getpagesize() / PAGE_BYTES);
}

/* An eighth more than is needed, because each call stalls the page faults of other threads. */
static bool
commit_up_to(Region *region, uint32_t end)
{
    if (end <= region->committed)
        return true;
    end = MIN(frame_end(region, end + end / 8), region->pages.npages);
    if (!system_commit(page_address(region, region->committed),
                       (size_t)(end - region->committed) * PAGE_BYTES))
        return false;
    region->committed = end;
    return true;
}

/* Make pages usable, and count them as resident with all that a touch of them would bring in. */
static NO_INLINE bool
admit_cold_pages(Region *region, uint32_t first, uint32_t end)
{
    if (!commit_up_to(region, end))
        return false;
    first -= first % kernel_page_npages();
    end = (uint32_t)align_up(end, kernel_page_npages());
    if (in_huge_frame(region, first))
        first = frame_start(region, first);
    if (in_huge_frame(region, end - 1))
        end = frame_end(region, end);
    /* Past a cgroup's limit a touch would be SIGBUS, where this merely fails. */
    if (region->kind == REGION_HUGETLB && !advise(region, first, end, MADV_POPULATE_WRITE))
        return false;
    mark_pages(region, first, end, true);
    region->high_water = MAX(region->high_water, frame_end(region, end));
    return true;
}

void *
region_take(Region *region, size_t size_bytes)
{
    if (size_bytes > (size_t)region->pages.nfree * PAGE_BYTES)
        return NULL;

    uint32_t npages = (uint32_t)(size_bytes / PAGE_BYTES);
    uint32_t first = pages_take(&region->pages, npages);

    if (first == NO_PAGE)
        return NULL;
    if (any_page_is(region, first, first + npages, false) &&
        !admit_cold_pages(region, first, first + npages)) {
        pages_give(&region->pages, (PageRun){first, npages});
        return NULL;
    }
    return page_address(region, first);
}

/* Give free pages of one frame back to the kernel, splitting the frame if need be. */
static void
release_pages(Region *region, uint32_t first, uint32_t end)
{
    if (first >= end || !any_page_is(region, first, end, true))
        return;
    if (end - first < region->frame_npages && in_huge_frame(region, first)) {
        /* Without this the kernel would fill the hole again to make a huge page. */
        if (region->kind == REGION_HUGETLB ||
            !advise(region, frame_start(region, first), frame_end(region, end), MADV_NOHUGEPAGE))
            return;
        region->split[first / region->frame_npages] = true;
        region->nsplit++;
    }
    /* The second advice is for a host that has called mlockall(); it needs Linux 5.18. */
    if (advise(region, first, end, MADV_DONTNEED) ||
        advise(region, first, end, MADV_DONTNEED_LOCKED))
        mark_pages(region, first, end, false);
}

/* Let the split frames between `first` and `end`, which are wholly free, be huge again. */
static NO_INLINE void
unsplit_frames(Region *region, uint32_t first, uint32_t end)
{
    for (uint32_t page = first; page < end; page += region->frame_npages) {
        if (!region->split[page / region->frame_npages])
            continue;
        release_pages(region, page, page + region->frame_npages);
        advise(region, page, page + region->frame_npages, MADV_HUGEPAGE);
        region->split[page / region->frame_npages] = false;
        region->nsplit--;
    }
}

void
region_give(Region *region, void *memory, size_t size_bytes)
{
    PageRun run = {(uint32_t)((size_t)((char *)memory - region->base) / PAGE_BYTES),
                   (uint32_t)(size_bytes / PAGE_BYTES)};
    PageRun hole = pages_give(&region->pages, run);

    if (UNLIKELY(region->nsplit > 0))
        unsplit_frames(region, MAX(frame_start(region, run.first), frame_end(region, hole.first)),
                       MIN(frame_end(region, run.first + run.npages),
                           frame_start(region, hole.first + hole.npages)));
}

size_t
region_trim(Region *region, size_t wanted_bytes, bool may_split)
{
    size_t before = region->resident_bytes;
    uint32_t unit = may_split ? kernel_page_npages() : region->frame_npages;
    PageRun run = {0};

    while (before - region->resident_bytes < wanted_bytes &&
           pages_next_free(&region->pages, &run) && run.npages >= unit) {
        uint32_t first = (uint32_t)align_up(run.first, unit);
        uint32_t end = MIN((run.first + run.npages) & ~(unit - 1), region->high_water);

        /* From the back, because the front of a run is what gets used next. */
        while (end > first && before - region->resident_bytes < wanted_bytes) {
            uint32_t start = MAX(first, frame_start(region, end - 1));

            release_pages(region, start, end);
            end = start;
        }
    }
    return before - region->resident_bytes;
}
