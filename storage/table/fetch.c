/* Reading single values by position. */
#include "storage/table/version.h"

struct TablePins {
    uint32_t ncolumns;
    ColumnSegment pins[];
};

static Status
fetch(const Table *table, ColumnSegment *pin, uint64_t position, uint32_t column, Value *value)
{
    const Value *patch;
    const ColumnSegment *segment;
    const RowGroup *group;
    ColumnSegmentView view;

    if (column == TABLE_COLUMN_ROWID) {
        *value = value_integer((int64_t)position + 1);
        return STATUS_OK;
    }
    patch = table->patches != NULL ? patches_find(table->patches, position, column) : NULL;
    if (patch != NULL || position >= table->ngrouped) {
        *value = patch != NULL ? *patch : table->tail->rows[position - table->ngrouped][column];
        return STATUS_OK;
    }
    group = table_row_group(table, table_find_row_group(table, position));
    segment = &group->segments[column];
    TRY(column_segment_pin(&segment, pin));
    view = column_segment_view(segment, 0);
    *value = column_segment_get(&view, (uint32_t)(position - group->first));
    return STATUS_OK;
}

static void
release_pins(void *argument)
{
    TablePins *pins = argument;

    for (uint32_t i = 0; i < pins->ncolumns; i++)
        column_segment_release(&pins->pins[i]);
}

Status
table_pins_create(uint32_t ncolumns, MemoryContext *memory, TablePins **pins)
{
    TRY_ALLOC(*pins, context_alloc_zero(memory, sizeof **pins + ncolumns * sizeof(ColumnSegment)));
    (*pins)->ncolumns = ncolumns;
    return context_defer(memory, release_pins, *pins);
}

Status
table_fetch(const Table *table, TablePins *pins, uint64_t position, uint32_t column, Value *value)
{
    assert(column < pins->ncolumns || column == TABLE_COLUMN_ROWID);
    return fetch(table, column < pins->ncolumns ? &pins->pins[column] : NULL, position, column,
                 value);
}

Value
fetcher_get(ValueFetcher *fetcher, uint64_t position, uint32_t column)
{
    Value value = value_null();

    if (fetcher->status == STATUS_OK)
        fetcher->status = fetch(fetcher->table, &fetcher->pins[column % LENGTH_OF(fetcher->pins)],
                                position, column, &value);
    return value;
}

Status
fetcher_end(ValueFetcher *fetcher)
{
    /* Only the segments of a file are ever pinned. */
    if (fetcher->table->store != NULL) {
        for (size_t i = 0; i < LENGTH_OF(fetcher->pins); i++)
            column_segment_release(&fetcher->pins[i]);
    }
    return fetcher->status;
}
