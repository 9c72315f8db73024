/*
 * The scan of a CSV file: each worker parses the chunks that the feed hands it, and converts the
 * columns that are wanted. While the types are a guess, it also tests that (see confirm.c).
 */
#include "storage/formats/csv/source/scan.h"

#include <inttypes.h>
#include <stdio.h>

/* A full row group of wide rows; more would fall out of the last-level cache. */
#define MAX_LOAD_CHUNK_BYTES (16 * MIB)
#define MIN_CHUNK_BYTES (16 * KIB)

/* The chunks of all threads together take one part in so many of the query's memory. */
#define CHUNKS_IN_BUDGET 32

/* Smaller files are read by one thread, unless the morsels are small too. */
#define MIN_BYTES_A_ROW 2
#define USUAL_BYTES_A_ROW 64

/* This waits for the scan's memory to go, since a scan that a LIMIT cuts short never finishes. */
static void
report_rejects(void *argument)
{
    const CsvScan *scan = argument;
    const CsvRejects *rejects = &scan->rejects;
    char lines[48] = "", notice[sizeof(Error) + 128];

    if (rejects->nrows == 0)
        return;
    if (rejects->nlines > rejects->nrows)
        snprintf(lines, sizeof lines, " (%" PRIu64 " lines)", rejects->nlines);
    snprintf(notice, sizeof notice, "ignore_errors left out %" PRIu64 " row%s%s; the first is %s",
             rejects->nrows, rejects->nrows == 1 ? "" : "s", lines, rejects->first.message);
    source_add_notice(&scan->scan, notice);
}

Status
csv_scan_start(SourceScan *shared, Error *err)
{
    size_t share_bytes = shared->budget_bytes / CHUNKS_IN_BUDGET / shared->max_threads;
    CsvScan *scan = (CsvScan *)shared;
    CsvBound *bound = shared->source->state;
    const CsvSource *source = &bound->found.source;
    CsvFeed *feed = &scan->feed;
    size_t max_bytes = bound->fills_table ? MAX_LOAD_CHUNK_BYTES : CSV_CHUNK_BYTES;

    /* Only the columns that the statement names have more than a guess for a type. */
    for (uint32_t i = 0; bound->request.is_checked != NULL && i < source->ncolumns; i++)
        assert(!shared->is_wanted[i] || bound->request.is_checked[i]);
    scan->bound = bound;
    *feed = (CsvFeed){
        .source = source,
        .cancel = shared->cancel,
        .chunk_bytes = MAX(MIN_CHUNK_BYTES, MIN(share_bytes, max_bytes)),
        .max_records = shared->morsel_size,
        .takes_ranges = !bound->fills_table && bound->npreview_rows == 0 && shared->use_kernels,
        .next_file = 1,
        .end_file = source->files.count,
    };

    /* A range cannot count its rows in advance, so it heeds morsel_size only roughly. */
    if (feed->takes_ranges)
        feed->chunk_bytes = MIN(feed->chunk_bytes, (size_t)shared->morsel_size * USUAL_BYTES_A_ROW);
    TRY(csv_feed_init(feed, shared->memory));
    TRY(context_defer(shared->memory, report_rejects, scan));
    TRY(csv_file_open(source, 0, shared->cancel, feed->memory, &feed->file, err));

    /* The notices of an inferred source were given when it was planned. */
    if (feed->file->notice != NULL && !source->is_inferred)
        source_add_notice(shared, feed->file->notice);
    if (bound->npreview_rows == 0 &&
        (source->files.count > 1 || input_size_bytes(feed->file->splitter.text.input) >=
                                        (uint64_t)shared->morsel_size * MIN_BYTES_A_ROW))
        shared->nmorsels = MANY_MORSELS;
    return STATUS_OK;
}

Status
csv_scan_open(SourceCursor *cursor, Error *err)
{
    const SourceScan *scan = cursor->scan;
    const CsvInference *found = &((const CsvScan *)scan)->bound->found;
    CsvCursor *self = (CsvCursor *)cursor;

    (void)err;
    if (scan->source->awaits_confirmation)
        TRY_ALLOC(self->profiles, context_copy(cursor->memory, found->profiles,
                                               found->source.ncolumns * sizeof(CsvProfile)));
    return csv_parser_init(&self->reader.parser, &found->source, scan->is_wanted, scan->vector_size,
                           scan->use_kernels, cursor->memory);
}

/* The statement starts again at this failure, so the user sees it only if the file has changed. */
static Status
test_guess(const CsvBound *bound, CsvCursor *self, Error *err)
{
    const CsvParser *parser = &self->reader.parser;

    if (self->profiles == NULL || atomic_load_explicit(&bound->is_confirmed, memory_order_relaxed))
        return STATUS_OK;
    for (uint32_t i = 0; i < bound->found.source.ncolumns; i++) {
        uint32_t column = parser->file->targets[i];

        if (!bound->request.is_checked[column])
            continue;
        CsvColumnReader fields = csv_parser_column(parser, i);

        TRY(csv_profile_read_all(&self->profiles[column], &fields, 0));
        if (!csv_profile_agrees(&self->profiles[column], &bound->found.profiles[column]))
            return FAIL(err, STATUS_ERROR, "%s changed while it was being read",
                        parser->file->name);
    }
    return STATUS_OK;
}

static bool
claim_chunk(CsvScan *scan, CsvCursor *self)
{
    CsvBound *bound = scan->bound;

    /* A preview has one thread, and must not come to rows that its types may not suit. */
    if (bound->npreview_rows > 0) {
        if (self->nrows >= bound->npreview_rows)
            return false;
        scan->feed.max_records = (uint32_t)(bound->npreview_rows - self->nrows);
    }
    if (csv_feed_claim(&scan->feed, &self->reader))
        return true;
    if (self->profiles != NULL && csv_feed_has_ended_cleanly(&scan->feed))
        atomic_store(&bound->is_confirmed, true);
    return false;
}

static void
report_empty_rows(CsvScan *scan, const CsvParser *parser)
{
    char notice[320];

    if (parser->empty_row_line == 0 || atomic_exchange(&scan->has_reported_empty_rows, true))
        return;
    snprintf(notice, sizeof notice,
             "%s: rows whose fields are all empty, such as line %" PRIu64
             ", are passed over; COPY FROM would load them",
             parser->file->name, parser->empty_row_line);
    source_add_notice(&scan->scan, notice);
}

static void
report_joined_rows(CsvScan *scan, const CsvParser *parser)
{
    char notice[400];

    if (parser->joined_row_line == 0 || atomic_exchange(&scan->has_reported_joined_rows, true))
        return;
    snprintf(notice, sizeof notice,
             "%s: a quote in line %" PRIu64 " joins lines that could each be a row; if quotes are "
             "plain text in this file, give the option quote => '', and otherwise quote => '\"'",
             parser->file->name, parser->joined_row_line);
    source_add_notice(&scan->scan, notice);
}

static void
collect_rejects(CsvScan *scan, CsvCursor *self)
{
    CsvRejects *own = &self->reader.parser.rejects;

    if (own->nrows == 0)
        return;
    pthread_mutex_lock(&scan->feed.lock);
    if (scan->rejects.nrows == 0 || self->reader.morsel < scan->first_rejects_morsel) {
        scan->rejects.first = own->first;
        scan->first_rejects_morsel = self->reader.morsel;
    }
    scan->rejects.nrows += own->nrows;
    scan->rejects.nlines += own->nlines;
    pthread_mutex_unlock(&scan->feed.lock);
    own->nrows = own->nlines = 0;
}

Status
csv_scan_next(SourceCursor *cursor, Batch *batch, Error *err)
{
    CsvCursor *self = (CsvCursor *)cursor;
    CsvScan *scan = (CsvScan *)cursor->scan;
    CsvParser *parser = &self->reader.parser;
    Status status;
    Error error;

    error_clear(&error);
    cursor->is_done = true;
    if (csv_parser_is_empty(parser) && !claim_chunk(scan, self))
        return scan->feed.source->is_inferred ? csv_feed_result(&scan->feed, err) : STATUS_OK;
    status = csv_parser_next(parser, batch, &error);
    if (status == STATUS_OK) {
        TRY(test_guess(scan->bound, self, err));
        report_empty_rows(scan, parser);
        report_joined_rows(scan, parser);
        collect_rejects(scan, self);
        self->nrows += batch->nrows;
        batch->morsel = MIN(self->reader.morsel, scan->scan.nmorsels - 1);
        cursor->progress = self->reader.progress;
        cursor->path = parser->file->path;
        cursor->is_done = false;
        return STATUS_OK;
    }
    /* Under a LIMIT the round might never end, and later rows would stand in for the bad ones. */
    if (parser->file->source->is_inferred) {
        *err = error;
        return status;
    }
    csv_feed_fail(&scan->feed, &self->reader, status, &error);
    return STATUS_OK;
}

Status
csv_scan_finish(SourceScan *shared, Error *err)
{
    return csv_feed_result(&((CsvScan *)shared)->feed, err);
}
