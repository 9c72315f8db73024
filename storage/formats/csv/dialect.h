/* How a file is laid out, found from its first records wherever the options do not say. */
#pragma once

#include "storage/formats/csv/records.h"

typedef struct CsvDialect {
    CsvSyntax syntax;
    bool trailing_delimiter; /* rows end in one more, empty, field */
    bool quotes_all;         /* so "" is all that a missing number can be */
    uint32_t ncolumns;       /* 0 for a file without records */
    uint32_t ndeclared;      /* lines at the top that are sep=; or comments */
    uint32_t ntitles;        /* records above the header, or above the first row; those too */
    const char *notice;      /* of a guess that passes over lines, or could have; or NULL */
} CsvDialect;

/*
 * Look at the start of the splitter's input, give it the syntax, and move it past the titles.
 * If the source has no columns yet, their number is found too. The notice lies in `memory`.
 */
Status csv_dialect_find(CsvSplitter *splitter, const CsvSource *source, MemoryContext *memory,
                        CsvDialect *dialect, Error *err);
