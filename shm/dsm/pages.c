/*
 * Free runs of pages stand in doubly linked lists, or bins, by their length. A run that is given
 * back merges with its free neighbours at once, so no two free runs are adjacent.
 */
#include "shm/dsm/pages.h"

/* How many runs of nearly the right length to try before splitting a longer one. */
#define NEAR_FITS 8

/* Each length below 8 has a bin of its own. From there on, each doubling spans four bins. */
static uint32_t
bin_of(uint32_t npages)
{
    uint32_t shift = npages < 8 ? 0 : bit_width(npages) - 3;

    return 4 * shift + (npages >> shift);
}

static void
run_link(PageAllocator *pages, uint32_t first, uint32_t npages)
{
    uint32_t bin = bin_of(npages);
    uint32_t next = pages->bins[bin];

    pages->tags[first + npages - 1].nfree = npages;
    pages->tags[first] = (PageTag){.nfree = npages, .previous = NO_PAGE, .next = next};
    if (next != NO_PAGE)
        pages->tags[next].previous = first;
    pages->bins[bin] = first;
    pages->filled_bins[bin / 64] |= (uint64_t)1 << (bin % 64);
}

static void
run_unlink(PageAllocator *pages, uint32_t first)
{
    PageTag tag = pages->tags[first];
    uint32_t bin = bin_of(tag.nfree);

    if (tag.next != NO_PAGE)
        pages->tags[tag.next].previous = tag.previous;
    if (tag.previous != NO_PAGE)
        pages->tags[tag.previous].next = tag.next;
    else
        pages->bins[bin] = tag.next;
    if (pages->bins[bin] == NO_PAGE)
        pages->filled_bins[bin / 64] &= ~((uint64_t)1 << (bin % 64));
}

void
pages_init(PageAllocator *pages, PageTag *tags, uint32_t npages)
{
    *pages = (PageAllocator){.tags = tags, .npages = npages, .nfree = npages};
    for (uint32_t bin = 0; bin < PAGE_NBINS; bin++)
        pages->bins[bin] = NO_PAGE;
    run_link(pages, 0, npages);
}

static uint32_t
find_in_bin(const PageAllocator *pages, uint32_t npages, uint32_t ntries)
{
    uint32_t first = pages->bins[bin_of(npages)];

    for (; first != NO_PAGE && ntries > 0; first = pages->tags[first].next, ntries--)
        if (pages->tags[first].nfree >= npages)
            return first;
    return NO_PAGE;
}

static uint32_t
find_in_higher_bin(const PageAllocator *pages, uint32_t npages)
{
    for (uint32_t bin = bin_of(npages) + 1; bin < PAGE_NBINS; bin = (bin / 64 + 1) * 64) {
        uint64_t filled = pages->filled_bins[bin / 64] >> (bin % 64);

        if (filled != 0)
            return pages->bins[bin + (uint32_t)__builtin_ctzll(filled)];
    }
    return NO_PAGE;
}

uint32_t
pages_take(PageAllocator *pages, uint32_t npages)
{
    assert(npages > 0);

    /* A run in the same bin may be too short, while any in a higher bin is long enough. */
    uint32_t first = find_in_bin(pages, npages, NEAR_FITS);

    if (first == NO_PAGE)
        first = find_in_higher_bin(pages, npages);
    if (first == NO_PAGE)
        first = find_in_bin(pages, npages, UINT32_MAX);
    if (first == NO_PAGE)
        return NO_PAGE;

    uint32_t nleft = pages->tags[first].nfree - npages;

    run_unlink(pages, first);
    if (nleft > 0)
        run_link(pages, first + npages, nleft);
    pages->tags[first].nfree = 0;
    pages->tags[first + npages - 1].nfree = 0;
    pages->nfree -= npages;
    return first;
}

PageRun
pages_give(PageAllocator *pages, PageRun run)
{
    uint32_t end = run.first + run.npages;
    uint32_t nbefore = run.first > 0 ? pages->tags[run.first - 1].nfree : 0;
    uint32_t nafter = end < pages->npages ? pages->tags[end].nfree : 0;
    PageRun merged = {run.first - nbefore, nbefore + run.npages + nafter};

    assert(pages->tags[run.first].nfree == 0 && pages->tags[end - 1].nfree == 0);
    if (nbefore > 0)
        run_unlink(pages, merged.first);
    if (nafter > 0)
        run_unlink(pages, end);
    run_link(pages, merged.first, merged.npages);
    pages->nfree += run.npages;
    return merged;
}

bool
pages_next_free(const PageAllocator *pages, PageRun *run)
{
    uint32_t first = run->npages > 0 ? pages->tags[run->first].next : NO_PAGE;
    uint32_t bin = run->npages > 0 ? bin_of(run->npages) : PAGE_NBINS;

    while (first == NO_PAGE && bin > 0)
        first = pages->bins[--bin];
    if (first == NO_PAGE)
        return false;
    *run = (PageRun){first, pages->tags[first].nfree};
    return true;
}
