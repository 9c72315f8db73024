/*
 * A stable merge sort for one thread. The library does not call qsort(), which is not stable and
 * takes memory from malloc() behind the budget's back. The rows of a query are sorted by
 * exec/sort/ instead.
 */
#pragma once

#include "shm/context.h"

/* Whether the item at `a` must come before the one at `b`; false if they are equal. */
typedef bool (*ItemPrecedes)(const void *context, const void *a, const void *b);

/*
 * Sort `count` items in place, in linear time if they are in order already. `spare` has room for
 * half of them. It is inlined so that the comparison and the copies are too.
 */
static ALWAYS_INLINE void
merge_sort(void *items, size_t count, size_t item_bytes, ItemPrecedes precedes, const void *context,
           void *spare)
{
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t start = 0; start + width < count; start += 2 * width) {
            char *first = (char *)items + start * item_bytes;
            size_t right_bytes = MIN(width, count - start - width) * item_bytes;

            /* The right run is set aside, and the two are merged from their ends backwards. */
            char *left = first + width * item_bytes;
            char *right = (char *)spare + right_bytes;
            char *out = left + right_bytes;

            if (!precedes(context, left, left - item_bytes))
                continue;
            memcpy(spare, left, right_bytes);
            while (left > first && right > (char *)spare) {
                bool takes_left = precedes(context, right - item_bytes, left - item_bytes);

                left -= takes_left ? item_bytes : 0;
                right -= takes_left ? 0 : item_bytes;
                out -= item_bytes;
                memcpy(out, takes_left ? left : right, item_bytes);
            }
            memcpy(first, spare, (size_t)(right - (char *)spare));
        }
    }
}

typedef bool (*ComesBefore)(const void *items, uint32_t a, uint32_t b);

/* List the numbers below `count` in the order of their items, keeping that of equal ones. */
Status order_items(const void *items, uint32_t count, ComesBefore before, MemoryContext *memory,
                   uint32_t **order);
