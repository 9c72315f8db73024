/* The pages of a row list. */
#include "storage/rows/row_list.h"

#include "storage/vector/hash.h"

#define MIN_PAGE_BYTES 256
#define MIN_STAGGERED_BYTES (8 * KIB)
#define PAGE_OVERHEAD_BYTES (sizeof(RowPage) + 16)

/* A power of two where it can be, which no kind of context rounds up. */
static size_t
page_bytes(uint32_t capacity, const RowPager *pager)
{
    size_t needed = PAGE_OVERHEAD_BYTES + (size_t)capacity * pager->row_bytes;

    return MAX(needed, MIN(next_power_of_two(needed), pager->max_page_bytes));
}

Status
row_list_add_page(RowList *list, const RowPager *pager, uint32_t nwanted)
{
    uint64_t wanted_bytes = PAGE_OVERHEAD_BYTES + MAX(list->nrows, nwanted) * pager->row_bytes;
    size_t size = MIN(next_power_of_two(MAX(wanted_bytes, MIN_PAGE_BYTES)), pager->max_page_bytes);
    uint32_t capacity = size > PAGE_OVERHEAD_BYTES + pager->row_bytes
                            ? (uint32_t)((size - PAGE_OVERHEAD_BYTES) / pager->row_bytes)
                            : 1;
    RowPage *page;

    size = page_bytes(capacity, pager);
    if (pager->staggers && size >= MIN_STAGGERED_BYTES && list->nrows < 2 * (uint64_t)capacity &&
        capacity > 64) {
        capacity -= (uint32_t)(hash_word((uintptr_t)list % (64 * KIB), 0) >> 32) % (capacity / 2);
        size = PAGE_OVERHEAD_BYTES + (size_t)capacity * pager->row_bytes;
    }
    TRY_ALLOC(page, context_alloc(pager->memory, size));
    *page = (RowPage){.capacity = capacity};
    *(list->last != NULL ? &list->last->next : &list->first) = page;
    list->last = page;
    return STATUS_OK;
}
