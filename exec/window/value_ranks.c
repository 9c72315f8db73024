/* The Fenwick tree over ranks. */
#include "exec/window/value_ranks.h"

Status
value_ranks_init(ValueRanks *ranks, size_t count, MemoryContext *memory)
{
    if (count > MAX_SORTED_ENTRIES)
        return STATUS_NO_MEMORY;
    *ranks = (ValueRanks){.count = count};
    TRY_NEW_DIRTY(ranks->values, count, memory);
    TRY_NEW_DIRTY(ranks->ranks, count, memory);
    TRY_NEW_DIRTY(ranks->sorted, count, memory);
    TRY_NEW_ARRAY(ranks->tree, count + 1, memory);
    return STATUS_OK;
}

Status
value_ranks_sort(ValueRanks *ranks, MemoryContext *memory)
{
    size_t count = ranks->count;
    SortEntry *entries;

    TRY_NEW_DIRTY(entries, 2 * count, memory);
    for (size_t i = 0; i < count; i++) {
        double *value = &ranks->values[i];

        entries[i] = (SortEntry){word_of_real_bits(load_unsigned(value, 8)), (uint8_t *)value};
    }
    entries_sort_words(entries, count, entries + count);
    for (size_t rank = 0; rank < count; rank++) {
        size_t slot = (size_t)(entries[rank].row - (uint8_t *)ranks->values) / sizeof(double);

        ranks->ranks[slot] = rank;
        ranks->sorted[rank] = ranks->values[slot];
    }
    context_free(memory, entries, 2 * count * sizeof *entries);
    return STATUS_OK;
}

void
value_ranks_update(ValueRanks *ranks, size_t slot, int change)
{
    for (size_t node = ranks->ranks[slot] + 1; node <= ranks->count; node += node & -node)
        ranks->tree[node] += (size_t)change;
    ranks->npresent += (size_t)change;
}

double
value_ranks_select(const ValueRanks *ranks, size_t k)
{
    size_t rank = 0;

    for (size_t step = next_power_of_two(ranks->count); step > 0; step /= 2) {
        if (rank + step <= ranks->count && ranks->tree[rank + step] <= k) {
            rank += step;
            k -= ranks->tree[rank];
        }
    }
    return ranks->sorted[rank];
}
