/*
 * Finding the columns of a CSV file that nobody has declared, for read_csv() and FROM 'file'.
 *
 * Types come from every row, never from a sample, so the file is read once for this and once more
 * by the scan. What cannot be read twice, such as a pipe, is first copied to a temporary file.
 */
#pragma once

#include "storage/formats/csv/csv.h"

typedef struct CsvRequest {
    const char *path; /* a file, a pattern with *, ? or [ ], or "-" for standard input */
    CsvOptions options;
    const char *temp_directory;
    Cancel cancel;
} CsvRequest;

typedef struct CsvInference {
    CsvSource source;   /* its columns have a name, an affinity and a type_name */
    uint64_t nrows;     /* an estimate */
    const char *notice; /* of the guesses that may be wrong; or NULL */
} CsvInference;

/* The result, and the temporary file if there is one, last as long as `memory`. */
Status csv_infer(const CsvRequest *request, MemoryContext *memory, CsvInference *inference,
                 Error *err);
