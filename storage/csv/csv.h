/* What a statement says about a CSV file: its options, and the columns to read from it. */
#pragma once

#include "shm/context.h"
#include "storage/value/value.h"

typedef enum CsvHeader { CSV_HEADER_UNSET, CSV_HEADER_NO, CSV_HEADER_YES } CsvHeader;

typedef enum CsvEncoding {
    CSV_ENCODING_UNSET,
    CSV_UTF8,
    CSV_UTF16_LITTLE,
    CSV_UTF16_BIG,
    CSV_WINDOWS_1252,
} CsvEncoding;

/* Zeroed memory has no option set. */
typedef struct CsvOptions {
    char delimiter;
    CsvHeader header;
    CsvEncoding encoding;
    bool has_skip;
    uint32_t skip;        /* records before the header, or before the first row */
    Value null;           /* the unquoted text that stands for NULL, if its type is TEXT */
    bool escape_formulas; /* on writing */
} CsvOptions;

/*
 * Set an option by its name, in any case. A bare word is TEXT, and an option given without a value
 * is NULL. Text is not copied.
 */
Status csv_option_set(CsvOptions *options, const char *name, Value value, Error *err);

typedef struct CsvColumn {
    const char *name;
    Affinity affinity;
    bool numbers_only; /* other text is an error */
    bool not_null;
} CsvColumn;

/* The column for one that was declared so in CREATE TABLE. */
CsvColumn csv_column_declared(const char *name, const char *declared_type, bool not_null);

/* What a PLAN_CSV_SCAN reads. It emits every column, with its affinity applied. */
typedef struct CsvSource {
    const char *path; /* NULL for standard input */
    CsvOptions options;
    uint32_t ncolumns;
    const CsvColumn *columns;
    bool match_header; /* a header that has the columns' names in another order is followed */
} CsvSource;

/* Asked while a read waits or runs long; a failure ends it. `check` may be NULL. */
typedef struct CsvCancel {
    Status (*check)(const void *argument, Error *err);
    const void *argument;
} CsvCancel;
