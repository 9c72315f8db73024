/*
 * The map's value for a long row is its offset in the paged array. A short row of one column is the
 * value as it is, and any other is spelt as a blob.
 */
#include "exec/paged/growing_set.h"

#include "exec/paged/paged_values.h"
#include "storage/vector/value_bytes.h"

/* Of its strings. Equal rows have equal strings, so they are both long or both short. */
#define MAX_SHORT_ROW_BYTES KIB

/* A key with this bit has an offset for its value. The runs' filters do not use the bit. */
#define LONG_ROW_BIT ((uint64_t)1 << 20)

/* The parts of the allowance for the runs' filters, and that the buffer may always have. */
#define SUMMARY_FRACTION 3
#define ASSURED_FRACTION 16
#define MIN_BUFFER_BYTES (32 * KIB)

/* Sorting the buffer takes up to this part of its size. */
#define SORTING_FRACTION 4

Status
growing_set_init(GrowingSet *set, Operator *op, uint32_t ncolumns, PagedStore *store)
{
    MemoryContext *memory = paged_store_memory(store);

    *set = (GrowingSet){op, ncolumns, store, .spelling.memory = memory};
    paged_array_init(&set->long_rows, store);
    return spill_map_create(&op->query->spill, (SpillMapOptions){.keys_are_hashes = true}, memory,
                            &set->map);
}

/* Flush the buffer, unless there is room for it to take another row. */
static Status
make_room(GrowingSet *set, Error *err)
{
    size_t size_bytes = spill_map_buffer_bytes(set->map);
    size_t table_bytes = spill_map_table_bytes(set->nbuffered + 1);
    size_t more_bytes = table_bytes > spill_map_table_bytes(set->nbuffered) ? table_bytes : 0;
    size_t allowance_bytes = set->op->allowance.size_bytes;

    if (size_bytes == set->checked_bytes && more_bytes == 0)
        return STATUS_OK;
    set->checked_bytes = size_bytes;
    if (paged_store_has_room(set->store, MAX(more_bytes, size_bytes / SORTING_FRACTION)) ||
        size_bytes < MAX(allowance_bytes / ASSURED_FRACTION, MIN_BUFFER_BYTES))
        return STATUS_OK;
    set->nbuffered = 0;
    spill_map_set_summary_bytes(set->map, allowance_bytes / SUMMARY_FRACTION);
    return spill_map_flush(set->map, query_cancel(set->op->query), err);
}

static bool
is_long(const Value *row, uint32_t ncolumns)
{
    uint64_t size_bytes = 0;

    for (uint32_t i = 0; i < ncolumns; i++)
        size_bytes += value_has_bytes(row[i]) ? row[i].length : 0;
    return size_bytes > MAX_SHORT_ROW_BYTES;
}

static bool
is_the_long_row(void *argument, Value offset)
{
    GrowingSet *set = argument;

    return paged_values_equal(&set->long_rows, (uint64_t)offset.integer, set->row, set->ncolumns);
}

static bool
is_the_short_row(void *argument, Value stored)
{
    const GrowingSet *set = argument;

    if (set->ncolumns == 1)
        return value_compare(stored, set->row[0], COLLATE_BINARY) == 0;
    ByteReader reader = {.at = (const uint8_t *)stored.bytes,
                         .end = (const uint8_t *)stored.bytes + stored.length};

    for (uint32_t i = 0; i < set->ncolumns; i++) {
        if (value_compare(bytes_take_value(&reader), set->row[i], COLLATE_BINARY) != 0)
            return false;
    }
    return true;
}

static Status
spell_short_row(GrowingSet *set, Value *value)
{
    ByteBuffer *spelling = &set->spelling;

    if (set->ncolumns == 1) {
        *value = set->row[0];
        return STATUS_OK;
    }
    spelling->length = 0;
    for (uint32_t i = 0; i < set->ncolumns; i++)
        buffer_add_value(spelling, set->row[i]);
    if (spelling->failed)
        return STATUS_NO_MEMORY;
    *value =
        set->ncolumns > 0 ? value_blob(spelling->bytes, (uint32_t)spelling->length) : value_null();
    return STATUS_OK;
}

Status
growing_set_add(GrowingSet *set, const Value *row, uint64_t hash, bool *is_new, Error *err)
{
    bool is_paged = is_long(row, set->ncolumns);
    uint64_t key = is_paged ? hash | LONG_ROW_BIT : hash & ~LONG_ROW_BIT;
    const Value *found;
    Value value;

    set->row = row;
    TRY(spill_map_find(set->map, key, is_paged ? is_the_long_row : is_the_short_row, set, &found,
                       err));
    *is_new = found == NULL;
    if (!*is_new)
        return paged_store_check(set->store, err);
    if (is_paged) {
        value = value_integer((int64_t)set->long_rows.size_bytes);
        paged_values_append(&set->long_rows, row, set->ncolumns);
        TRY(paged_store_check(set->store, err));
    } else {
        TRY(spell_short_row(set, &value));
    }
    TRY(spill_map_add(set->map, key, value));
    set->nrows++;
    set->nbuffered++;
    set->string_bytes += value_has_bytes(value) ? align_up(value.length, sizeof(uint64_t)) : 0;
    return make_room(set, err);
}

/* While the table doubles, it takes half as much again. */
void
growing_set_report(const GrowingSet *set)
{
    if (set->map == NULL || !spill_map_has_spilled(set->map))
        return;
    OperatorReport *report = &set->op->report;
    SpillTotals totals = spill_map_totals(set->map);

    report->spilled.size_bytes += totals.size_bytes;
    report->spilled.stored_bytes += totals.stored_bytes;
    report->wanted_bytes += (spill_map_table_bytes(set->nrows) + set->string_bytes) / 2 * 3;
}
