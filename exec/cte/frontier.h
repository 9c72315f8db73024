/* The rows that a recursion has yet to visit, and those it has met. They are kept in memory. */
#pragma once

#include "exec/plan.h"

/* Values, followed by the bytes of their strings. */
typedef struct QueuedRow {
    struct QueuedRow *next;
    size_t size_bytes : 63;
    size_t is_batch : 1; /* `values` is the room of a packed batch, which stands for all its rows */
    uint64_t number;     /* in a queue, its place in order of arrival; in a set, its hash */
    Value values[];
} QueuedRow;

/* Row `row` of the columns of `first`, then of `second` if there is one. */
Status queued_row_create(const Batch *first, const Batch *second, uint32_t row,
                         MemoryContext *memory, QueuedRow **created);

Status queued_batch_create(const Batch *batch, MemoryContext *memory, QueuedRow **created);

/* Oldest first, or with keys, least first. The keys are the values from `first_key` on. */
typedef struct Frontier {
    MemoryContext *memory;
    const SortKey *keys;
    uint32_t nkeys, first_key;
    uint64_t narrived;
    QueuedRow *oldest, *newest;
    QueuedRow **heap;
    size_t nheaped, heap_capacity;
} Frontier;

Status frontier_push(Frontier *queue, QueuedRow *row);
QueuedRow *frontier_pop(Frontier *queue); /* NULL if it is empty */

typedef struct RowSet {
    MemoryContext *memory;
    QueuedRow **buckets;
    size_t nbuckets, nrows;
} RowSet;

Status row_set_add(RowSet *set, const Batch *batch, uint32_t row, uint64_t hash, bool *is_new);
