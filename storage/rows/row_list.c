/*
 * Sizing the pages of a row list. A new page has room for as many rows as the list already has, up
 * to the pager's largest size.
 */
#include "storage/rows/row_list.h"

#include "storage/vector/hash.h"

#define MIN_PAGE_BYTES 256
#define MIN_STAGGERED_BYTES (8 * KIB)
#define MIN_STAGGERED_ROWS 64
#define PAGE_OVERHEAD_BYTES (sizeof(RowPage) + 16)

/* A page is a power of two in size where it can be, since no kind of context rounds that up. */
static size_t
page_bytes(uint32_t capacity, const RowPager *pager)
{
    size_t needed = PAGE_OVERHEAD_BYTES + (size_t)capacity * pager->row_bytes;

    return MAX(needed, MIN(next_power_of_two(needed), pager->max_page_bytes));
}

/* Cutting short a list's first few large pages shifts the rows of all its later ones too. */
static bool
should_stagger(const RowList *list, size_t size_bytes, uint32_t capacity)
{
    return size_bytes >= MIN_STAGGERED_BYTES && capacity > MIN_STAGGERED_ROWS &&
           list->nrows < 2 * (uint64_t)capacity;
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
    if (pager->staggers && should_stagger(list, size, capacity)) {
        uint32_t own_number = (uint32_t)(hash_word((uintptr_t)list % (64 * KIB), 0) >> 32);

        capacity -= own_number % (capacity / 2);
        size = PAGE_OVERHEAD_BYTES + (size_t)capacity * pager->row_bytes;
    }
    TRY_ALLOC(page, context_alloc(pager->memory, size));
    *page = (RowPage){.capacity = capacity};
    if (list->last != NULL)
        list->last->next = page;
    else
        list->first = page;
    list->last = page;
    return STATUS_OK;
}

Status
row_cursor_renew(RowCursor *cursor, RowList *list, const RowPager *pager, uint32_t nwanted)
{
    Rows rest;

    if (list->last == NULL || list->last->nrows == list->last->capacity)
        TRY(row_list_add_page(list, pager, nwanted));
    TRY(row_list_extend(list, pager, UINT32_MAX, &rest));
    *cursor = (RowCursor){rest.first, rest.first + rest.count * rest.stride};
    return STATUS_OK;
}

void
row_cursor_close(RowCursor *cursor, RowList *list, const RowPager *pager)
{
    if (cursor->next != cursor->end) {
        uint32_t nunused = (uint32_t)((size_t)(cursor->end - cursor->next) / pager->row_bytes);

        list->last->nrows -= nunused;
        list->nrows -= nunused;
    }
    *cursor = (RowCursor){0};
}

Rows
row_list_pop(RowList *list, const RowPager *pager, uint8_t *staged, uint32_t capacity)
{
    RowPage *page = list->first;
    Rows rows = {.first = staged, .stride = pager->row_bytes};

    if (page->nrows > capacity / 2) {
        rows.first = page->rows;
        rows.count = page->nrows;
        page = page->next;
    } else {
        for (; page != NULL && rows.count + page->nrows <= capacity; page = page->next) {
            memcpy(staged + rows.count * rows.stride, page->rows, page->nrows * rows.stride);
            rows.count += page->nrows;
        }
    }
    *list = (RowList){page, page != NULL ? list->last : NULL, list->nrows - rows.count};
    return rows;
}
