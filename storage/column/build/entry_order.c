/*
 * A comparison of two strings of a large dictionary misses the cache twice. So they are sorted by
 * their first eight bytes, held as a number, and those that tie then by the next eight, and so on.
 */
#include "storage/column/build/entry_order.h"

#include "storage/util/merge_sort.h"

/* Few strings stay in the cache, and those that agree for so long may well agree to their end. */
#define MIN_WORD_SORTED_ITEMS 16
#define MAX_WORD_SORTED_BYTES 96

typedef struct __attribute__((packed, aligned(4))) EntryItem {
    uint64_t word;
    uint32_t index;
} EntryItem;

bool
entry_comes_before(Value a, Value b)
{
    int order = value_compare(a, b, COLLATE_BINARY);

    if (order != 0 || a.type == TYPE_NULL || value_has_bytes(a))
        return order < 0;
    return a.type != b.type ? a.type < b.type : a.integer < b.integer;
}

static bool
value_precedes(const void *context, const void *a, const void *b)
{
    const Value *values = context;

    return entry_comes_before(values[((const EntryItem *)a)->index],
                              values[((const EntryItem *)b)->index]);
}

static ALWAYS_INLINE bool
word_precedes(const void *context, const void *a, const void *b)
{
    (void)context;
    return ((const EntryItem *)a)->word < ((const EntryItem *)b)->word;
}

/* NULL, and a string that has ended, give 0. */
static uint64_t
word_at(Value string, uint32_t offset)
{
    if (string.type == TYPE_NULL || string.length <= offset)
        return 0;
    return __builtin_bswap64(load_short(string.bytes + offset, MIN(string.length - offset, 8)));
}

/* The strings agree in their words before `offset`. */
static void
sort_strings(const Value *values, EntryItem *items, uint32_t count, uint32_t offset,
             EntryItem *spare)
{
    if (count < MIN_WORD_SORTED_ITEMS || offset >= MAX_WORD_SORTED_BYTES) {
        merge_sort(items, count, sizeof *items, value_precedes, values, spare);
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        items[i].word = word_at(values[items[i].index], offset);
    merge_sort(items, count, sizeof *items, word_precedes, NULL, spare);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].word == items[first].word)
            end++;
        sort_strings(values, items + first, end - first, offset + 8, spare);
    }
}

Status
entries_order(const Value *values, uint32_t count, Layout layout, MemoryContext *memory,
              uint32_t **order)
{
    EntryItem *items;

    TRY_NEW_DIRTY(items, (size_t)count + count / 2, memory);
    TRY_NEW_DIRTY(*order, count, memory);
    for (uint32_t i = 0; i < count; i++)
        items[i].index = i;
    if (layout_is_string(layout))
        sort_strings(values, items, count, 0, items + count);
    else
        merge_sort(items, count, sizeof *items, value_precedes, values, items + count);
    for (uint32_t i = 0; i < count; i++)
        (*order)[i] = items[i].index;
    return STATUS_OK;
}
