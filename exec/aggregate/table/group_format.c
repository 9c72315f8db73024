/* Laying out a group's row, and moving keys and bare columns between vectors and rows. */
#include "exec/aggregate/table/group_format.h"

#include "storage/vector/coding.h"
#include "storage/vector/hash.h"

/* The head of a packed string has its length and its first four bytes. */
#define LENGTH_BITS 4
#define HEAD_BYTES 4

/* A key has up to a head, a rest and a bit for NULL, and at worst each starts a word. */
#define MAX_WORDS_PER_KEY 3

/* Place a field in the first word that has space. `used` counts the bits taken in each word. */
static BitField
place_bits(GroupFormat *format, uint8_t *used, uint32_t nbits)
{
    uint32_t word = 0;

    if (nbits == 0)
        return (BitField){0};
    while (used[word] + nbits > 64)
        word++;
    used[word] += nbits;
    format->nwords = MAX(format->nwords, word + 1);
    return (BitField){word, used[word] - nbits, nbits};
}

static bool
key_can_be_packed(Domain domain)
{
    Layout layout = domain_layout(domain);

    if (layout_is_string(layout))
        return domain.max_length <= STRING_INLINE_BYTES || domain_is_coded(domain);
    return layout != LAYOUT_TAGGED;
}

static void
place_key(GroupFormat *format, KeyField *key, uint8_t *used)
{
    uint32_t length = key->domain.max_length;

    if (domain_is_coded(key->domain)) {
        key->dictionary = key->domain.dictionary;
        key->head = place_bits(format, used, bit_width(key->dictionary->nentries - 1));
        return;
    }
    if (key->layout == LAYOUT_INTEGER) {
        key->head = place_bits(format, used, bit_width(domain_span(key->domain)));
    } else if (key->layout == LAYOUT_REAL) {
        key->head = place_bits(format, used, 64);
    } else {
        key->head = place_bits(format, used, LENGTH_BITS + 8 * MIN(length, HEAD_BYTES));
        key->rest = place_bits(format, used, 8 * (length - MIN(length, HEAD_BYTES)));
    }
    key->is_null = place_bits(format, used, (key->domain.types & MAY_BE_NULL) != 0);
}

/* Describe the values that states hold as further cells. */
static Status
list_strings(GroupFormat *format, MemoryContext *memory)
{
    const AccumulatorSet *set = &format->accumulators;
    RowLayout *strings = &format->strings;

    *strings = (RowLayout){.row_bytes = format->row_bytes};
    for (uint32_t i = 0; i < format->tail.ncells; i++)
        TRY_APPEND(strings->cells, strings->ncells, format->tail.cells[i], memory);
    for (uint32_t i = 0; i < set->ncalls; i++) {
        const AggregateMethods *methods = set->calls[i].call->function->methods;
        uint32_t offset = format->states_offset + set->calls[i].offset;
        Cell cell = {.layout = LAYOUT_TAGGED,
                     .width_bytes = sizeof(String),
                     .offset = offset,
                     .tag_offset = offset + offsetof(HeldValue, type),
                     .may_be_null = true,
                     .may_be_long = true};

        if (set->calls[i].typed == NULL && methods->holds_value) {
            TRY_APPEND(strings->cells, strings->ncells, cell, memory);
            format->holds_values = true;
            format->holds_lists |= methods->grows;
        }
    }
    strings->has_long_cells = format->tail.has_long_cells || format->holds_values;
    return STATUS_OK;
}

Status
group_format_init(GroupFormat *format, const Domain *domains, MemoryContext *memory)
{
    uint32_t ncells = 0, header_bytes;
    Domain *cells;
    uint8_t *used;

    TRY_NEW_ARRAY(format->keys, format->nkeys, memory);
    TRY_NEW_ARRAY(used, MAX_WORDS_PER_KEY * format->nkeys, memory);
    TRY_NEW_DIRTY(cells, format->nkeys + format->nbare, memory);
    for (uint32_t k = 0; k < format->nkeys; k++) {
        KeyField *key = &format->keys[k];

        *key = (KeyField){domain_layout(domains[k]), domains[k], .cell = NO_COLUMN};
        key->is_unpacked = !key_can_be_packed(domains[k]) ||
                           !fast_path_take(format->accumulators.fast_paths, FAST_PACKED_GROUP_KEYS);
        format->has_representative |= domain_mixes_numbers(domains[k]);
        if (key->is_unpacked) {
            key->cell = ncells;
            cells[ncells++] = domains[k];
        } else {
            place_key(format, key, used);
        }
    }
    format->nunpacked = ncells;
    for (uint32_t k = 0; k < format->nkeys; k++) {
        if (!format->keys[k].is_unpacked && domain_mixes_numbers(domains[k])) {
            format->keys[k].cell = ncells;
            cells[ncells++] = domains[k];
        }
    }
    for (uint32_t b = 0; b < format->nbare; b++)
        cells[ncells++] = domains[format->nkeys + b];

    format->has_representative |= format->nbare > 0;
    format->nwords = MAX(format->nwords + (format->nunpacked > 0), 1);
    format->states_offset = format->nwords * sizeof(uint64_t);
    format->tail_offset = format->states_offset + format->accumulators.state_bytes;
    header_bytes = format->tail_offset + (format->has_representative ? sizeof(uint64_t) : 0);
    TRY(row_layout_init(&format->tail, cells, ncells, header_bytes, sizeof(uint64_t), memory));
    format->row_bytes = format->tail.row_bytes;
    return list_strings(format, memory);
}

static ALWAYS_INLINE uint64_t *
field_word(BitField field, const Rows *rows, size_t i)
{
    return (uint64_t *)(rows->first + i * rows->stride) + field.word;
}

static ALWAYS_INLINE uint64_t
field_read(BitField field, const Rows *rows, size_t i)
{
    uint64_t mask = field.nbits == 0 ? 0 : UINT64_MAX >> (64 - field.nbits);

    return *field_word(field, rows, i) >> field.shift & mask;
}

/* A word's lowest field is written first, and clears the rest of it. */
static ALWAYS_INLINE void
field_write(BitField field, const Rows *rows, size_t i, uint64_t bits)
{
    uint64_t *word = field_word(field, rows, i);

    *word = field.shift == 0 ? bits : *word | bits << field.shift;
}

static void
pack_numbers(const KeyField *key, const Vector *values, Rows rows)
{
    const BitField head = key->head;
    const uint8_t *nulls = values->nulls;
    const int64_t *integers = values->integers;
    uint64_t base = (uint64_t)key->domain.min;

    if (key->layout == LAYOUT_INTEGER && nulls == NULL) {
        for (size_t i = 0; i < rows.count; i++)
            field_write(head, &rows, i, (uint64_t)integers[i] - base);
        return;
    }
    for (size_t i = 0; i < rows.count; i++) {
        uint64_t bits = load_unsigned(&integers[i], 8);

        if (key->layout == LAYOUT_INTEGER)
            bits -= base;
        else if (bits << 1 == 0) /* -0.0 */
            bits = 0;
        field_write(head, &rows, i, nulls != NULL && nulls[i] ? 0 : bits);
    }
}

static void
pack_strings(const KeyField *key, const String *strings, Rows rows)
{
    const BitField head = key->head, rest = key->rest;

    for (size_t i = 0; i < rows.count; i++)
        field_write(head, &rows, i, strings[i].length | strings[i].words[0] >> 32 << LENGTH_BITS);
    if (rest.nbits == 0)
        return;
    for (size_t i = 0; i < rows.count; i++)
        field_write(rest, &rows, i, strings[i].words[1]);
}

static void
pack_codes(const KeyField *key, const Vector *column, Rows rows, VectorBuffer *buffer)
{
    const uint32_t *codes = coding_encode(key->dictionary, column, rows.count, buffer->codes);
    const BitField head = key->head;

    if (head.nbits == 0)
        return;
    for (size_t i = 0; i < rows.count; i++)
        field_write(head, &rows, i, codes[i]);
}

static void
pack_key(const KeyField *key, const Vector *column, Rows rows, VectorBuffer *buffer)
{
    Vector values = vector_conform(column, rows.count, key->layout, buffer);
    const BitField is_null = key->is_null;

    if (layout_is_string(key->layout))
        pack_strings(key, values.strings, rows);
    else if (key->head.nbits > 0)
        pack_numbers(key, &values, rows);

    /* Without NULLs the bit is 0 already, unless it is the field that clears its word. */
    if (is_null.nbits == 0 || (values.nulls == NULL && is_null.shift > 0))
        return;
    for (size_t i = 0; i < rows.count; i++)
        field_write(is_null, &rows, i, values.nulls != NULL && values.nulls[i]);
}

static size_t
key_row_bytes(const GroupFormat *format)
{
    return format->nunpacked > 0 ? format->row_bytes : format->states_offset;
}

Status
key_scratch_init(KeyScratch *scratch, const GroupFormat *format, uint32_t capacity,
                 MemoryContext *memory)
{
    TRY_NEW_DIRTY(scratch->rows, capacity * key_row_bytes(format), memory);
    if (format->nunpacked > 0) {
        TRY_NEW_DIRTY(scratch->unpacked, format->nunpacked, memory);
        TRY_NEW_DIRTY(scratch->hashes, capacity, memory);
    }
    return vector_buffer_init(&scratch->buffer, capacity, memory);
}

Status
group_keys_write(const GroupFormat *format, const Vector *keys, uint32_t nrows, uint64_t seed,
                 KeyScratch *scratch, Rows *written, bool *strings_last)
{
    const Rows rows = {.first = scratch->rows, .stride = key_row_bytes(format), .count = nrows};
    const BitField last_word = {format->nwords - 1, 0, 64};
    bool has_bits = false;

    *written = rows;
    *strings_last = true;

    /* A new group copies the whole tail, in which it must find no representative. */
    if (format->nunpacked > 0 && format->has_representative)
        memset(rows.first, 0, rows.count * rows.stride);
    for (uint32_t k = 0; k < format->nkeys; k++) {
        const KeyField *key = &format->keys[k];

        if (key->is_unpacked) {
            const Cell *cell = &format->tail.cells[key->cell];

            scratch->unpacked[key->cell] = keys[k];
            *strings_last &= !cell->may_be_long || keys[k].strings_last;
            TRY(cell_scatter(cell, &keys[k], rows, NULL, &scratch->buffer));
        } else {
            if (key->dictionary != NULL)
                pack_codes(key, &keys[k], rows, &scratch->buffer);
            else
                pack_key(key, &keys[k], rows, &scratch->buffer);
            has_bits |= key->head.nbits + key->is_null.nbits > 0;
        }
    }
    if (format->nunpacked > 0) {
        hash_vectors(scratch->unpacked, format->nunpacked, rows.count, seed, scratch->hashes);
        for (size_t i = 0; i < rows.count; i++)
            field_write(last_word, &rows, i, scratch->hashes[i]);
    } else if (!has_bits) { /* every key has one possible value, and nothing wrote the word */
        memset(rows.first, 0, rows.count * rows.stride);
    }
    return STATUS_OK;
}

const Cell *
group_column_cell(const GroupFormat *format, uint32_t column)
{
    if (column >= format->nkeys)
        return &format->tail.cells[format->tail.ncells - format->nbare + column - format->nkeys];
    return format->keys[column].cell != NO_COLUMN ? &format->tail.cells[format->keys[column].cell]
                                                  : NULL;
}

static Vector
unpack_key(const KeyField *key, Rows rows, VectorBuffer *buffer)
{
    const BitField head = key->head, rest = key->rest, is_null = key->is_null;
    uint64_t base = key->layout == LAYOUT_INTEGER ? (uint64_t)key->domain.min : 0;
    Vector column = {.layout = key->layout, .data = buffer->data};
    String *strings = buffer->strings;
    int64_t *words = buffer->integers;
    uint8_t any_null = 0;

    if (key->dictionary != NULL) {
        for (size_t i = 0; i < rows.count; i++)
            buffer->codes[i] = (uint32_t)field_read(head, &rows, i);
        return coding_decode(key->dictionary, buffer->codes);
    }
    if (layout_is_string(key->layout)) {
        for (size_t i = 0; i < rows.count; i++) {
            uint64_t bits = field_read(head, &rows, i);

            strings[i].words[0] = (bits & ((1 << LENGTH_BITS) - 1)) | bits >> LENGTH_BITS << 32;
            strings[i].words[1] = field_read(rest, &rows, i);
        }
    } else {
        for (size_t i = 0; i < rows.count; i++)
            store_unsigned(&words[i], field_read(head, &rows, i) + base, 8);
    }
    if (is_null.nbits == 0)
        return column;
    for (size_t i = 0; i < rows.count; i++) {
        buffer->nulls[i] = (uint8_t)field_read(is_null, &rows, i);
        any_null |= buffer->nulls[i];
    }
    column.nulls = any_null ? buffer->nulls : NULL;
    return column;
}

Vector
group_rows_column(const GroupFormat *format, uint32_t column, Rows rows, VectorBuffer *buffer)
{
    const Cell *cell = group_column_cell(format, column);

    return cell != NULL ? cell_gather(cell, rows, buffer)
                        : unpack_key(&format->keys[column], rows, buffer);
}

void
group_unpacked_keys_prefetch(const GroupFormat *format, const uint8_t *a, const uint8_t *b)
{
    for (uint32_t i = 0; i < format->nunpacked; i++) {
        const Cell *cell = &format->tail.cells[i];
        String a_string, b_string;

        if (cell_long_string(cell, a, &a_string) && cell_long_string(cell, b, &b_string) &&
            a_string.bytes != b_string.bytes) {
            string_prefetch(&a_string);
            string_prefetch(&b_string);
        }
    }
}

bool
group_unpacked_keys_equal(const GroupFormat *format, const uint8_t *a, const uint8_t *b)
{
    for (uint32_t i = 0; i < format->nunpacked; i++) {
        const Cell *cell = &format->tail.cells[i];
        String a_string, b_string;

        if (!layout_is_string(cell->layout) || cell->dictionary != NULL) {
            if (value_compare(cell_value(cell, a), cell_value(cell, b), COLLATE_BINARY) != 0)
                return false;
            continue;
        }
        memcpy(&a_string, a + cell->offset, sizeof a_string);
        memcpy(&b_string, b + cell->offset, sizeof b_string);
        if ((cell->tag_offset != NO_TAG && a[cell->tag_offset] != b[cell->tag_offset]) ||
            !string_equal(&a_string, &b_string))
            return false;
    }
    return true;
}
