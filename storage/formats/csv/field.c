/*
 * Reading and writing one field.
 *
 * A column without affinity can hold 1 and '1', so there the spelling carries the type: a number
 * spelt as sheaf writes it is a number, \x and hexadecimal digits are a BLOB, and all else, or
 * anything in quotes, is text. The writer quotes text that would be taken for something else.
 */
#include "storage/formats/csv/field.h"

#include "storage/formats/csv/spelling.h"
#include "storage/value/ascii.h"

#include <math.h>

static CsvField
spell_number(Value number, NumberText *room)
{
    if (number.type == TYPE_INTEGER)
        return (CsvField){room->bytes, number_format_integer(number.integer, room)};
    if (isinf(number.real))
        return number.real > 0 ? (CsvField){"1e999", 5} : (CsvField){"-1e999", 6};
    if (number.real == 0 && signbit(number.real))
        return (CsvField){"-0.0", 4};
    return (CsvField){room->bytes, number_format_real(number.real, room)};
}

static bool
is_spelt_number(CsvField field, Value *number)
{
    NumberText room;
    CsvField spelt;

    if (field.length >= sizeof room || !number_parse(field.bytes, field.length, number))
        return false;
    spelt = spell_number(*number, &room);
    return spelt.length == field.length && memcmp(spelt.bytes, field.bytes, field.length) == 0;
}

static bool
is_spelt_blob(CsvField field)
{
    if (field.length < 2 || field.length % 2 != 0 || memcmp(field.bytes, "\\x", 2) != 0)
        return false;
    for (uint32_t i = 2; i < field.length; i++) {
        if (ascii_hex_value(field.bytes[i]) < 0)
            return false;
    }
    return true;
}

static CsvFault
read_untyped(CsvField field, MemoryContext *memory, Value *value)
{
    uint32_t length = field.length / 2 - 1;
    Value number;
    char *bytes;

    if (is_spelt_number(field, &number))
        *value = number;
    if (!is_spelt_blob(field))
        return CSV_FINE;
    bytes = context_alloc(memory, length);
    if (bytes == NULL)
        return CSV_NO_MEMORY;
    for (uint32_t i = 0; i < length; i++)
        bytes[i] = (char)(ascii_hex_value(field.bytes[2 * i + 2]) * 16 +
                          ascii_hex_value(field.bytes[2 * i + 3]));
    *value = value_blob(bytes, length);
    return CSV_FINE;
}

static bool
is_whole_number(CsvField field)
{
    for (uint32_t i = 0; i < field.length; i++) {
        if (field.bytes[i] == '.' || ascii_lower(field.bytes[i]) == 'e')
            return false;
    }
    return true;
}

static CsvFault
read_number(CsvField field, const CsvColumn *column, Value null, Value *value)
{
    PlainText plain;
    NumberText room;

    field = csv_trim(field);
    if (csv_is_null(field, null)) {
        *value = value_null();
        return CSV_FINE;
    }
    if ((column->spelling != CSV_AS_IS && !csv_respell(&field, column->spelling, &plain)) ||
        !number_parse(field.bytes, field.length, value))
        return CSV_NOT_A_NUMBER;
    if (value->type == TYPE_REAL && column->affinity == AFFINITY_INTEGER && is_whole_number(field))
        return CSV_TOO_MANY_DIGITS;
    if (csv_overflows(field, *value))
        return CSV_OVERFLOW;
    *value = value_apply_affinity(*value, column->affinity, &room);
    return value->type == TYPE_REAL && csv_has_only_integers(column) ? CSV_NOT_AN_INTEGER
                                                                     : CSV_FINE;
}

/* What is no date stays as it is, unless the user has said exactly how dates are written. */
static CsvFault
read_date(CsvField field, const CsvColumn *column, MemoryContext *memory, Value *value)
{
    PlainText plain;

    field = csv_trim(field);
    if (column->spelling == CSV_GIVEN_FORMAT) {
        if (!csv_respell_formatted(&field, column->date_format, &plain))
            return CSV_NOT_A_DATE;
    } else if (!csv_respell(&field, column->spelling, &plain)) {
        return CSV_FINE;
    }
    *value = value_text(field.bytes, field.length);
    if (field.bytes == plain.bytes)
        value->bytes = context_copy(memory, field.bytes, field.length);
    return value->bytes != NULL ? CSV_FINE : CSV_NO_MEMORY;
}

static CsvFault
read_value(CsvField field, const CsvColumn *column, CsvSyntax syntax, Value null,
           MemoryContext *memory, Value *value)
{
    bool is_quoted;
    NumberText room;
    Status status;

    if (column->is_padded)
        field = csv_trim(field);
    is_quoted = field.length > 0 && field.bytes[0] == syntax.quote;
    status = csv_unquote(&field, syntax, memory);

    if (status != STATUS_OK)
        return status == STATUS_NO_MEMORY ? CSV_NO_MEMORY : CSV_AFTER_QUOTE;
    *value = value_text(field.bytes, field.length);
    if ((!is_quoted && csv_is_null(field, null)) ||
        (column->has_null_words && csv_is_null_word(csv_trim(field))))
        *value = value_null();
    else if (column->spelling >= CSV_PLAIN_DATE)
        return read_date(field, column, memory, value);
    else if (column->numbers_only)
        return read_number(field, column, null, value);
    else if (column->affinity >= AFFINITY_NUMERIC)
        *value = value_apply_affinity(*value, column->affinity, &room);
    else if (column->affinity != AFFINITY_TEXT && !is_quoted)
        return read_untyped(field, memory, value);
    return csv_overflows(csv_trim(field), *value) ? CSV_OVERFLOW : CSV_FINE;
}

CsvFault
csv_read_field(CsvField field, const CsvColumn *column, CsvSyntax syntax, Value null,
               MemoryContext *memory, Value *value)
{
    CsvFault fault = read_value(field, column, syntax, null, memory, value);

    if (fault == CSV_FINE && value->type == TYPE_NULL && column->not_null)
        return CSV_NULL_FORBIDDEN;
    return fault;
}

size_t
csv_field_room(Value value, const CsvOptions *options)
{
    return sizeof(NumberText) + 4 + options->null.length +
           (value_has_bytes(value) ? 2 * (size_t)value.length : 0);
}

static bool
needs_quotes(CsvField text, const CsvOptions *options)
{
    Value number;

    /* A file that began with one of the last three would be taken for gzip or for having a BOM. */
    if (csv_is_null(text, options->null) || ascii_is_space(text.bytes[0]) ||
        text.bytes[0] == '\x1f' || (uint8_t)text.bytes[0] == 0xEF || (uint8_t)text.bytes[0] >= 0xFE)
        return true;
    for (uint32_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];

        if (c == options->delimiter || c == '"' || ((uint8_t)c < ' ' && c != '\t'))
            return true;
    }
    return is_spelt_number(text, &number) || is_spelt_blob(text);
}

static char *
write_quoted(CsvField text, bool is_formula, char *to)
{
    *to++ = '"';
    if (is_formula)
        *to++ = '\'';
    for (uint32_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == '"')
            *to++ = '"';
        *to++ = text.bytes[i];
    }
    *to++ = '"';
    return to;
}

static char *
write_blob(Value blob, char *to)
{
    *to++ = '\\';
    *to++ = 'x';
    for (uint32_t i = 0; i < blob.length; i++) {
        *to++ = "0123456789abcdef"[(uint8_t)blob.bytes[i] >> 4];
        *to++ = "0123456789abcdef"[blob.bytes[i] & 15];
    }
    return to;
}

/* What a spreadsheet would run, by OWASP's list. */
static bool
is_formula(CsvField text)
{
    CsvField trimmed = csv_trim(text);

    if (text.length > 0 && (text.bytes[0] == '\t' || text.bytes[0] == '\r'))
        return true;
    return trimmed.length > 0 && trimmed.bytes[0] != '\0' &&
           strchr("=+-@", trimmed.bytes[0]) != NULL;
}

char *
csv_write_field(Value value, const CsvOptions *options, bool quotes_text, char *to)
{
    CsvField text = {value.bytes, value.length};
    NumberText room;

    if (value.type == TYPE_NULL)
        return options->null.length > 0 ? mempcpy(to, options->null.bytes, options->null.length)
                                        : to;
    if (value.type == TYPE_BLOB)
        return write_blob(value, to);
    if (value.type != TYPE_TEXT)
        text = spell_number(value, &room);
    else if (options->escape_formulas && is_formula(text))
        return write_quoted(text, true, to);
    if (value.type == TYPE_TEXT ? quotes_text || needs_quotes(text, options)
                                : csv_is_null(text, options->null))
        return write_quoted(text, false, to);
    return mempcpy(to, text.bytes, text.length);
}
