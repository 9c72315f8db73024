/* A merge sort, since qsort() takes memory from malloc() behind the budget's back. */
#include "storage/table/order.h"

static void
merge_sort(const void *items, ComesBefore before, uint32_t *order, uint32_t *spare, uint32_t count)
{
    uint32_t half = count / 2;

    if (count < 2)
        return;
    merge_sort(items, before, order, spare, half);
    merge_sort(items, before, order + half, spare, count - half);
    if (!before(items, order[half], order[half - 1]))
        return;
    memcpy(spare, order, half * sizeof *order);
    for (uint32_t left = 0, right = half, to = 0; left < half; to++) {
        bool take_right = right < count && before(items, order[right], spare[left]);

        order[to] = take_right ? order[right++] : spare[left++];
    }
}

Status
order_items(const void *items, uint32_t count, ComesBefore before, MemoryContext *memory,
            uint32_t **order)
{
    TRY_NEW_DIRTY(*order, (size_t)count + count / 2, memory);
    for (uint32_t i = 0; i < count; i++)
        (*order)[i] = i;
    merge_sort(items, before, *order, *order + count, count);
    return STATUS_OK;
}
