/*
 * A growing list of rows in pages, filled by one thread. Rows never move. Pages start small and
 * double, so that a partition with three rows costs little.
 *
 * To partition rows, the join and the aggregate keep a list for each partition, and beside the
 * lists an array of RowCursors, through which they add one row at a time.
 */
#pragma once

#include "storage/rows/row_layout.h"

typedef struct RowPage {
    struct RowPage *next;
    uint32_t nrows;
    uint32_t capacity;
    uint8_t rows[]; /* aligned to 8 bytes, and followed by 16 that may be read */
} RowPage;

/* Fetching a stretch in order is several times faster than missing each of its lines at random. */
static inline void
prefetch_range(const void *first, const void *end)
{
    for (const char *line = first; line < (const char *)end; line += CACHE_LINE_BYTES)
        __builtin_prefetch(line);
}

/*
 * On reaching a page, start loading the next. The more workers share the rows, the smaller their
 * pages, and a small one ends before the processor has noticed that it is read in order. With 16
 * workers this saves a twelfth of a large join.
 */
static inline void
row_page_prefetch_next(const RowPage *page, size_t row_bytes)
{
    if (page->next != NULL)
        prefetch_range(page->next, page->next->rows + MIN(page->nrows * row_bytes, KIB));
}

/* Zeroed memory is an empty list. */
typedef struct RowList {
    RowPage *first, *last;
    uint64_t nrows;
} RowList;

/*
 * Where a list's pages come from. Lists that fill at one rate would all write to the same few sets
 * of the cache, so `staggers` cuts some pages of each short by an amount of its own.
 */
typedef struct RowPager {
    MemoryContext *memory;
    uint32_t row_bytes;
    uint32_t max_page_bytes; /* but a page holds at least one row */
    bool staggers;
} RowPager;

/*
 * A write cursor: the unused part of a list's last page. The cursors of many lists lie side by side
 * in an array, whereas the pages' own headers would compete for a few sets of the cache. Zeroed
 * memory is a cursor with no room left.
 */
typedef struct RowCursor {
    uint8_t *next, *end;
} RowCursor;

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

/* Give a cursor the rest of a page. The list counts all that as rows until the cursor is closed. */
Status row_cursor_renew(RowCursor *cursor, RowList *list, const RowPager *pager, uint32_t nwanted);
void row_cursor_close(RowCursor *cursor, RowList *list, const RowPager *pager);

/* Add one dirty row. `row_bytes` is the pager's, passed apart so that it can be a constant. */
static ALWAYS_INLINE Status
row_cursor_add(RowCursor *cursor, RowList *list, const RowPager *pager, size_t row_bytes,
               uint8_t **row)
{
    if (UNLIKELY(cursor->next == cursor->end))
        TRY(row_cursor_renew(cursor, list, pager, 1));
    *row = cursor->next;
    cursor->next += row_bytes;
    return STATUS_OK;
}

/*
 * Remove adjacent rows from the front of a list that has some: a large page where it lies, or small
 * ones put together in `staged`, which holds `capacity` rows. The pages are not freed.
 */
Rows row_list_pop(RowList *list, const RowPager *pager, uint8_t *staged, uint32_t capacity);
