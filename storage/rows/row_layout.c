/*
 * Laying rows out, and moving values between cells and vectors. Each loop is written once and
 * inlined for every width of cell, so that it copies with single loads and stores.
 */
#include "storage/rows/row_layout.h"

#include "storage/vector/coding.h"

static uint32_t
cell_width(Domain domain, Layout layout)
{
    if (layout == LAYOUT_INTEGER)
        return byte_width(domain_span(domain));
    return layout == LAYOUT_REAL || !(domain.types & MAY_BE_STRING) ? 8 : sizeof(String);
}

Status
row_layout_init(RowLayout *layout, const Domain *domains, uint32_t ncolumns, uint32_t header_bytes,
                uint32_t alignment, MemoryContext *memory)
{
    uint32_t offset = header_bytes;

    *layout = (RowLayout){.ncells = ncolumns};
    TRY_NEW_ARRAY(layout->cells, ncolumns, memory);
    for (uint32_t i = 0; i < ncolumns; i++) {
        Domain domain = domains[i];
        Cell *cell = &layout->cells[i];

        cell->layout = domain_layout(domain);
        if (domain_is_coded(domain)) {
            cell->dictionary = domain.dictionary;
            domain = domain_of_integers(0, cell->dictionary->nentries - 1);
        }
        cell->width_bytes = cell_width(domain, domain_layout(domain));
        cell->may_be_null = domain.types & MAY_BE_NULL;
        cell->may_be_integer = (domain.types & MAY_BE_INTEGER) && cell->dictionary == NULL;
        cell->may_be_long =
            (domain.types & MAY_BE_STRING) && domain.max_length > STRING_INLINE_BYTES;
        if (cell->layout == LAYOUT_INTEGER && cell->may_be_integer && cell->width_bytes < 8)
            cell->base = domain.min;
        cell->offset = offset;
        offset += cell->width_bytes;
        cell->tag_offset = NO_TAG;
        if (cell->may_be_null || __builtin_popcount(domain.types) > 1)
            cell->tag_offset = offset++;
        layout->has_long_cells |= cell->may_be_long;
    }
    layout->row_bytes = (uint32_t)align_up(MAX(offset, 1), alignment);
    return STATUS_OK;
}

/* The first four layouts are in the order of the types that they hold. */
static ValueType
type_of_layout(Layout layout)
{
    return (ValueType)(TYPE_INTEGER + layout);
}

static ALWAYS_INLINE int64_t
cell_integer(const Cell *cell, const uint8_t *row)
{
    const uint8_t *at = row + cell->offset;

    switch (cell->width_bytes) {
    case 0:
        return cell->base;
    case 1:
        return cell->base + (int64_t)load_unsigned(at, 1);
    case 2:
        return cell->base + (int64_t)load_unsigned(at, 2);
    case 4:
        return cell->base + (int64_t)load_unsigned(at, 4);
    default:
        return (int64_t)load_unsigned(at, 8);
    }
}

Value
cell_value(const Cell *cell, const uint8_t *row)
{
    const uint8_t *at = row + cell->offset;
    Value value = {.type = cell->tag_offset != NO_TAG ? (ValueType)row[cell->tag_offset]
                                                      : type_of_layout(cell->layout)};
    String string;

    if (value.type == TYPE_NULL)
        return value;
    if (cell->dictionary != NULL)
        return vector_entry_value(cell->dictionary, (uint32_t)cell_integer(cell, row));
    if (cell->layout == LAYOUT_INTEGER)
        return value_integer(cell_integer(cell, row));
    if (!value_has_bytes(value)) {
        memcpy(&value.integer, at, sizeof value.integer);
        if (cell->layout == LAYOUT_REAL && value.type == TYPE_INTEGER)
            return value_integer((int64_t)value.real);
        return value;
    }
    memcpy(&string, at, sizeof string);
    value.length = string.length;
    value.bytes = string_is_inline(&string) ? (const char *)at + offsetof(String, inline_bytes)
                                            : string.bytes;
    return value;
}

void
cell_store(const Cell *cell, uint8_t *row, Value value)
{
    String image = {0};

    if (cell->dictionary != NULL)
        image.words[0] = coding_find(cell->dictionary, value);
    else if (value_has_bytes(value))
        image = string_make(value.bytes, value.length);
    else if (value.type == TYPE_INTEGER && cell->layout == LAYOUT_REAL)
        image.words[0] = (uint64_t)value_real((double)value.integer).integer;
    else if (value.type != TYPE_NULL)
        image.words[0] = (uint64_t)value.integer - (uint64_t)cell->base;
    memcpy(row + cell->offset, &image, cell->width_bytes);
    if (cell->tag_offset != NO_TAG)
        row[cell->tag_offset] = (uint8_t)value.type;
}

/* Store each word less `base` in `width` bytes. A width of 16 copies whole Strings instead. */
static ALWAYS_INLINE void
scatter_loop(Rows rows, size_t offset, const void *data, uint64_t base, size_t width)
{
    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t *at = rows_get(&rows, i) + offset;

        if (width == sizeof(String))
            memcpy(at, (const String *)data + i, sizeof(String));
        else
            store_unsigned(at, load_unsigned((const uint64_t *)data + i, 8) - base, width);
    }
}

static void
scatter_entries(const Cell *cell, const void *data, Rows rows)
{
    uint64_t base = (uint64_t)cell->base;

    switch (cell->width_bytes) {
    case 0:
        break;
    case 1:
        scatter_loop(rows, cell->offset, data, base, 1);
        break;
    case 2:
        scatter_loop(rows, cell->offset, data, base, 2);
        break;
    case 4:
        scatter_loop(rows, cell->offset, data, base, 4);
        break;
    case 8:
        scatter_loop(rows, cell->offset, data, 0, 8);
        break;
    default:
        scatter_loop(rows, cell->offset, data, 0, sizeof(String));
    }
}

static ALWAYS_INLINE void
scatter_codes_loop(Rows rows, size_t offset, const uint32_t *codes, size_t width)
{
    for (uint32_t i = 0; i < rows.count; i++)
        store_unsigned(rows_get(&rows, i) + offset, codes[i], width);
}

static void
scatter_codes(const Cell *cell, const uint32_t *codes, Rows rows)
{
    if (cell->width_bytes == 1)
        scatter_codes_loop(rows, cell->offset, codes, 1);
    else if (cell->width_bytes == 2)
        scatter_codes_loop(rows, cell->offset, codes, 2);
    else if (cell->width_bytes == 4)
        scatter_codes_loop(rows, cell->offset, codes, 4);
}

static void
scatter_tags(size_t tag_offset, Vector flat, Rows rows)
{
    uint8_t usual = (uint8_t)type_of_layout(flat.layout);

    for (uint32_t i = 0; i < rows.count; i++) {
        uint8_t tag = flat.is_integer != NULL && flat.is_integer[i] ? TYPE_INTEGER : usual;

        rows_get(&rows, i)[tag_offset] = flat.nulls != NULL && flat.nulls[i] ? TYPE_NULL : tag;
    }
}

static Status
cell_copy_strings(const Cell *shared_cell, Rows rows, MemoryContext *heap)
{
    /* Strings are copied a few at a time, since a large chunk would be rounded up to pages. */
    const size_t piece_bytes = 2 * KIB;
    const Cell cell = *shared_cell; /* which the compiler knows that no copying overwrites */
    String string;

    for (uint32_t first = 0, end; first < rows.count; first = end) {
        size_t size = 0;
        char *copy;

        for (end = first; end < rows.count && size < piece_bytes; end++)
            size += cell_long_string(&cell, rows_get(&rows, end), &string) ? string.length : 0;
        if (size == 0)
            break;
        TRY_NEW_DIRTY(copy, size, heap);
        for (uint32_t i = first; i < end; i++) {
            uint8_t *row = rows_get(&rows, i);

            if (cell_long_string(&cell, row, &string)) {
                cell_repoint(&cell, row, memcpy(copy, string.bytes, string.length));
                copy += string.length;
            }
        }
    }
    return STATUS_OK;
}

Status
rows_copy_strings(const RowLayout *layout, Rows rows, MemoryContext *heap)
{
    for (uint32_t i = 0; i < layout->ncells; i++) {
        if (layout->cells[i].may_be_long)
            TRY(cell_copy_strings(&layout->cells[i], rows, heap));
    }
    return STATUS_OK;
}

Status
cell_scatter(const Cell *cell, const Vector *vector, Rows rows, MemoryContext *heap,
             VectorBuffer *scratch)
{
    if (cell->dictionary != NULL) {
        scatter_codes(cell, coding_encode(cell->dictionary, vector, rows.count, scratch->codes),
                      rows);
    } else if (cell->layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < rows.count; i++)
            cell_store(cell, rows_get(&rows, i), vector_value(vector, i));
    } else {
        Vector flat = vector_conform(vector, rows.count, cell->layout, scratch);

        scatter_entries(cell, flat.data, rows);
        if (cell->tag_offset != NO_TAG)
            scatter_tags(cell->tag_offset, flat, rows);
    }
    if (heap == NULL || !cell_copies_strings(cell, vector))
        return STATUS_OK;
    return cell_copy_strings(cell, rows, heap);
}

static ALWAYS_INLINE void
gather_loop(Rows rows, size_t offset, void *restrict data, uint64_t base, size_t width)
{
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint8_t *at = rows_get(&rows, i) + offset;

        if (width == sizeof(String))
            memcpy((String *)data + i, at, sizeof(String));
        else
            store_unsigned((uint64_t *)data + i, load_unsigned(at, width) + base, 8);
    }
}

static void
gather_entries(const Cell *cell, Rows rows, void *data)
{
    uint64_t base = (uint64_t)cell->base;

    switch (cell->width_bytes) {
    case 0:
        gather_loop(rows, cell->offset, data, base, 0);
        break;
    case 1:
        gather_loop(rows, cell->offset, data, base, 1);
        break;
    case 2:
        gather_loop(rows, cell->offset, data, base, 2);
        break;
    case 4:
        gather_loop(rows, cell->offset, data, base, 4);
        break;
    case 8:
        gather_loop(rows, cell->offset, data, 0, 8);
        break;
    default:
        gather_loop(rows, cell->offset, data, 0, sizeof(String));
    }
}

/* Mark the rows that have this tag; NULL if none has. */
static const uint8_t *
gather_mask(Rows rows, size_t tag_offset, ValueType tag, uint8_t *restrict mask)
{
    uint8_t any = 0;

    for (uint32_t i = 0; i < rows.count; i++) {
        mask[i] = rows_get(&rows, i)[tag_offset] == tag;
        any |= mask[i];
    }
    return any ? mask : NULL;
}

Vector
cell_gather(const Cell *cell, Rows rows, VectorBuffer *buffer)
{
    Vector vector = {cell->layout, SHAPE_FLAT, .data = buffer->data};

    if (cell->layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < rows.count; i++)
            buffer->values[i] = cell_value(cell, rows_get(&rows, i));
        return vector;
    }
    gather_entries(cell, rows, buffer->data);
    if (cell->dictionary != NULL) {
        for (uint32_t i = 0; i < rows.count; i++)
            buffer->codes[i] = (uint32_t)buffer->integers[i];
        return coding_decode(cell->dictionary, buffer->codes);
    }
    if (cell->may_be_null)
        vector.nulls = gather_mask(rows, cell->tag_offset, TYPE_NULL, buffer->nulls);
    if (cell->layout == LAYOUT_REAL && cell->may_be_integer)
        vector.is_integer = gather_mask(rows, cell->tag_offset, TYPE_INTEGER, buffer->is_integer);
    return vector;
}

static ALWAYS_INLINE bool
entry_equals_cell(const Vector *vector, uint32_t entry, const Cell *cell, const uint8_t *row,
                  Layout layout)
{
    String string;
    double real;

    if (layout == LAYOUT_INTEGER)
        return vector->integers[entry] == cell_integer(cell, row);
    if (layout == LAYOUT_REAL) {
        memcpy(&real, row + cell->offset, sizeof real);
        return vector->reals[entry] == real;
    }
    if (cell->dictionary != NULL)
        return string_equal(&vector->strings[entry],
                            &cell->dictionary->strings[cell_integer(cell, row)]);
    memcpy(&string, row + cell->offset, sizeof string);
    return string_equal(&vector->strings[entry], &string);
}

static ALWAYS_INLINE void
match_loop(Cell cell, Vector vector, const uint32_t *selection, uint8_t *const *rows,
           uint32_t count, uint8_t *restrict equal, Layout layout)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t entry = vector_entry(&vector, selection != NULL ? selection[i] : i);
        bool entry_null = vector.nulls != NULL && vector.nulls[entry];
        bool cell_null = cell.may_be_null && rows[i][cell.tag_offset] == TYPE_NULL;
        String ahead;

        if (layout == LAYOUT_TEXT && cell.dictionary != NULL)
            cell_null = cell.dictionary->nulls != NULL && cell_integer(&cell, rows[i]) == 0;
        else if (layout == LAYOUT_TEXT && i + PREFETCH_STRINGS < count &&
                 cell_long_string(&cell, rows[i + PREFETCH_STRINGS], &ahead))
            string_prefetch(&ahead);
        if (entry_null || cell_null)
            equal[i] &= entry_null == cell_null;
        else
            equal[i] &= entry_equals_cell(&vector, entry, &cell, rows[i], layout);
    }
}

void
cell_match(const Cell *cell, const Vector *vector, const uint32_t *selection, uint8_t *const *rows,
           uint32_t count, uint8_t *equal)
{
    if (vector->layout != cell->layout || cell->layout == LAYOUT_TAGGED) {
        for (uint32_t i = 0; i < count; i++) {
            Value value = vector_value(vector, selection != NULL ? selection[i] : i);

            equal[i] &= value_compare(value, cell_value(cell, rows[i]), COLLATE_BINARY) == 0;
        }
    } else if (cell->layout == LAYOUT_INTEGER) {
        match_loop(*cell, *vector, selection, rows, count, equal, LAYOUT_INTEGER);
    } else if (cell->layout == LAYOUT_REAL) {
        match_loop(*cell, *vector, selection, rows, count, equal, LAYOUT_REAL);
    } else {
        match_loop(*cell, *vector, selection, rows, count, equal, LAYOUT_TEXT);
    }
}
