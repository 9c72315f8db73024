/* Fast loops for columns of plain numbers and of plain text. */
#include "storage/formats/csv/column.h"

#include "storage/formats/csv/digits.h"
#include "storage/value/ascii.h"

static ALWAYS_INLINE CsvField
field_of_row(const CsvColumnReader *reader, uint32_t row)
{
    return csv_field_at(reader->text, &reader->starts[reader->firsts[row]], reader->is_last);
}

CsvField
csv_column_field(const CsvColumnReader *reader, uint32_t row)
{
    if (reader->widths != NULL && reader->widths[row] <= reader->index)
        return (CsvField){reader->text + (reader->starts - reader->index)[reader->firsts[row]], 0};
    return csv_field_at(reader->text, &reader->starts[reader->firsts[row]], true);
}

/* The general way, for a field that a loop cannot read. False for a fault too. */
static NO_INLINE bool
read_slowly(const CsvColumnReader *reader, uint32_t row, Value *value)
{
    return csv_read_field(field_of_row(reader, row), reader->column, reader->syntax, reader->null,
                          reader->memory, value) == CSV_FINE;
}

static void
mark_null(Vector *vector, VectorBuffer *buffer, uint32_t row, uint32_t nrows)
{
    if (vector->nulls == NULL)
        vector->nulls = memset(buffer->nulls, 0, nrows);
    buffer->nulls[row] = 1;
}

/*
 * Each loop gives up at a fault, or at a value that its layout cannot hold. Numbers are tried four
 * rows at once, and where that fails, this many rows are read one by one.
 */
#define ROWS_AFTER_A_MISS 16

static ALWAYS_INLINE bool
read_integer(const CsvColumnReader *reader, uint32_t row, VectorBuffer *buffer, Vector *vector)
{
    CsvField field = field_of_row(reader, row);
    bool is_whole;
    double real;
    Value value;

    if (LIKELY(parse_integer(field, &buffer->integers[row])))
        return true;
    if (reader->column->spelling != CSV_DECIMAL_COMMA && parse_decimal(field, &real, &is_whole)) {
        buffer->integers[row] = (int64_t)real;
        return is_whole;
    }
    if (!read_slowly(reader, row, &value))
        return false;
    if (value.type == TYPE_NULL)
        mark_null(vector, buffer, row, reader->nrows);
    buffer->integers[row] = value.integer;
    return value.type == TYPE_NULL || value.type == TYPE_INTEGER;
}

static ALWAYS_INLINE bool
integers_loop(const CsvColumnReader *shared, VectorBuffer *buffer, Vector *vector)
{
    const CsvColumnReader reader = *shared;
    int64_t *integers = buffer->integers;

    *vector = (Vector){LAYOUT_INTEGER, .integers = integers};
    for (uint32_t row = 0; row < reader.nrows;) {
        while (row + 4 <= reader.nrows && parse_four_integers(&reader, row, &integers[row]))
            row += 4;
        for (uint32_t end = MIN(row + ROWS_AFTER_A_MISS, reader.nrows); row < end; row++) {
            if (!read_integer(shared, row, buffer, vector))
                return false;
        }
    }
    return true;
}

SIMD_KERNEL(bool, read_integers,
            (const CsvColumnReader *reader, VectorBuffer *buffer, Vector *vector),
            (reader, buffer, vector), integers_loop(reader, buffer, vector))

static ALWAYS_INLINE bool
read_real(const CsvColumnReader *reader, uint32_t row, VectorBuffer *buffer, Vector *vector)
{
    double *real = &buffer->reals[row];
    bool is_whole;
    Value value;

    if (LIKELY(parse_decimal(field_of_row(reader, row), real, &is_whole))) {
        *real += vector->is_integer != NULL ? 0.0 : -0.0; /* as an INTEGER, -0.0 is 0 */
        buffer->is_integer[row] = is_whole;
        return true;
    }
    if (!read_slowly(reader, row, &value) || value_has_bytes(value))
        return false;
    if (value.type == TYPE_NULL)
        mark_null(vector, buffer, row, reader->nrows);
    buffer->is_integer[row] = value.type == TYPE_INTEGER;
    *real = value_to_real(value);
    return value.type != TYPE_INTEGER ||
           (value.integer <= MAX_EXACT_INTEGER && value.integer >= -MAX_EXACT_INTEGER);
}

static ALWAYS_INLINE bool
reals_loop(const CsvColumnReader *shared, VectorBuffer *buffer, Vector *vector)
{
    const CsvColumnReader reader = *shared;
    uint8_t *is_integer = reader.column->affinity != AFFINITY_REAL ? buffer->is_integer : NULL;
    double *reals = buffer->reals;

    *vector = (Vector){LAYOUT_REAL, .reals = reals, .is_integer = is_integer};
    for (uint32_t row = 0; row < reader.nrows;) {
        while (row + 4 <= reader.nrows &&
               parse_four_decimals(&reader, row, &reals[row],
                                   is_integer != NULL ? &is_integer[row] : NULL))
            row += 4;
        for (uint32_t end = MIN(row + ROWS_AFTER_A_MISS, reader.nrows); row < end; row++) {
            if (!read_real(shared, row, buffer, vector))
                return false;
        }
    }
    return true;
}

SIMD_KERNEL(bool, read_reals, (const CsvColumnReader *reader, VectorBuffer *buffer, Vector *vector),
            (reader, buffer, vector), reals_loop(reader, buffer, vector))

/* As string_make(), but without a branch on the length, since here it can read ahead. */
static ALWAYS_INLINE String
string_of_field(CsvField field)
{
    uint32_t nrest = field.length - MIN(field.length, 4);
    uint64_t prefix = load_unsigned(field.bytes, 4) & ((1ULL << 8 * MIN(field.length, 4)) - 1);
    uint64_t rest =
        load_unsigned(field.bytes + 4, 8) & ((1ULL << 4 * (nrest & 15) << 4 * (nrest & 15)) - 1);

    return (String){.words = {field.length | prefix << 32,
                              field.length <= STRING_INLINE_BYTES ? rest : (uintptr_t)field.bytes}};
}

/* `is_text` if any field is text as it stands. Otherwise only dates are, and perhaps words. */
static ALWAYS_INLINE bool
texts_loop(const CsvColumnReader *shared, bool is_text, VectorBuffer *buffer, Vector *vector)
{
    const CsvColumnReader reader = *shared;
    bool takes_words = reader.column->spelling < CSV_PLAIN_DATE;
    String *strings = buffer->strings;

    *vector = (Vector){LAYOUT_TEXT, .strings = strings};
    for (uint32_t row = 0; row < reader.nrows; row++) {
        CsvField field = field_of_row(&reader, row);
        Value value;

        if (!is_text && LIKELY(is_usual_date(field) && reader.null.length != 10)) {
            strings[row] = string_of_field((CsvField){field.bytes, 10});
            continue;
        }
        if (LIKELY(!csv_is_null(field, reader.null) && field.bytes[0] != reader.syntax.quote &&
                   (is_text || (takes_words && ascii_is_letter(field.bytes[0]))))) {
            strings[row] = string_of_field(field);
            continue;
        }
        if (!read_slowly(shared, row, &value))
            return false;
        if (value.type == TYPE_NULL)
            mark_null(vector, buffer, row, reader.nrows);
        else if (value.type != TYPE_TEXT)
            return false;
        strings[row] = string_make(value.bytes, value.length);
    }
    return true;
}

SIMD_KERNEL(bool, read_texts,
            (const CsvColumnReader *reader, bool is_text, VectorBuffer *buffer, Vector *vector),
            (reader, is_text, buffer, vector),
            is_text ? texts_loop(reader, true, buffer, vector)
                    : texts_loop(reader, false, buffer, vector))

static bool
read_quickly(const CsvColumnReader *reader, VectorBuffer *buffer, Vector *vector)
{
    const CsvColumn *column = reader->column;
    bool is_text = column->affinity == AFFINITY_TEXT && column->spelling < CSV_PLAIN_DATE;
    Value number;

    if (column->spelling == CSV_GIVEN_FORMAT)
        return false;
    if (column->affinity >= AFFINITY_NUMERIC &&
        !(reader->null.length > 0 &&
          number_parse(reader->null.bytes, reader->null.length, &number))) {
        if (column->affinity != AFFINITY_REAL && read_integers(reader, buffer, vector))
            return true;
        if (column->spelling != CSV_DECIMAL_COMMA && !csv_has_only_integers(column) &&
            read_reals(reader, buffer, vector))
            return true;
    }
    return !column->numbers_only && !column->is_padded &&
           read_texts(reader, is_text, buffer, vector);
}

CsvFault
csv_read_column(CsvColumnReader *reader, VectorBuffer *buffer, Vector *vector)
{
    if (reader->fast_paths && reader->widths == NULL && read_quickly(reader, buffer, vector))
        return CSV_FINE;
    for (uint32_t row = 0; row < reader->nrows; row++) {
        CsvFault fault =
            csv_read_field(csv_column_field(reader, row), reader->column, reader->syntax,
                           reader->null, reader->memory, &buffer->values[row]);

        if (fault != CSV_FINE) {
            reader->nrows = row;
            return fault;
        }
    }
    *vector = vector_from_values(buffer->values, reader->nrows, buffer);
    return CSV_FINE;
}

CsvFault
csv_skip_column(CsvColumnReader *reader)
{
    for (uint32_t row = 0; row < reader->nrows; row++) {
        CsvField field;
        Status status;

        if (LIKELY(reader->widths == NULL && !reader->syntax.is_padded &&
                   reader->text[reader->starts[reader->firsts[row]]] != reader->syntax.quote))
            continue;
        field = csv_column_field(reader, row);
        if (reader->syntax.is_padded)
            field = csv_trim(field);
        status = csv_unquote(&field, reader->syntax, reader->memory);
        if (status != STATUS_OK) {
            reader->nrows = row;
            return status == STATUS_MISMATCH ? CSV_AFTER_QUOTE : CSV_NO_MEMORY;
        }
    }
    return CSV_FINE;
}

/* A file may quote every field, which says nothing about its type. */
static ALWAYS_INLINE CsvField
bare_field_of_row(const CsvColumnReader *reader, uint32_t row)
{
    CsvField field = field_of_row(reader, row);

    if (field.bytes[0] == reader->syntax.quote && field.length >= 2 &&
        field.bytes[field.length - 1] == reader->syntax.quote)
        return (CsvField){field.bytes + 1, field.length - 2};
    return field;
}

static ALWAYS_INLINE uint32_t
skip_numbers_loop(const CsvColumnReader *shared, uint32_t row, bool takes_point)
{
    const CsvColumnReader reader = *shared;
    FourNumbers four;

    while (row < reader.nrows) {
        while (row + 4 <= reader.nrows && load_four(&reader, row, takes_point, &four))
            row += 4;
        for (uint32_t end = MIN(row + ROWS_AFTER_A_MISS, reader.nrows); row < end; row++) {
            if (!is_usual_number(bare_field_of_row(&reader, row), takes_point))
                return row;
        }
    }
    return row;
}

SIMD_KERNEL(uint32_t, skip_numbers, (const CsvColumnReader *reader, uint32_t row, bool takes_point),
            (reader, row, takes_point), skip_numbers_loop(reader, row, takes_point))

uint32_t
csv_skip_numbers(const CsvColumnReader *reader, uint32_t row, bool takes_point)
{
    return skip_numbers(reader, row, takes_point);
}

uint32_t
csv_skip_dates(const CsvColumnReader *reader, uint32_t row)
{
    while (row < reader->nrows && (LIKELY(is_usual_date(field_of_row(reader, row))) ||
                                   is_usual_date(bare_field_of_row(reader, row))))
        row++;
    return row;
}
