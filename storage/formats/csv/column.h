/* One column of a batch of records, as a vector. These loops only hurry csv_read_field(). */
#pragma once

#include "storage/formats/csv/field.h"
#include "storage/vector/vector.h"

typedef struct CsvColumnReader {
    const CsvColumn *column;
    Value null;
    bool fast_paths;
    MemoryContext *memory; /* for strings that are not as they stand in the file */

    /* Row i's field starts at text[starts[firsts[i]]]. */
    const char *text;
    const uint32_t *starts, *firsts;
    bool is_last;

    /* A fault lowers this to the number of its row. */
    uint32_t nrows;
} CsvColumnReader;

CsvFault csv_read_column(CsvColumnReader *reader, VectorBuffer *buffer, Vector *vector);

/* For a column that nobody wants. Its quotes are still checked: a stray one can swallow rows. */
CsvFault csv_skip_column(CsvColumnReader *reader);
