/* One column of a batch of records, as a vector. These loops only hurry csv_read_field(). */
#pragma once

#include "storage/formats/csv/field.h"
#include "storage/vector/vector.h"

typedef struct CsvColumnReader {
    const CsvColumn *column;
    CsvSyntax syntax;
    Value null;
    bool fast_paths;
    MemoryContext *memory; /* for strings that are not as they stand in the file */

    /* Row i's field starts at text[starts[firsts[i]]]. */
    const char *text;
    const uint32_t *starts, *firsts;
    bool is_last;

    /* Under null_padding, row i lacks this field unless widths[i] > index. NULL if none does. */
    const uint32_t *widths;
    uint32_t index;

    /* A fault lowers this to the number of its row. */
    uint32_t nrows;
} CsvColumnReader;

/* The field that a row lacks is an empty one, at the row's start. */
CsvField csv_column_field(const CsvColumnReader *reader, uint32_t row);

CsvFault csv_read_column(CsvColumnReader *reader, VectorBuffer *buffer, Vector *vector);

/* For a column that nobody wants. Its quotes are still checked: a stray one can swallow rows. */
CsvFault csv_skip_column(CsvColumnReader *reader);

/* The first row, from this one on, whose field is not a short and plain number, or YYYY-MM-DD. */
uint32_t csv_skip_numbers(const CsvColumnReader *reader, uint32_t row, bool takes_point);
uint32_t csv_skip_dates(const CsvColumnReader *reader, uint32_t row);
