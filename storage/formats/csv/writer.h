/* Writing rows as CSV, quoted so that none of the reader's guesses can misread them. */
#pragma once

#include "storage/formats/csv/csv.h"
#include "storage/vector/vector.h"

typedef struct CsvTarget {
    const char *path; /* NULL for standard output */
    CsvOptions options;
    uint32_t ncolumns;
    const char *const *names;
} CsvTarget;

typedef struct CsvWriter CsvWriter;

/* Open the file, and write the header if one is wanted. Unless committed, it goes with `memory`. */
Status csv_writer_open(const CsvTarget *target, Cancel cancel, MemoryContext *memory,
                       CsvWriter **opened, Error *err);

Status csv_writer_add(CsvWriter *writer, const Batch *batch, Error *err);
Status csv_writer_commit(CsvWriter *writer, Error *err);
