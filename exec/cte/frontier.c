/* A list or binary heap of rows, and a chained hash set of them. */
#include "exec/cte/frontier.h"

#include "storage/vector/packed_batch.h"

static Value
value_of(const Batch *first, const Batch *second, uint32_t column, uint32_t row)
{
    if (column >= first->ncolumns && second != NULL)
        return vector_value(&second->columns[column - first->ncolumns], row);
    return vector_value(&first->columns[column], row);
}

Status
queued_row_create(const Batch *first, const Batch *second, uint32_t row, MemoryContext *memory,
                  QueuedRow **created)
{
    uint32_t ncolumns = first->ncolumns + (second != NULL ? second->ncolumns : 0);
    size_t size = sizeof(QueuedRow) + ncolumns * sizeof(Value);
    QueuedRow *copy;
    char *bytes;

    for (uint32_t i = 0; i < ncolumns; i++) {
        Value value = value_of(first, second, i, row);

        size += value_has_bytes(value) ? value.length : 0;
    }
    TRY_ALLOC(copy, context_alloc(memory, size));
    *copy = (QueuedRow){.size_bytes = size};
    bytes = (char *)&copy->values[ncolumns];
    for (uint32_t i = 0; i < ncolumns; i++) {
        Value value = value_of(first, second, i, row);

        if (value_has_bytes(value)) {
            value.bytes = memcpy(bytes, value.bytes, value.length);
            bytes += value.length;
        }
        copy->values[i] = value;
    }
    *created = copy;
    return STATUS_OK;
}

Status
queued_batch_create(const Batch *batch, MemoryContext *memory, QueuedRow **created)
{
    size_t size = sizeof(QueuedRow) + batch_packed_size(batch);

    TRY_ALLOC(*created, context_alloc(memory, size));
    **created = (QueuedRow){.size_bytes = size, .is_batch = true};
    batch_pack(batch, (*created)->values);
    return STATUS_OK;
}

static bool
comes_before(const Frontier *queue, const QueuedRow *a, const QueuedRow *b)
{
    for (uint32_t i = 0; i < queue->nkeys; i++) {
        Value left = a->values[queue->first_key + i], right = b->values[queue->first_key + i];
        int order = value_compare_ordered(left, right, queue->keys[i].descending,
                                          queue->keys[i].nulls_first);

        if (order != 0)
            return order < 0;
    }
    return a->number < b->number;
}

Status
frontier_push(Frontier *queue, QueuedRow *row)
{
    size_t at = queue->nheaped;

    row->number = queue->narrived++;
    if (queue->nkeys == 0) {
        *(queue->oldest != NULL ? &queue->newest->next : &queue->oldest) = row;
        queue->newest = row;
        return STATUS_OK;
    }
    if (at == queue->heap_capacity)
        TRY_APPEND(queue->heap, queue->heap_capacity, row, queue->memory);
    for (; at > 0 && comes_before(queue, row, queue->heap[(at - 1) / 2]); at = (at - 1) / 2)
        queue->heap[at] = queue->heap[(at - 1) / 2];
    queue->heap[at] = row;
    queue->nheaped++;
    return STATUS_OK;
}

QueuedRow *
frontier_pop(Frontier *queue)
{
    QueuedRow **heap = queue->heap, *least = queue->oldest, *last;
    size_t at = 0;

    if (queue->nheaped == 0) {
        queue->oldest = least != NULL ? least->next : NULL;
        return least;
    }
    least = heap[0];
    last = heap[--queue->nheaped];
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
    return least;
}

static void
link_row(QueuedRow **buckets, size_t nbuckets, QueuedRow *row)
{
    QueuedRow **bucket = &buckets[(row->number >> 16) & (nbuckets - 1)];

    row->next = *bucket;
    *bucket = row;
}

static Status
grow_set(RowSet *set)
{
    size_t nbuckets = MAX(16, 2 * set->nbuckets);
    QueuedRow **buckets;

    TRY_NEW_ARRAY(buckets, nbuckets, set->memory);
    for (size_t i = 0; i < set->nbuckets; i++) {
        for (QueuedRow *row = set->buckets[i], *next; row != NULL; row = next) {
            next = row->next;
            link_row(buckets, nbuckets, row);
        }
    }
    context_free(set->memory, set->buckets, set->nbuckets * sizeof *buckets);
    set->buckets = buckets;
    set->nbuckets = nbuckets;
    return STATUS_OK;
}

static bool
row_equals(const QueuedRow *stored, const Batch *batch, uint32_t row)
{
    for (uint32_t i = 0; i < batch->ncolumns; i++) {
        if (value_compare(stored->values[i], vector_value(&batch->columns[i], row), COLLATE_BINARY))
            return false;
    }
    return true;
}

Status
row_set_add(RowSet *set, const Batch *batch, uint32_t row, uint64_t hash, bool *is_new)
{
    QueuedRow *stored;

    if (set->nrows == set->nbuckets)
        TRY(grow_set(set));
    stored = set->buckets[(hash >> 16) & (set->nbuckets - 1)];
    while (stored != NULL && !(stored->number == hash && row_equals(stored, batch, row)))
        stored = stored->next;
    *is_new = stored == NULL;
    if (*is_new) {
        TRY(queued_row_create(batch, NULL, row, set->memory, &stored));
        stored->number = hash;
        link_row(set->buckets, set->nbuckets, stored);
        set->nrows++;
    }
    return STATUS_OK;
}
