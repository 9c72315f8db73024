/* The set keeps its rows as packed values (storage/value/packed_values.h). */
#include "exec/paged/fixed_set.h"

#define COMPARED_BYTES 512

static void
append_row(PagedArray *rows, const Value *row, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < ncolumns; i++) {
        paged_array_append(rows, &row[i], sizeof row[i]);
        if (value_has_bytes(row[i]))
            paged_array_append(rows, row[i].bytes, row[i].length);
    }
}

static bool
bytes_equal(PagedArray *rows, uint64_t offset, Value value)
{
    char stored[COMPARED_BYTES];

    for (size_t done = 0; done < value.length; done += sizeof stored) {
        size_t count = MIN(value.length - done, sizeof stored);

        paged_array_read(rows, offset + done, stored, count);
        if (memcmp(stored, value.bytes + done, count) != 0)
            return false;
    }
    return true;
}

static bool
row_equals(PagedArray *rows, uint64_t offset, const Value *row, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < ncolumns; i++) {
        Value stored;

        paged_array_read(rows, offset, &stored, sizeof stored);
        offset += sizeof stored;
        if (value_has_bytes(stored)) {
            if (stored.type != row[i].type || stored.length != row[i].length ||
                !bytes_equal(rows, offset, row[i]))
                return false;
            offset += stored.length;
        } else if (stored.type == 0 || value_compare(stored, row[i], COLLATE_BINARY) != 0) {
            return false; /* the type is 0 if the store has failed */
        }
    }
    return true;
}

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
    append_row(&set->rows, row, set->ncolumns);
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
        if (row_equals(&set->rows, paged_index_entry(&set->index, place).item, row, set->ncolumns))
            return true;
    }
    return false;
}
