/* Adding, marking and releasing rows. */
#include "exec/window/row_queue.h"

#include "exec/sort/in_memory/tuple_sequence.h"

static Status
reserve(RowQueue *queue, size_t count)
{
    size_t old = queue->capacity, capacity = MAX(count, old + old / 2);

    if (count <= old)
        return STATUS_OK;
    TRY_ALLOC(queue->rows,
              context_resize(queue->memory, (void *)queue->rows, old * sizeof *queue->rows,
                             capacity * sizeof *queue->rows));
    TRY_ALLOC(queue->marks, context_resize(queue->memory, queue->marks, old, capacity));
    queue->capacity = capacity;
    return STATUS_OK;
}

/* Point each of `rows` at a copy. */
static Status
copy_rows(RowQueue *queue, uint8_t **rows, size_t count)
{
    size_t row_bytes = queue->layout->row_bytes;

    if (queue->copies == NULL)
        TRY_ALLOC(queue->copies, context_create(queue->memory, CONTEXT_BUMP, "Window rows"));
    for (size_t done = 0; done < count; done += KEY_BLOCK_ROWS) {
        uint32_t n = (uint32_t)MIN(count - done, KEY_BLOCK_ROWS);
        uint8_t *copy;

        TRY_NEW_DIRTY(copy, n * row_bytes + ROW_PADDING_BYTES, queue->copies);
        for (uint32_t i = 0; i < n; i++, copy += row_bytes) {
            row_copy(copy, rows[done + i], row_bytes);
            rows[done + i] = copy;
        }
        TRY(rows_copy_strings(queue->layout, rows_at(rows + done, n), queue->copies));
    }
    return STATUS_OK;
}

/*
 * Mark each row but the first. A RowMark counts the ways in which a row differs from the one before
 * it: in the whole key, and in the partition's part of it.
 */
static void
mark_block(const RowQueue *queue, Rows rows, uint8_t *marks)
{
    const NormalisedKey *key = &queue->key;
    uint64_t words[KEY_BLOCK_ROWS], next = key_advance(key, 0);
    uint64_t partition_mask =
        queue->partition_bits >= WORD_BITS ? UINT64_MAX : ~(UINT64_MAX >> queue->partition_bits);

    key_words(key, 0, rows, words);
    for (uint32_t i = 1; i < rows.count; i++) {
        uint64_t difference = words[i - 1] ^ words[i];

        marks[i] = (difference != 0) + ((difference & partition_mask) != 0);
        if (next < key->nbits && difference == 0) {
            uint64_t common = key_common_bits(key, next, rows.pointers[i - 1], rows.pointers[i]);

            marks[i] = (common < key->nbits) + (common < queue->partition_bits);
        }
    }
}

Status
row_queue_add(RowQueue *queue, Rows rows)
{
    size_t held = queue->end - queue->start, count = held + rows.count;

    TRY(reserve(queue, count));
    for (uint32_t i = 0; i < rows.count; i++)
        queue->rows[held + i] = rows_get(&rows, i);
    if (queue->copies_rows)
        TRY(copy_rows(queue, queue->rows + held, rows.count));
    if (held == 0)
        queue->marks[0] = MARK_NEW_PARTITION;
    for (size_t i = MAX(held, 1) - 1; i + 1 < count; i += KEY_BLOCK_ROWS - 1)
        mark_block(queue, rows_at(queue->rows + i, (uint32_t)MIN(count - i, KEY_BLOCK_ROWS)),
                   queue->marks + i);
    for (size_t i = count; i-- > held;) {
        if (queue->marks[i] != MARK_PEER)
            queue->last_group = MAX(queue->last_group, queue->start + i);
        if (queue->marks[i] == MARK_NEW_PARTITION) {
            queue->last_partition = queue->start + i;
            break;
        }
    }
    queue->end += rows.count;
    return STATUS_OK;
}

/*
 * Rows move to the front only when that frees as many, so each moves about once. The last row
 * always stays, since the next one is marked by comparing with it.
 */
Status
row_queue_release(RowQueue *queue, uint64_t index)
{
    MemoryContext *old_copies = queue->copies;
    size_t nfreed, nkept;

    index = MIN(index, MAX(queue->end, 1) - 1);
    if (index <= queue->start || index - queue->start < queue->end - index)
        return STATUS_OK;
    nfreed = index - queue->start;
    nkept = queue->end - index;
    memcpy((void *)queue->rows, (void *)(queue->rows + nfreed), nkept * sizeof *queue->rows);
    memcpy(queue->marks, queue->marks + nfreed, nkept);
    queue->start = index;
    if (!queue->copies_rows)
        return STATUS_OK;
    queue->copies = NULL;
    TRY(copy_rows(queue, queue->rows, nkept));
    context_delete(old_copies);
    return STATUS_OK;
}

void
row_queue_restart(RowQueue *queue)
{
    context_delete(queue->copies);
    queue->copies = NULL;
    queue->start = queue->end = queue->last_group = queue->last_partition = 0;
}

uint64_t
row_queue_next_partition(const RowQueue *queue, uint64_t index)
{
    const uint8_t *mark;

    if (index > queue->last_partition)
        return queue->end;
    mark = memchr(queue->marks + (index - queue->start), MARK_NEW_PARTITION, queue->end - index);
    return queue->start + (uint64_t)(mark - queue->marks);
}
