/*
 * A growing list of rows in pages, filled by one thread. Rows never move. Pages start small and
 * double, so that a partition with three rows costs little.
 */
#pragma once

#include "storage/rows/row_layout.h"

typedef struct RowPage {
    struct RowPage *next;
    uint32_t nrows;
    uint32_t capacity;
    uint8_t rows[]; /* aligned to 8 bytes, and followed by 16 that may be read */
} RowPage;

/* Zeroed memory is an empty list. */
typedef struct RowList {
    RowPage *first, *last;
    uint64_t nrows;
} RowList;

/* Where a list's pages come from. */
typedef struct RowPager {
    MemoryContext *memory;
    uint32_t row_bytes;
    uint32_t max_page_bytes; /* but a page holds at least one row */
                             /*
                              * Lists that fill at one rate would all write to the same few sets of the cache. This cuts some
                              * pages of each short by an amount of its own.
                              */
    bool staggers;
} RowPager;

Status row_list_add_page(RowList *list, const RowPager *pager, uint32_t nwanted);

/* Add between 1 and `nwanted` adjacent rows, dirty. */
static inline Status
row_list_extend(RowList *list, const RowPager *pager, uint32_t nwanted, Rows *added)
{
    RowPage *page = list->last;

    if (UNLIKELY(page == NULL || page->nrows == page->capacity)) {
        TRY(row_list_add_page(list, pager, nwanted));
        page = list->last;
    }
    *added = (Rows){.first = page->rows + (size_t)page->nrows * pager->row_bytes,
                    .stride = pager->row_bytes,
                    .count = MIN(nwanted, page->capacity - page->nrows)};
    page->nrows += added->count;
    list->nrows += added->count;
    return STATUS_OK;
}
