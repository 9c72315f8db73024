/* Numbers and dates as people and spreadsheets spell them. */
#pragma once

#include "storage/formats/csv/records.h"

/* Room for a number or a date in its plain spelling. */
typedef struct PlainText {
    char bytes[64];
} PlainText;

/* NA, N/A, NULL, \N and the like. */
bool csv_is_null_word(CsvField text);

/* Whether what would parse as a number is rather a code, such as 23E0103. */
bool csv_is_code(CsvField text);

/* Whether the text was parsed to an infinity, but is not how sheaf writes one. */
bool csv_overflows(CsvField text, Value parsed);

/* YYYY-MM-DD, alone or before a time. */
bool csv_is_iso_date(CsvField text);

/*
 * Rewrite a number as SQL spells it, or a date as ISO 8601 does. False if the text is not in that
 * spelling, which is neither CSV_AS_IS nor CSV_GIVEN_FORMAT. A number still has to be parsed.
 */
bool csv_respell(CsvField *text, CsvSpelling spelling, PlainText *room);

/* The same for a date in a format of strptime(). A time may follow a format that has none. */
bool csv_respell_formatted(CsvField *text, const char *format, PlainText *room);
