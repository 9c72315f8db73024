/* Numbers and dates as people and spreadsheets spell them. */
#pragma once

#include "storage/formats/csv/records.h"

/* Room for a number or a date in its plain spelling. */
typedef struct PlainText {
    char bytes[64];
} PlainText;

/* NA, N/A, NULL, \N and the like. */
bool csv_is_null_word(CsvField text);

/* YYYY-MM-DD, alone or before a time. */
bool csv_is_iso_date(CsvField text);

/*
 * Rewrite a number as SQL spells it, or a date as ISO 8601 does. False if the text is not in that
 * spelling, which is not CSV_AS_IS. A number still has to be parsed.
 */
bool csv_respell(CsvField *text, CsvSpelling spelling, PlainText *room);
