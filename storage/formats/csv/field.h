/* What a field means in a column, and how a value is spelt so that it means itself again. */
#pragma once

#include "storage/formats/csv/records.h"

typedef enum CsvFault {
    CSV_FINE,
    CSV_NO_MEMORY,
    CSV_AFTER_QUOTE,
    CSV_NOT_A_NUMBER,
    CSV_NOT_AN_INTEGER,
    CSV_TOO_MANY_DIGITS,
    CSV_OVERFLOW,
    CSV_NOT_A_DATE,
    CSV_NULL_FORBIDDEN,
    CSV_OPEN_QUOTE,
    CSV_TOO_FEW_FIELDS,
    CSV_TOO_MANY_FIELDS,
} CsvFault;

/* Whether an unquoted field stands for NULL. */
static ALWAYS_INLINE bool
csv_is_null(CsvField field, Value null)
{
    return field.length == 0 ||
           (field.length == null.length && memcmp(field.bytes, null.bytes, null.length) == 0);
}

/* The one definition of a field's value. Its bytes lie in the field or in `memory`. */
CsvFault csv_read_field(CsvField field, const CsvColumn *column, CsvSyntax syntax, Value null,
                        MemoryContext *memory, Value *value);

/* Room that is always enough for csv_write_field(). */
size_t csv_field_room(Value value, const CsvOptions *options);

/* Returns the end of what it wrote. The delimiter must be set. Text is quoted if it must be, or if
 * `quotes_text` is set. */
char *csv_write_field(Value value, const CsvOptions *options, bool quotes_text, char *to);
