/* Copying rows into paged arrays and out of them. */
#include "exec/paged/paged_rows.h"

/* In the array, a long string has its offset where it had its address. */
static uint8_t *
address_place(const Cell *cell, uint8_t *row)
{
    return row + cell->offset + offsetof(String, bytes);
}

Status
paged_rows_init(PagedRows *paged, const RowLayout *layout, PagedStore *store)
{
    *paged = (PagedRows){.layout = layout};
    paged_array_init(&paged->rows, store);
    paged_array_init(&paged->strings, store);
    TRY_NEW_ARRAY(paged->scratch, layout->row_bytes + ROW_PADDING_BYTES, paged_store_memory(store));
    return STATUS_OK;
}

void
paged_rows_clear(PagedRows *paged)
{
    paged_array_clear(&paged->rows);
    paged_array_clear(&paged->strings);
    paged->count = paged->longest_string_bytes = 0;
}

static void
move_strings(PagedRows *paged, uint8_t *row)
{
    for (uint32_t i = 0; i < paged->layout->ncells; i++) {
        const Cell *cell = &paged->layout->cells[i];
        String string;

        if (!cell_long_string(cell, row, &string))
            continue;
        store_unsigned(address_place(cell, row), paged->strings.size_bytes, sizeof(uint64_t));
        paged_array_append(&paged->strings, string.bytes, string.length);
        paged->longest_string_bytes = MAX(paged->longest_string_bytes, string.length);
    }
}

void
paged_rows_append(PagedRows *paged, Rows rows)
{
    const RowLayout *layout = paged->layout;

    for (uint32_t i = 0; i < rows.count; i++) {
        row_copy(paged->scratch, rows_get(&rows, i), layout->row_bytes);
        if (layout->has_long_cells)
            move_strings(paged, paged->scratch);
        paged_array_append(&paged->rows, paged->scratch, layout->row_bytes);
    }
    paged->count += rows.count;
}

static void
read_string(PagedRows *paged, const Cell *cell, uint8_t *row, char *bytes, size_t length)
{
    paged_array_read(&paged->strings, load_unsigned(address_place(cell, row), sizeof(uint64_t)),
                     bytes, length);
    cell_repoint(cell, row, bytes);
}

Status
paged_rows_load(PagedRows *paged, uint64_t index, MemoryContext *memory, uint8_t **row, Error *err)
{
    const RowLayout *layout = paged->layout;

    assert(index < paged->count);
    TRY_NEW_DIRTY(*row, layout->row_bytes + ROW_PADDING_BYTES, memory);
    paged_array_read(&paged->rows, index * layout->row_bytes, *row, layout->row_bytes);
    for (uint32_t i = 0; layout->has_long_cells && i < layout->ncells; i++) {
        String string;
        char *bytes;

        if (cell_long_string(&layout->cells[i], *row, &string)) {
            TRY_NEW_DIRTY(bytes, string.length, memory);
            read_string(paged, &layout->cells[i], *row, bytes, string.length);
        }
    }
    return paged_store_check(paged->rows.store, err);
}

/* Rows may be wide, so only the cell and its tag are read. */
Value
paged_rows_value(PagedRows *paged, uint64_t index, const Cell *cell, ByteBuffer *room)
{
    PagedStore *store = paged->rows.store;
    uint64_t offset = index * paged->layout->row_bytes;
    uint8_t *row = paged->scratch;
    String string;
    Value value;
    char *bytes;

    assert(index < paged->count || paged_store_has_failed(store));
    paged_array_read(&paged->rows, offset + cell->offset, row + cell->offset, cell->width_bytes);
    if (cell->tag_offset != NO_TAG)
        paged_array_read(&paged->rows, offset + cell->tag_offset, row + cell->tag_offset, 1);
    if (paged_store_has_failed(store))
        return value_null();
    value = cell_value(cell, row);
    if (!value_has_bytes(value))
        return value;
    room->length = 0;
    bytes = buffer_extend(room, value.length);
    if (bytes == NULL) {
        paged_store_lacks_memory(store);
        return value_null();
    }
    if (cell_long_string(cell, row, &string))
        read_string(paged, cell, row, bytes, value.length);
    else
        memcpy(bytes, value.bytes, value.length);
    value.bytes = bytes;
    return value;
}
