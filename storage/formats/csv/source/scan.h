/* The methods that run a scan. The Source's state is a CsvBound. */
#pragma once

#include "storage/formats/csv/feed/feed.h"
#include "storage/formats/csv/source/confirm.h"

typedef struct CsvScan {
    SourceScan scan;
    CsvBound *bound;
    CsvFeed feed;
    _Atomic bool has_reported_empty_rows, has_reported_joined_rows;

    /* Guarded by the feed's lock. */
    CsvRejects rejects;
    uint64_t first_rejects_morsel;
} CsvScan;

typedef struct CsvCursor {
    SourceCursor cursor;
    CsvFeedReader reader;
    CsvProfile *profiles; /* its own copy of the guess, while that awaits confirmation; or NULL */
    uint64_t nrows;       /* so far */
} CsvCursor;

Status csv_scan_start(SourceScan *shared, Error *err);
Status csv_scan_open(SourceCursor *cursor, Error *err);
Status csv_scan_next(SourceCursor *cursor, Batch *batch, Error *err);
Status csv_scan_finish(SourceScan *shared, Error *err);
