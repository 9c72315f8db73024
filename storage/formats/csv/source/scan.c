/*
 * The scan of a CSV file: each worker parses the chunks that the feed hands it, and converts the
 * columns that are wanted. While the types are a guess, it also tests that (see confirm.c).
 */
#include "storage/formats/csv/source/scan.h"

#include <inttypes.h>
#include <stdio.h>

Status
csv_scan_start(SourceScan *shared, Error *err)
{
    CsvScan *scan = (CsvScan *)shared;
    CsvBound *bound = shared->source->state;
    const CsvSource *source = &bound->found.source;
    Feed *feed = &scan->feed;

    /* Only the columns that the statement names have more than a guess for a type. */
    for (uint32_t i = 0; bound->request.is_checked != NULL && i < source->ncolumns; i++)
        assert(!shared->is_wanted[i] || bound->request.is_checked[i]);
    scan->bound = bound;
    TRY(feed_start_scan(feed, csv_feed_source(source), shared, bound->fills_table, err));
    if (bound->npreview_rows > 0) {
        feed->takes_ranges = false;
        shared->nmorsels = 1;
    }

    /* The notices of an inferred source were given when it was planned. */
    if (feed->file->notice != NULL && !source->is_inferred)
        source_add_notice(shared, feed->file->notice);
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
    return csv_parser_init(&self->parser, &found->source, scan->is_wanted, scan->vector_size,
                           scan->use_kernels, cursor->memory);
}

/* The statement starts again at this failure, so the user sees it only if the file has changed. */
static Status
test_guess(const CsvBound *bound, CsvCursor *self, Error *err)
{
    const CsvParser *parser = &self->parser;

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
                        parser->file->splitter.base.name);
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
    if (csv_parser_claim(&self->parser, &scan->feed, &self->reader))
        return true;
    if (self->profiles != NULL && feed_has_ended_cleanly(&scan->feed))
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
             parser->file->splitter.base.name, parser->empty_row_line);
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
             parser->file->splitter.base.name, parser->joined_row_line);
    source_add_notice(&scan->scan, notice);
}

Status
csv_scan_next(SourceCursor *cursor, Batch *batch, Error *err)
{
    CsvCursor *self = (CsvCursor *)cursor;
    CsvScan *scan = (CsvScan *)cursor->scan;
    CsvParser *parser = &self->parser;
    Status status;
    Error error;

    error_clear(&error);
    cursor->is_done = true;
    if (csv_parser_is_empty(parser) && !claim_chunk(scan, self))
        return scan->bound->found.source.is_inferred ? feed_result(&scan->feed, err) : STATUS_OK;
    status = csv_parser_next(parser, batch, &error);
    if (status == STATUS_OK) {
        TRY(test_guess(scan->bound, self, err));
        report_empty_rows(scan, parser);
        report_joined_rows(scan, parser);
        feed_take_rejected(&scan->feed, &self->reader, &parser->rejects);
        self->nrows += batch->nrows;
        batch->morsel = MIN(self->reader.morsel, scan->scan.nmorsels - 1);
        cursor->progress = self->reader.progress;
        cursor->path = self->reader.file->path;
        cursor->is_done = false;
        return STATUS_OK;
    }
    /* Under a LIMIT the round might never end, and later rows would stand in for the bad ones. */
    if (parser->file->source->is_inferred) {
        *err = error;
        return status;
    }
    feed_fail(&scan->feed, &self->reader, status, &error);
    return STATUS_OK;
}

Status
csv_scan_finish(SourceScan *shared, Error *err)
{
    CsvScan *scan = (CsvScan *)shared;

    /* The first file's notice was given at the start. */
    for (uint32_t i = 1; i < scan->feed.end_file; i++) {
        if (scan->feed.notices[i] != NULL && !scan->bound->found.source.is_inferred)
            source_add_notice(shared, scan->feed.notices[i]);
    }
    return feed_result(&scan->feed, err);
}
