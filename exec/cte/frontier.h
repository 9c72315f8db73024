/* The rows that a recursion has yet to visit. frontier.c tells how they spill. */
#pragma once

#include "exec/paged/paged_array.h"
#include "exec/plan.h"

/* It holds no address that is used, so it may be copied as it is. */
typedef struct QueuedRow {
    size_t size_bytes : 63;
    size_t is_batch : 1; /* `values` is a packed batch, which stands for all its rows */
    uint64_t number;     /* its place in order of arrival */
    uint64_t next;       /* in a run, the offset of the row after it; otherwise 0 */
    char values[];       /* packed values: the keys, and then the columns */
} QueuedRow;

/* Oldest first, or with keys, least first. */
typedef struct Frontier {
    PagedStore *store;
    const SortKey *keys;
    uint32_t nkeys;
    uint64_t narrived;

    /* Rows are read from `front`. With keys it has the runs, and `back` serves to merge them. */
    PagedArray front, back;
    uint64_t front_offset; /* without keys: of the oldest row */

    MemoryContext *memory; /* an aset, for the heap and its rows */
    QueuedRow **heap;
    size_t nheaped, heap_capacity;
    size_t nruns; /* rows in the heap that lead to others */
    size_t heaped_bytes, checked_bytes;
} Frontier;

/* The struct must stay where it is. */
Status frontier_init(Frontier *queue, const SortKey *keys, uint32_t nkeys, PagedStore *store,
                     MemoryContext *parent);

/* The row is copied. The caller sets its size, `is_batch` and its values. */
Status frontier_push(Frontier *queue, QueuedRow *row, Error *err);

/* Take the next row, and copy it into `memory`. It is NULL if there is none. */
Status frontier_pop(Frontier *queue, MemoryContext *memory, QueuedRow **row, Error *err);

bool frontier_batch_is_next(Frontier *queue);
