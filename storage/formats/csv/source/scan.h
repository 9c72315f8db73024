/* The methods that run a scan. The Source's state is a CsvSource. */
#pragma once

#include "storage/formats/csv/reader.h"
#include "storage/source/source.h"

#include <pthread.h>

typedef struct CsvScan {
    SourceScan scan;
    const CsvSource *source;
    size_t chunk_bytes;
    _Atomic bool has_reported_empty_rows, has_reported_joined_rows;
    pthread_mutex_t lock; /* guards all below */
    MemoryContext *files;
    CsvFile *file;
    uint32_t nfiles_opened;
    uint64_t nchunks;
    uint64_t cut_bytes; /* of the open file */
    CsvRejects rejects;
    uint64_t first_rejects_chunk;
    uint64_t failed_chunk;
    Status status;
    Error error;
} CsvScan;

typedef struct CsvCursor {
    SourceCursor cursor;
    CsvParser parser;
    uint64_t chunk;
} CsvCursor;

Status csv_scan_start(SourceScan *shared, Error *err);
Status csv_scan_open(SourceCursor *cursor, Error *err);
Status csv_scan_next(SourceCursor *cursor, Batch *batch, Error *err);
Status csv_scan_finish(SourceScan *shared, Error *err);
