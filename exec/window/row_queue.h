/*
 * The sorted rows that one thread's window functions can see, with the places where partitions and
 * groups of peers begin.
 *
 * Rows are known by an index that counts from the start of the morsel. They join at the end, and
 * leave at the front when no function can look back at them, so only a function that needs a whole
 * partition makes the queue hold one.
 */
#pragma once

#include "exec/sort/in_memory/normalised_key.h"

typedef enum RowMark { MARK_PEER, MARK_NEW_GROUP, MARK_NEW_PARTITION } RowMark;

typedef struct RowQueue {
    /* Set by the owner, with the rest zeroed. */
    const RowLayout *layout;
    NormalisedKey key;       /* peers agree in it */
    uint64_t partition_bits; /* and the rows of a partition in these first bits of it */
    MemoryContext *memory;   /* an aset */
    bool copies_rows;        /* those that it is given are soon overwritten */

    uint64_t start, end; /* the indexes that it holds */
    uint8_t **rows;
    uint8_t *marks;
    size_t capacity;
    MemoryContext *copies;
    uint64_t last_group, last_partition; /* where the last of each begins */
} RowQueue;

/* The rows of one partition, as far as they are known. */
typedef struct WindowPartition {
    const RowQueue *queue;
    uint64_t start, end;
} WindowPartition;

static inline uint8_t *
partition_row(const WindowPartition *partition, uint64_t index)
{
    assert(index >= partition->queue->start && index < partition->end);
    return partition->queue->rows[index - partition->queue->start];
}

/* As cell_value(), with the commonest cells inlined. */
static inline Value
partition_value(const WindowPartition *partition, const Cell *cell, uint64_t index)
{
    const uint8_t *row = partition_row(partition, index);

    if (cell->tag_offset != NO_TAG && row[cell->tag_offset] == TYPE_NULL)
        return value_null();
    if (cell->layout == LAYOUT_INTEGER && cell->width_bytes <= 4) {
        uint64_t mask = ((uint64_t)1 << 8 * cell->width_bytes) - 1;

        return value_integer(cell->base + (int64_t)(load_unsigned(row + cell->offset, 4) & mask));
    }
    if (cell->layout == LAYOUT_REAL &&
        (cell->tag_offset == NO_TAG || row[cell->tag_offset] == TYPE_REAL))
        return (Value){.type = TYPE_REAL, .integer = (int64_t)load_unsigned(row + cell->offset, 8)};
    return cell_value(cell, row);
}

static inline RowMark
partition_mark(const WindowPartition *partition, uint64_t index)
{
    return partition->queue->marks[index - partition->queue->start];
}

/* Where the group of peers that holds this row ends. */
static inline uint64_t
partition_group_end(const WindowPartition *partition, uint64_t index)
{
    do
        index++;
    while (index < partition->end && partition_mark(partition, index) == MARK_PEER);
    return index;
}

Status row_queue_add(RowQueue *queue, Rows rows);

/* No row before `index` will be looked at again. */
Status row_queue_release(RowQueue *queue, uint64_t index);

/* Empty it for the next morsel. */
void row_queue_restart(RowQueue *queue);

/* Where the next partition from `index` on begins, or the end of the queue. */
uint64_t row_queue_next_partition(const RowQueue *queue, uint64_t index);
