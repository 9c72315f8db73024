/* A row of one column is the map's value as it is, and any other is spelt as a blob. */
#include "exec/paged/growing_set.h"

#include "storage/vector/value_bytes.h"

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
is_the_row(void *argument, Value stored)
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

Status
growing_set_add(GrowingSet *set, const Value *row, uint64_t hash, bool *is_new, Error *err)
{
    ByteBuffer *spelling = &set->spelling;
    const Value *found;
    Value value = set->ncolumns == 1 ? row[0] : value_null();

    set->row = row;
    TRY(spill_map_find(set->map, hash, is_the_row, set, &found, err));
    *is_new = found == NULL;
    if (!*is_new)
        return STATUS_OK;
    if (set->ncolumns > 1) {
        spelling->length = 0;
        for (uint32_t i = 0; i < set->ncolumns; i++)
            buffer_add_value(spelling, row[i]);
        if (spelling->failed || spelling->length > VALUE_MAX_BYTES)
            return STATUS_NO_MEMORY;
        value = value_blob(spelling->bytes, (uint32_t)spelling->length);
    }
    TRY(spill_map_add(set->map, hash, value));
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
