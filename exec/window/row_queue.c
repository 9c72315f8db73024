/* Adding, marking, paging out and releasing rows. */
#include "exec/window/row_queue.h"

#include "exec/sort/in_memory/tuple_sequence.h"

Status
row_queue_open(RowQueue *queue)
{
    TRY(paged_rows_init(&queue->paged, queue->layout, queue->store));
    paged_array_init(&queue->paged_marks, queue->store);
    TRY_NEW_DIRTY(queue->rooms, queue->layout->ncells + 1, queue->memory);
    for (uint32_t i = 0; i <= queue->layout->ncells; i++)
        queue->rooms[i] = (ByteBuffer){.memory = queue->memory};
    return STATUS_OK;
}

static size_t
capacity_for(const RowQueue *queue, size_t count)
{
    return count <= queue->capacity ? queue->capacity : MAX(count, queue->capacity / 2 * 3);
}

static Status
reserve(RowQueue *queue, size_t count)
{
    size_t old = queue->capacity, capacity = capacity_for(queue, count);

    if (capacity == old)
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

/* Let go of the rows in memory before `index`. */
static Status
drop_front(RowQueue *queue, uint64_t index)
{
    MemoryContext *old_copies = queue->copies;
    size_t ndropped = index - queue->start, nkept = queue->end - index;

    memmove((void *)queue->rows, (void *)(queue->rows + ndropped), nkept * sizeof *queue->rows);
    memmove(queue->marks, queue->marks + ndropped, nkept);
    queue->start = index;
    if (!queue->copies_rows)
        return STATUS_OK;
    queue->copies = NULL;
    TRY(copy_rows(queue, queue->rows, nkept));
    context_delete(old_copies);
    return STATUS_OK;
}

/* The last row always stays in memory, since the next one is marked by comparing with it. */
static Status
page_out_if_full(RowQueue *queue, size_t nmore)
{
    size_t held = queue->end - queue->start;
    size_t size_bytes = capacity_for(queue, held + nmore) * (sizeof *queue->rows + 1) +
                        (queue->copies != NULL ? context_bytes(queue->copies) : 0);

    if (paged_store_lets_owner_hold(queue->store, size_bytes) || held <= 1)
        return STATUS_OK;
    for (size_t i = MAX(queue->first_needed, queue->start) - queue->start; i + 1 < held; i++) {
        paged_rows_append(&queue->paged, rows_at(&queue->rows[i], 1));
        paged_array_append(&queue->paged_marks, &queue->marks[i], 1);
    }
    return drop_front(queue, queue->end - 1);
}

Status
row_queue_add(RowQueue *queue, Rows rows)
{
    TRY(page_out_if_full(queue, rows.count));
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

static void
clear_paged_rows(RowQueue *queue)
{
    paged_rows_clear(&queue->paged);
    paged_array_clear(&queue->paged_marks);
}

/*
 * Paged rows go all at once. The others move to the front only when that frees as many, so each
 * moves about once.
 */
Status
row_queue_release(RowQueue *queue, uint64_t index)
{
    index = queue->first_needed = MIN(index, MAX(queue->end, 1) - 1);
    if (index < queue->start)
        return STATUS_OK;
    clear_paged_rows(queue);
    if (index == queue->start || index - queue->start < queue->end - index)
        return STATUS_OK;
    return drop_front(queue, index);
}

void
row_queue_restart(RowQueue *queue)
{
    context_delete(queue->copies);
    queue->copies = NULL;
    clear_paged_rows(queue);
    queue->first_needed = queue->start = queue->end = 0;
    queue->last_group = queue->last_partition = 0;
}

uint64_t
row_queue_next_partition(RowQueue *queue, uint64_t index)
{
    const uint8_t *mark;

    if (index > queue->last_partition)
        return queue->end;
    for (; index < queue->start; index++) {
        if (row_queue_paged_mark(queue, index) == MARK_NEW_PARTITION)
            return index;
    }
    mark = memchr(queue->marks + (index - queue->start), MARK_NEW_PARTITION, queue->end - index);

    /* A store that has failed has lost its marks. */
    return mark != NULL ? queue->start + (uint64_t)(mark - queue->marks) : queue->end;
}

/* ---- Reading paged rows */

static uint64_t
paged_number(const RowQueue *queue, uint64_t index)
{
    assert(index + queue->paged.count >= queue->start || paged_store_has_failed(queue->store));
    return index + queue->paged.count - queue->start;
}

Value
row_queue_paged_value(RowQueue *queue, const Cell *cell, uint64_t index)
{
    return paged_rows_value(&queue->paged, paged_number(queue, index), cell,
                            &queue->rooms[cell - queue->layout->cells]);
}

Value
row_queue_paged_other_value(RowQueue *queue, const Cell *cell, uint64_t index)
{
    return paged_rows_value(&queue->paged, paged_number(queue, index), cell,
                            &queue->rooms[queue->layout->ncells]);
}

Value
row_queue_paged_result(RowQueue *queue, const Cell *cell, uint64_t index, MemoryContext *strings)
{
    Value value = row_queue_paged_value(queue, cell, index);

    if (value_keep(&value, strings) == STATUS_OK)
        return value;
    paged_store_lacks_memory(queue->store);
    return value_null();
}

RowMark
row_queue_paged_mark(RowQueue *queue, uint64_t index)
{
    uint8_t mark;

    paged_array_read(&queue->paged_marks, paged_number(queue, index), &mark, 1);
    return mark;
}

Status
row_queue_list(RowQueue *queue, uint64_t first, uint64_t end, MemoryContext *memory,
               uint8_t **pointers, Error *err)
{
    for (uint64_t index = first; index < end; index++, pointers++) {
        if (index >= queue->start)
            *pointers = queue->rows[index - queue->start];
        else
            TRY(paged_rows_load(&queue->paged, paged_number(queue, index), memory, pointers, err));
    }
    return STATUS_OK;
}
