/*
 * A packed batch is a header, a PackedColumn for each column, and then for each column its entries,
 * its masks and the bytes of its strings, each padded to 8 bytes. Strings point into the copy
 * itself, so the header remembers the address at which those pointers were right.
 */
#include "storage/vector/packed_batch.h"

typedef struct PackedColumn {
    uint64_t heap_bytes;
    uint8_t layout;
    bool is_constant;
    bool has_nulls;
    bool has_is_integer;
    bool strings_last;
} PackedColumn;

typedef struct PackedHeader {
    uint8_t *packed_at;
    uint64_t morsel;
    uint64_t nrows;
    PackedColumn columns[];
} PackedHeader;

static uint32_t
count_entries(const PackedColumn *column, uint32_t nrows)
{
    return column->is_constant ? MIN(nrows, 1) : nrows;
}

static size_t
array_bytes(const PackedColumn *column, uint32_t nrows)
{
    uint32_t nentries = count_entries(column, nrows);

    return nentries * layout_entry_bytes(column->layout) +
           (column->has_nulls + column->has_is_integer) * align_up(nentries, 8);
}

/* Where the entries and the masks of a column lie, if it starts at `at`. */
static VectorBuffer
place_arrays(const PackedColumn *column, uint32_t nrows, uint8_t *at)
{
    uint32_t nentries = count_entries(column, nrows);
    uint8_t *masks = at + nentries * layout_entry_bytes(column->layout);

    return (VectorBuffer){.data = at,
                          .nulls = column->has_nulls ? masks : NULL,
                          .is_integer = column->has_is_integer
                                            ? masks + column->has_nulls * align_up(nentries, 8)
                                            : NULL};
}

static PackedColumn
describe(const Vector *vector)
{
    return (PackedColumn){.layout = vector->layout,
                          .is_constant = vector->shape == SHAPE_CONSTANT,
                          .has_nulls = vector->nulls != NULL,
                          .has_is_integer = vector->is_integer != NULL,
                          .strings_last = vector->strings_last && layout_is_string(vector->layout)};
}

static bool
has_heap(const PackedColumn *column)
{
    return !layout_is_number(column->layout) && !column->strings_last;
}

/* The pointer of an entry whose bytes lie outside it, and their length; else NULL. */
static const char **
outside_bytes(Layout layout, const void *data, uint32_t entry, uint32_t *length)
{
    if (layout == LAYOUT_TAGGED) {
        Value *value = (Value *)data + entry;

        *length = value->length;
        return value_has_bytes(*value) ? &value->bytes : NULL;
    }

    String *string = (String *)data + entry;

    *length = string->length;
    return string_is_inline(string) ? NULL : &string->bytes;
}

size_t
batch_packed_size(const Batch *batch)
{
    size_t size = sizeof(PackedHeader) + batch->ncolumns * sizeof(PackedColumn);

    for (uint32_t c = 0; c < batch->ncolumns; c++) {
        const Vector *vector = &batch->columns[c];
        PackedColumn column = describe(vector);
        uint32_t length;

        if (has_heap(&column)) {
            for (uint32_t i = 0; i < count_entries(&column, batch->nrows); i++)
                if (outside_bytes(vector->layout, vector->data, vector_entry(vector, i), &length))
                    size += length;
        }
        size = align_up(size + array_bytes(&column, batch->nrows), 8);
    }
    return size;
}

static void
pack_arrays(const Vector *vector, uint32_t nentries, VectorBuffer *arrays)
{
    if (vector->shape == SHAPE_DICTIONARY) {
        vector_flatten(vector, nentries, arrays);
        return;
    }
    memcpy(arrays->data, vector->data, nentries * layout_entry_bytes(vector->layout));
    if (arrays->nulls != NULL)
        memcpy(arrays->nulls, vector->nulls, nentries);
    if (arrays->is_integer != NULL)
        memcpy(arrays->is_integer, vector->is_integer, nentries);
}

static size_t
pack_strings(Layout layout, void *data, uint32_t nentries, char *heap)
{
    size_t used = 0;

    for (uint32_t i = 0; i < nentries; i++) {
        uint32_t length;
        const char **bytes = outside_bytes(layout, data, i, &length);

        if (bytes != NULL) {
            *bytes = memcpy(heap + used, *bytes, length);
            used += length;
        }
    }
    return align_up(used, 8);
}

void
batch_pack(const Batch *batch, void *packed)
{
    PackedHeader *header = packed;
    uint8_t *at = (uint8_t *)&header->columns[batch->ncolumns];

    *header = (PackedHeader){.packed_at = packed, .morsel = batch->morsel, .nrows = batch->nrows};
    for (uint32_t c = 0; c < batch->ncolumns; c++) {
        PackedColumn column = describe(&batch->columns[c]);
        VectorBuffer arrays = place_arrays(&column, batch->nrows, at);
        uint32_t nentries = count_entries(&column, batch->nrows);

        pack_arrays(&batch->columns[c], nentries, &arrays);
        at += array_bytes(&column, batch->nrows);
        if (has_heap(&column))
            column.heap_bytes = pack_strings(column.layout, arrays.data, nentries, (char *)at);
        at += column.heap_bytes;
        header->columns[c] = column;
    }
}

static void
repoint_strings(Layout layout, void *data, uint32_t nentries, const char *heap)
{
    for (uint32_t i = 0; i < nentries; i++) {
        uint32_t length;
        const char **bytes = outside_bytes(layout, data, i, &length);

        if (bytes != NULL) {
            *bytes = heap;
            heap += length;
        }
    }
}

void
batch_unpack(void *packed, Batch *batch)
{
    PackedHeader *header = packed;
    uint8_t *at = (uint8_t *)&header->columns[batch->ncolumns];
    bool has_moved = header->packed_at != packed;

    batch->morsel = header->morsel;
    batch->nrows = (uint32_t)header->nrows;
    for (uint32_t c = 0; c < batch->ncolumns; c++) {
        const PackedColumn *column = &header->columns[c];
        VectorBuffer arrays = place_arrays(column, batch->nrows, at);

        at += array_bytes(column, batch->nrows);
        if (has_moved && has_heap(column))
            repoint_strings(column->layout, arrays.data, count_entries(column, batch->nrows),
                            (const char *)at);
        at += column->heap_bytes;
        batch->columns[c] = (Vector){column->layout,
                                     column->is_constant ? SHAPE_CONSTANT : SHAPE_FLAT,
                                     .data = arrays.data,
                                     .nulls = arrays.nulls,
                                     .is_integer = arrays.is_integer,
                                     .strings_last = column->strings_last};
    }
    if (has_moved)
        header->packed_at = packed;
}
