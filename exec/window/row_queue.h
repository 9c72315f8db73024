/*
 * The sorted rows that one thread's window functions can see, with the places where partitions and
 * groups of peers begin.
 *
 * Rows are known by an index that counts from the start of the morsel. They join at the end, and
 * leave at the front when no function can look back at them, so only a function that needs a whole
 * partition makes the queue hold one. When its rows outgrow their allowance, all but the last move
 * to paged arrays, from which their cells are copied as they are wanted.
 */
#pragma once

#include "exec/paged/paged_rows.h"
#include "exec/sort/in_memory/normalised_key.h"

typedef enum RowMark { MARK_PEER, MARK_NEW_GROUP, MARK_NEW_PARTITION } RowMark;

typedef struct RowQueue {
    /* Set by the owner, with the rest zeroed. */
    const RowLayout *layout;
    NormalisedKey key;       /* peers agree in it */
    uint64_t partition_bits; /* and the rows of a partition in these first bits of it */
    MemoryContext *memory;   /* an aset */
    bool copies_rows;        /* those that it is given are soon overwritten */
    PagedStore *store;

    uint64_t first_needed;
    uint64_t start, end; /* the indexes that it holds in memory */
    uint8_t **rows;
    uint8_t *marks;
    size_t capacity;
    MemoryContext *copies;
    uint64_t last_group, last_partition; /* where the last of each begins */

    /* The rows just before `start`, and their marks. */
    PagedRows paged;
    PagedArray paged_marks;
    ByteBuffer *rooms; /* for the bytes of their values: one for each cell, and one more */
} RowQueue;

/* The rows of one partition, as far as they are known. */
typedef struct WindowPartition {
    RowQueue *queue;
    uint64_t start, end;
    MemoryContext *strings; /* for the bytes of a batch's results */
} WindowPartition;

Value row_queue_paged_value(RowQueue *queue, const Cell *cell, uint64_t index);
RowMark row_queue_paged_mark(RowQueue *queue, uint64_t index);

/*
 * As cell_value(), with the commonest cells inlined. The value's bytes last until the same cell of
 * another row is read.
 */
static inline Value
partition_value(const WindowPartition *partition, const Cell *cell, uint64_t index)
{
    RowQueue *queue = partition->queue;

    assert(index < partition->end);
    if (UNLIKELY(index < queue->start))
        return row_queue_paged_value(queue, cell, index);
    const uint8_t *row = queue->rows[index - queue->start];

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

Value row_queue_paged_other_value(RowQueue *queue, const Cell *cell, uint64_t index);
Value row_queue_paged_result(RowQueue *queue, const Cell *cell, uint64_t index,
                             MemoryContext *strings);

/* A value to compare with one from partition_value(), whose bytes it leaves alone. */
static inline Value
partition_other_value(const WindowPartition *partition, const Cell *cell, uint64_t index)
{
    if (UNLIKELY(index < partition->queue->start))
        return row_queue_paged_other_value(partition->queue, cell, index);
    return partition_value(partition, cell, index);
}

/* A value whose bytes last as long as the batch that is being made. */
static inline Value
partition_result(const WindowPartition *partition, const Cell *cell, uint64_t index)
{
    if (UNLIKELY(index < partition->queue->start))
        return row_queue_paged_result(partition->queue, cell, index, partition->strings);
    return partition_value(partition, cell, index);
}

static inline RowMark
partition_mark(const WindowPartition *partition, uint64_t index)
{
    if (UNLIKELY(index < partition->queue->start))
        return row_queue_paged_mark(partition->queue, index);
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

/* After the owner has set its fields. The struct must stay where it is. */
Status row_queue_open(RowQueue *queue);

Status row_queue_add(RowQueue *queue, Rows rows);

/* Point at the rows from `first` to below `end`. Those that are paged are copied into `memory`. */
Status row_queue_list(RowQueue *queue, uint64_t first, uint64_t end, MemoryContext *memory,
                      uint8_t **pointers, Error *err);

/* No row before `index` will be looked at again. */
Status row_queue_release(RowQueue *queue, uint64_t index);

/* Empty it for the next morsel. */
void row_queue_restart(RowQueue *queue);

/* Where the next partition from `index` on begins, or the end of the queue. */
uint64_t row_queue_next_partition(RowQueue *queue, uint64_t index);
