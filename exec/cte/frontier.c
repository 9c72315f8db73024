/*
 * A queue of rows that may be larger than memory.
 *
 * Without keys it is two paged arrays. Rows join `back` and leave `front`, and when `front` is used
 * up the two change places, so the room of rows that have left is used again.
 *
 * With keys it is a binary heap. When that outgrows its allowance, its rows are written in order as
 * a run. Only the first row of the run stays in the heap, and as each row of a run leaves the heap
 * the next takes its place. So the heap always has the least row, and merges the runs as it goes.
 * If the runs come to fill the heap, they are all merged into one.
 */
#include "exec/cte/frontier.h"

#include "storage/value/packed_values.h"

/* However long the rows are, shorter runs would have to be merged too often. */
#define MIN_RUN_ROWS 32

/* The allowance is asked each time the heap has grown by this much. */
#define CHECK_STEP_BYTES (8 * KIB)

Status
frontier_init(Frontier *queue, const SortKey *keys, uint32_t nkeys, PagedStore *store,
              MemoryContext *parent)
{
    *queue = (Frontier){.store = store, .keys = keys, .nkeys = nkeys};
    paged_array_init(&queue->front, store);
    paged_array_init(&queue->back, store);
    if (nkeys > 0)
        TRY_ALLOC(queue->memory, context_create(parent, CONTEXT_ASET, "Ordered queue"));
    return STATUS_OK;
}

static ALWAYS_INLINE Status
load_row(Frontier *queue, uint64_t offset, MemoryContext *memory, QueuedRow **row, Error *err)
{
    QueuedRow header;

    paged_array_read(&queue->front, offset, &header, sizeof header);
    TRY_ALLOC(*row, context_alloc(memory, header.size_bytes));
    paged_array_read(&queue->front, offset, *row, header.size_bytes);
    return paged_store_check(queue->store, err);
}

/* ---- The heap */

static bool
comes_before(const Frontier *queue, const QueuedRow *a, const QueuedRow *b)
{
    const char *a_keys = a->values, *b_keys = b->values;

    for (uint32_t i = 0; i < queue->nkeys; i++) {
        int order = value_compare_ordered(packed_value_read(&a_keys), packed_value_read(&b_keys),
                                          queue->keys[i].descending, queue->keys[i].nulls_first);

        if (order != 0)
            return order < 0;
    }
    return a->number < b->number;
}

/* An aset rounds a row up to a power of two, and the heap's array may be half empty. */
static size_t
heaped_bytes(const QueuedRow *row)
{
    return next_power_of_two(row->size_bytes) + 2 * sizeof(QueuedRow *);
}

static Status
heap_insert(Frontier *queue, QueuedRow *row)
{
    size_t at = queue->nheaped;

    if (at == queue->heap_capacity)
        TRY_APPEND(queue->heap, queue->heap_capacity, row, queue->memory);
    for (; at > 0 && comes_before(queue, row, queue->heap[(at - 1) / 2]); at = (at - 1) / 2)
        queue->heap[at] = queue->heap[(at - 1) / 2];
    queue->heap[at] = row;
    queue->nheaped++;
    queue->nruns += row->next != 0;
    queue->heaped_bytes += heaped_bytes(row);
    return STATUS_OK;
}

static QueuedRow *
heap_remove_least(Frontier *queue)
{
    QueuedRow **heap = queue->heap, *least = heap[0], *last = heap[--queue->nheaped];
    size_t at = 0;

    while (2 * at + 1 < queue->nheaped) {
        size_t child = 2 * at + 1;

        if (child + 1 < queue->nheaped && comes_before(queue, heap[child + 1], heap[child]))
            child++;
        if (!comes_before(queue, heap[child], last))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    queue->nruns -= least->next != 0;
    queue->heaped_bytes -= heaped_bytes(least);
    return least;
}

/* ---- Runs */

static Status
heap_insert_from_run(Frontier *queue, uint64_t offset, Error *err)
{
    QueuedRow *row;

    TRY(load_row(queue, offset, queue->memory, &row, err));
    return heap_insert(queue, row);
}

/*
 * Move the heap's rows to the end of `to`, in order. If it `merges`, the rows of the runs go too.
 * Otherwise the rows that lead to runs are set aside in the slots that the heap leaves, and return.
 */
static Status
write_run(Frontier *queue, PagedArray *to, bool merges, Error *err)
{
    size_t end_aside = queue->nheaped, first_aside = end_aside;
    uint64_t last_offset = 0, no_next = 0;

    while (queue->nheaped > 0) {
        QueuedRow *row = heap_remove_least(queue);

        if (row->next != 0 && !merges) {
            queue->heap[--first_aside] = row;
            continue;
        }
        if (row->next != 0)
            TRY(heap_insert_from_run(queue, row->next, err));
        last_offset = to->size_bytes;
        row->next = last_offset + row->size_bytes;
        paged_array_append(to, row, row->size_bytes);
        context_free(queue->memory, row, row->size_bytes);
    }
    paged_array_write(to, last_offset + offsetof(QueuedRow, next), &no_next, sizeof no_next);
    for (size_t i = first_aside; i < end_aside; i++)
        TRY(heap_insert(queue, queue->heap[i]));
    return STATUS_OK;
}

static Status
spill_heap(Frontier *queue, Error *err)
{
    uint64_t first_offset = 0;

    if (queue->nruns == 0 || queue->nruns > queue->nheaped / 2) {
        TRY(write_run(queue, &queue->back, true, err));
        paged_array_swap(&queue->front, &queue->back);
        paged_array_clear(&queue->back);
    } else {
        first_offset = queue->front.size_bytes;
        TRY(write_run(queue, &queue->front, false, err));
    }
    queue->checked_bytes = 0;
    return heap_insert_from_run(queue, first_offset, err);
}

static Status
push_ordered(Frontier *queue, const QueuedRow *row, Error *err)
{
    QueuedRow *copy;

    TRY_ALLOC(copy, context_copy(queue->memory, row, row->size_bytes));
    TRY(heap_insert(queue, copy));
    if (queue->heaped_bytes <= queue->checked_bytes || queue->nheaped < MIN_RUN_ROWS)
        return STATUS_OK;
    queue->checked_bytes = queue->heaped_bytes + CHECK_STEP_BYTES;
    if (paged_store_lets_owner_hold(queue->store, queue->checked_bytes))
        return STATUS_OK;
    return spill_heap(queue, err);
}

static Status
pop_ordered(Frontier *queue, MemoryContext *memory, QueuedRow **row, Error *err)
{
    QueuedRow *least;

    if (queue->nheaped == 0)
        return STATUS_OK;
    least = heap_remove_least(queue);
    TRY_ALLOC(*row, context_copy(memory, least, least->size_bytes));
    context_free(queue->memory, least, least->size_bytes);
    return (*row)->next != 0 ? heap_insert_from_run(queue, (*row)->next, err) : STATUS_OK;
}

/* ---- Either kind of queue */

Status
frontier_push(Frontier *queue, QueuedRow *row, Error *err)
{
    row->number = queue->narrived++;
    row->next = 0;
    if (queue->nkeys > 0)
        return push_ordered(queue, row, err);
    paged_array_append(&queue->back, row, row->size_bytes);
    return STATUS_OK;
}

/* Without keys: whether any row is left. If so, the oldest is then in `front`. */
static bool
has_oldest(Frontier *queue)
{
    if (queue->front_offset < queue->front.size_bytes)
        return true;
    if (queue->back.size_bytes == 0)
        return false;
    paged_array_swap(&queue->front, &queue->back);
    paged_array_clear(&queue->back);
    queue->front_offset = 0;
    return true;
}

Status
frontier_pop(Frontier *queue, MemoryContext *memory, QueuedRow **row, Error *err)
{
    *row = NULL;
    if (queue->nkeys > 0)
        return pop_ordered(queue, memory, row, err);
    if (!has_oldest(queue))
        return STATUS_OK;
    TRY(load_row(queue, queue->front_offset, memory, row, err));
    queue->front_offset += (*row)->size_bytes;
    paged_array_forget_before(&queue->front, queue->front_offset);
    return STATUS_OK;
}

bool
frontier_batch_is_next(Frontier *queue)
{
    QueuedRow header = {0};

    if (queue->nkeys == 0 && has_oldest(queue))
        paged_array_read(&queue->front, queue->front_offset, &header, sizeof header);
    return header.is_batch;
}
