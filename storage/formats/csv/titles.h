/*
 * The lines above a file's table: titles, remarks and summaries. They are passed over only where a
 * header follows them, and never in silence.
 */
#pragma once

#include "storage/formats/csv/dialect.h"

/* Set the dialect's `ntitles` and `notice` from the file's first records. */
Status csv_find_titles(const CsvRecords *records, const CsvSource *source, MemoryContext *memory,
                       CsvDialect *dialect);

/* Whether these records would surely start with a title, if the table had so many columns. */
bool csv_starts_with_title(const CsvRecords *records, const CsvSource *source, uint32_t ncolumns);
