/* How a file is laid out, found from its first records wherever the options do not say. */
#pragma once

#include "storage/csv/records.h"

/* How much of a file the guess looks at. */
#define CSV_SAMPLE_BYTES (128 * KIB)

typedef struct CsvDialect {
    char delimiter;
    bool trailing_delimiter; /* rows end in one more, empty, field */
    bool quotes_all;         /* so "" is all that a missing number can be */
    bool pads_fields;        /* a space follows every delimiter */
    uint32_t ncolumns;       /* 0 for a file without records */
    uint32_t ntitles;        /* records above the header, or above the first row */
} CsvDialect;

/*
 * Look at the start of the splitter's input, give it the delimiter, and move it past the titles.
 * `ncolumns` is what the reader wants, or 0 to find that out too.
 */
Status csv_dialect_find(CsvSplitter *splitter, const CsvOptions *options, uint32_t ncolumns,
                        MemoryContext *memory, CsvDialect *dialect, Error *err);
