/* The merge sort of indexes, for items that stay where they are. */
#include "storage/util/merge_sort.h"

typedef struct IndexedItems {
    const void *items;
    ComesBefore before;
} IndexedItems;

static bool
index_precedes(const void *context, const void *a, const void *b)
{
    const IndexedItems *indexed = context;

    return indexed->before(indexed->items, *(const uint32_t *)a, *(const uint32_t *)b);
}

Status
order_items(const void *items, uint32_t count, ComesBefore before, MemoryContext *memory,
            uint32_t **order)
{
    IndexedItems indexed = {items, before};

    TRY_NEW_DIRTY(*order, (size_t)count + count / 2, memory);
    for (uint32_t i = 0; i < count; i++)
        (*order)[i] = i;
    merge_sort(*order, count, sizeof **order, index_precedes, &indexed, *order + count);
    return STATUS_OK;
}
