/* COPY TO: the rows of a stream, written as CSV that COPY FROM reads back exactly. */
#pragma once

#include "exec/pipeline.h"
#include "storage/csv/csv.h"

typedef struct CsvTarget {
    const char *path; /* NULL for standard output */
    CsvOptions options;
    uint32_t ncolumns;
    const char *const *names; /* for the header */
    const Query *query;       /* to notice a cancel while a pipe is full; or NULL */
} CsvTarget;

/* A regular file is replaced only once every row is written. */
Status copy_to(Stream *stream, const CsvTarget *target, MemoryContext *parent, uint64_t *nrows,
               Error *err);
