/*
 * Both kinds of set keep their rows as packed values (storage/value/packed_values.h).
 *
 * The hash table probes linearly, and a row's first slot is the top bits of its hash. So the slots
 * are nearly in order of hash, and doubling the table reads and writes them in order.
 */
#include "exec/paged/paged_set.h"

#define FIRST_SLOT_BITS 4
#define COMPARED_BYTES 512

static ALWAYS_INLINE void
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

/* ---- The hash table */

void
growing_set_init(GrowingSet *set, uint32_t ncolumns, PagedStore *store)
{
    *set = (GrowingSet){.ncolumns = ncolumns, .slot_bits = FIRST_SLOT_BITS};
    paged_array_init(&set->rows, store);
    paged_array_init(&set->slots, store);
    paged_array_init(&set->old_slots, store);
    paged_array_append_zeroes(&set->slots, sizeof(PagedEntry) << set->slot_bits);
}

/* The offset of the slot that has an equal row, or else of the empty one where the row belongs. */
static ALWAYS_INLINE uint64_t
find_slot(GrowingSet *set, const Value *row, uint64_t hash, bool *is_empty)
{
    uint64_t offset = (hash >> (64 - set->slot_bits)) * sizeof(PagedEntry);

    for (;; offset = (offset + sizeof(PagedEntry)) & (set->slots.size_bytes - 1)) {
        PagedEntry slot;

        paged_array_read(&set->slots, offset, &slot, sizeof slot);
        *is_empty = slot.item == 0;
        if (*is_empty || (row != NULL && slot.word == hash &&
                          row_equals(&set->rows, slot.item - 1, row, set->ncolumns)))
            return offset;
    }
}

static void
double_slots(GrowingSet *set)
{
    paged_array_swap(&set->slots, &set->old_slots);
    paged_array_append_zeroes(&set->slots, sizeof(PagedEntry) << ++set->slot_bits);
    for (uint64_t offset = 0; offset < set->old_slots.size_bytes; offset += sizeof(PagedEntry)) {
        PagedEntry slot;
        bool is_empty;

        paged_array_read(&set->old_slots, offset, &slot, sizeof slot);
        if (slot.item != 0)
            paged_array_write(&set->slots, find_slot(set, NULL, slot.word, &is_empty), &slot,
                              sizeof slot);
    }
    paged_array_clear(&set->old_slots);
}

bool
growing_set_add(GrowingSet *set, const Value *row, uint64_t hash)
{
    bool is_new;
    uint64_t offset = find_slot(set, row, hash, &is_new);

    if (!is_new)
        return false;
    paged_array_write(&set->slots, offset, &(PagedEntry){hash, set->rows.size_bytes + 1},
                      sizeof(PagedEntry));
    append_row(&set->rows, row, set->ncolumns);
    if (4 * ++set->count > (uint64_t)3 << set->slot_bits)
        double_slots(set);
    return true;
}

/* ---- The sorted index */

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
