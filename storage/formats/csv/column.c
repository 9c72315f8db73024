/* Fast loops for columns of plain numbers and of plain text. */
#include "storage/formats/csv/column.h"

#include "storage/value/ascii.h"

#define EVERY_BYTE(byte) (UINT64_MAX / 0xff * (byte))

/* So few digits always fit an INTEGER, and a double's significand. */
#define MAX_INTEGER_DIGITS 18
#define MAX_EXACT_DIGITS 15

static const int64_t POWERS_OF_TEN[MAX_EXACT_DIGITS + 1] = {1,
                                                            10,
                                                            100,
                                                            1000,
                                                            10000,
                                                            100000,
                                                            1000000,
                                                            10000000,
                                                            100000000,
                                                            1000000000,
                                                            10000000000,
                                                            100000000000,
                                                            1000000000000,
                                                            10000000000000,
                                                            100000000000000,
                                                            1000000000000000};

/* Read one to eight digits at once, by pairs, fours and then all. Others set bits in `*wrong`. */
static ALWAYS_INLINE uint64_t
parse_eight(const char *bytes, uint32_t length, uint64_t *wrong)
{
    uint64_t digits = (load_unsigned(bytes, 8) ^ EVERY_BYTE('0')) << (64 - 8 * length);

    *wrong |= (digits | (digits + EVERY_BYTE(0x76))) & EVERY_BYTE(0x80);
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    return (digits * ((uint64_t)10000 << 32 | 1)) >> 32;
}

/* One to nineteen digits. */
static ALWAYS_INLINE uint64_t
parse_digits(const char *bytes, uint32_t length, uint64_t *wrong)
{
    uint32_t done = (length - 1) % 8 + 1;
    uint64_t number = parse_eight(bytes, done, wrong);

    for (; done < length; done += 8)
        number = number * 100000000 + parse_eight(bytes + done, 8, wrong);
    return number;
}

/* Where the first point is among eight bytes, or 8. */
static ALWAYS_INLINE uint32_t
find_point(const char *bytes)
{
    uint64_t word = load_unsigned(bytes, 8) ^ EVERY_BYTE('.');
    uint64_t zeroes = (word - EVERY_BYTE(1)) & ~word & EVERY_BYTE(0x80);

    return zeroes != 0 ? (uint32_t)__builtin_ctzll(zeroes) / 8 : 8;
}

static ALWAYS_INLINE bool
parse_integer(CsvField field, int64_t *integer)
{
    uint32_t negative = field.bytes[0] == '-', length = field.length - negative;
    uint64_t wrong = 0, magnitude;

    if (length - 1 > MAX_INTEGER_DIGITS)
        return false;
    magnitude = parse_digits(field.bytes + negative, length, &wrong);
    *integer = (int64_t)(negative ? -magnitude : magnitude);
    return wrong == 0 && magnitude <= INT64_MAX;
}

/* Digits, a point and digits. Both parts of the quotient are exact, so it is rounded rightly. */
static ALWAYS_INLINE bool
parse_decimal(CsvField field, double *real, bool *is_whole)
{
    uint32_t negative = field.bytes[0] == '-', length = field.length - negative;
    const char *bytes = field.bytes + negative;
    uint32_t point = MIN(find_point(bytes), length), nplaces = length - point - 1;
    uint64_t wrong = 0, whole, fraction = 0;

    if (point == 0 || length > MAX_EXACT_DIGITS)
        return false;
    whole = parse_eight(bytes, point, &wrong);
    if (point == length) {
        nplaces = 0;
        wrong |= negative && whole == 0; /* -0 is 0, not -0.0 */
    } else if (nplaces == 0 || bytes[point] != '.') {
        return false;
    } else {
        fraction = parse_digits(bytes + point + 1, nplaces, &wrong);
    }
    *real = (double)(int64_t)(whole * (uint64_t)POWERS_OF_TEN[nplaces] + fraction) /
            (double)(negative ? -POWERS_OF_TEN[nplaces] : POWERS_OF_TEN[nplaces]);
    *is_whole = fraction == 0;
    return wrong == 0;
}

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

/* Each of these three gives up at a fault, or at a value that its layout cannot hold. */

static bool
read_integers(const CsvColumnReader *shared, VectorBuffer *buffer, Vector *vector)
{
    const CsvColumnReader reader = *shared;
    bool reads_points = reader.column->spelling != CSV_DECIMAL_COMMA;
    int64_t *integers = buffer->integers;

    *vector = (Vector){LAYOUT_INTEGER, .integers = integers};
    for (uint32_t row = 0; row < reader.nrows; row++) {
        CsvField field = field_of_row(&reader, row);
        bool is_whole;
        double real;
        Value value;

        if (LIKELY(parse_integer(field, &integers[row])))
            continue;
        if (reads_points && parse_decimal(field, &real, &is_whole)) {
            if (!is_whole)
                return false;
            integers[row] = (int64_t)real;
            continue;
        }
        if (!read_slowly(shared, row, &value))
            return false;
        if (value.type == TYPE_NULL)
            mark_null(vector, buffer, row, reader.nrows);
        else if (value.type != TYPE_INTEGER)
            return false;
        integers[row] = value.integer;
    }
    return true;
}

static bool
read_reals(const CsvColumnReader *shared, VectorBuffer *buffer, Vector *vector)
{
    const CsvColumnReader reader = *shared;
    bool keeps_integers = reader.column->affinity != AFFINITY_REAL;
    uint8_t *is_integer = buffer->is_integer;
    double *reals = buffer->reals;

    *vector =
        (Vector){LAYOUT_REAL, .reals = reals, .is_integer = keeps_integers ? is_integer : NULL};
    for (uint32_t row = 0; row < reader.nrows; row++) {
        bool is_whole;
        Value value;

        if (LIKELY(parse_decimal(field_of_row(&reader, row), &reals[row], &is_whole))) {
            is_integer[row] = is_whole;
            reals[row] += keeps_integers ? 0.0 : -0.0; /* as an INTEGER, -0.0 is 0 */
            continue;
        }
        if (!read_slowly(shared, row, &value) || value_has_bytes(value))
            return false;
        if (value.type == TYPE_NULL)
            mark_null(vector, buffer, row, reader.nrows);
        is_integer[row] = value.type == TYPE_INTEGER;
        if (is_integer[row] &&
            (value.integer > MAX_EXACT_INTEGER || value.integer < -MAX_EXACT_INTEGER))
            return false;
        reals[row] = value_to_real(value);
    }
    return true;
}

/* Enough like YYYY-MM-DD to be no number, and no date in another spelling. */
static ALWAYS_INLINE bool
is_plain_date(CsvField field)
{
    return field.length == 10 && field.bytes[4] == '-' && field.bytes[7] == '-' &&
           ascii_is_digit(field.bytes[0]) && ascii_is_digit(field.bytes[9]);
}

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

static bool
read_texts(const CsvColumnReader *shared, VectorBuffer *buffer, Vector *vector)
{
    const CsvColumnReader reader = *shared;
    bool is_date = reader.column->spelling >= CSV_PLAIN_DATE;
    bool is_text = reader.column->affinity == AFFINITY_TEXT && !is_date;
    String *strings = buffer->strings;

    *vector = (Vector){LAYOUT_TEXT, .strings = strings};
    for (uint32_t row = 0; row < reader.nrows; row++) {
        CsvField field = field_of_row(&reader, row);
        Value value;

        if (LIKELY(!csv_is_null(field, reader.null) && field.bytes[0] != reader.syntax.quote &&
                   (is_text || is_plain_date(field) ||
                    (!is_date && ascii_is_letter(field.bytes[0]))))) {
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

static bool
read_quickly(const CsvColumnReader *reader, VectorBuffer *buffer, Vector *vector)
{
    const CsvColumn *column = reader->column;
    Value number;

    if (column->spelling == CSV_GIVEN_FORMAT)
        return false;
    if (column->affinity >= AFFINITY_NUMERIC &&
        !(reader->null.length > 0 &&
          number_parse(reader->null.bytes, reader->null.length, &number))) {
        if (column->affinity != AFFINITY_REAL && read_integers(reader, buffer, vector))
            return true;
        if (column->spelling != CSV_DECIMAL_COMMA && read_reals(reader, buffer, vector))
            return true;
    }
    return !column->numbers_only && !column->is_padded && read_texts(reader, buffer, vector);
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
