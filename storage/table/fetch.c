/* Reading single values by position. */
#include "storage/table/version.h"

typedef struct ColumnPin {
    SegmentPiece piece;
    ByteBuffer patch; /* a copy of the last string that came from the patches */
} ColumnPin;

struct TablePins {
    uint32_t ncolumns;
    ColumnPin pins[];
};

static Status
fetch(const Table *table, SegmentPiece *piece, uint64_t position, uint32_t column, Value *value)
{
    const Value *patch = NULL;
    const RowGroup *group;
    ColumnSegmentView view;
    uint32_t nrows = 1;

    if (column == TABLE_COLUMN_ROWID) {
        *value = value_integer((int64_t)position + 1);
        return STATUS_OK;
    }
    if (table->patches != NULL)
        TRY(patches_find(table->patches, position, column, &patch));
    if (patch != NULL || position >= table->ngrouped) {
        *value = patch != NULL ? *patch : table->tail->rows[position - table->ngrouped][column];
        return STATUS_OK;
    }
    group = table_row_group(table, table_find_row_group(table, position));
    TRY(segment_piece_view(piece, &group->segments[column], (uint32_t)(position - group->first),
                           SIZE_MAX, &view, &nrows));
    *value = column_segment_get(&view, 0);
    return STATUS_OK;
}

static void
release_pins(void *argument)
{
    TablePins *pins = argument;

    for (uint32_t i = 0; i < pins->ncolumns; i++)
        segment_piece_release(&pins->pins[i].piece);
}

Status
table_pins_create(uint32_t ncolumns, MemoryContext *memory, TablePins **pins)
{
    TRY_ALLOC(*pins, context_alloc_zero(memory, sizeof **pins + ncolumns * sizeof(ColumnPin)));
    (*pins)->ncolumns = ncolumns;
    for (uint32_t i = 0; i < ncolumns; i++)
        (*pins)->pins[i].patch.memory = memory;
    return context_defer(memory, release_pins, *pins);
}

Status
table_fetch(const Table *table, TablePins *pins, uint64_t position, uint32_t column, Value *value)
{
    if (column == TABLE_COLUMN_ROWID)
        return fetch(table, NULL, position, column, value);
    assert(column < pins->ncolumns);
    ByteBuffer *copy = &pins->pins[column].patch;

    TRY(fetch(table, &pins->pins[column].piece, position, column, value));
    if (table->patches == NULL || !value_has_bytes(*value))
        return STATUS_OK;

    /* A patch that has spilled lasts only until the next is looked for. */
    copy->length = 0;
    buffer_add_bytes(copy, value->bytes, value->length);
    value->bytes = copy->bytes;
    return copy->failed ? STATUS_NO_MEMORY : STATUS_OK;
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
    for (size_t i = 0; i < LENGTH_OF(fetcher->pins); i++) {
        /* A fetcher is made for every search of a key, and most of its pins stay unused. */
        if (segment_piece_is_held(&fetcher->pins[i]))
            segment_piece_release(&fetcher->pins[i]);
    }
    return fetcher->status;
}
