/* Adding rows to a fixed set, and finding them by their hashes. */
#include "exec/paged/fixed_set.h"

#include "exec/paged/paged_values.h"

void
fixed_set_init(FixedSet *set, uint32_t ncolumns, PagedStore *store)
{
    set->ncolumns = ncolumns;
    paged_array_init(&set->rows, store);
    paged_index_init(&set->index, store);
}

void
fixed_set_add(FixedSet *set, const Value *row, uint64_t hash)
{
    paged_index_add(&set->index, hash, set->rows.size_bytes);
    paged_values_append(&set->rows, row, set->ncolumns);
}

Status
fixed_set_finish(FixedSet *set, Error *err)
{
    return paged_index_sort_hashes(&set->index, err);
}

bool
fixed_set_has(FixedSet *set, const Value *row, uint64_t hash)
{
    uint64_t place, end;

    for (paged_index_find(&set->index, hash, &place, &end); place < end; place++) {
        uint64_t offset = paged_index_entry(&set->index, place).item;

        if (paged_values_equal(&set->rows, offset, row, set->ncolumns))
            return true;
    }
    return false;
}
