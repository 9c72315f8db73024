/*
 * The scan of a CSV file. A morsel is a chunk, which a worker cuts under a lock and then parses
 * alone, so memory holds one chunk a worker however long the file is.
 *
 * The fault to report is the first in the file, not the first that is met. A worker that meets one
 * notes it and stops; no more chunks are cut, those already out are parsed to their ends, and the
 * earliest fault is raised when the scan finishes.
 */
#include "storage/formats/csv/source/scan.h"

#include <inttypes.h>
#include <stdio.h>

/* A full row group of wide rows; more would fall out of the last-level cache. */
#define MAX_CHUNK_BYTES (16 * MIB)
#define MIN_CHUNK_BYTES (16 * KIB)

/* Smaller files are read by one thread, unless the morsels are small too. */
#define MIN_BYTES_A_ROW 2

static Status
open_next_file(CsvScan *scan, Error *err)
{
    scan->cut_bytes = 0;
    TRY(csv_file_open(scan->source, scan->nfiles_opened++, scan->scan.cancel, scan->files,
                      &scan->file, err));

    /* The notices of an inferred source were given when it was planned. */
    if (scan->file->notice != NULL && !scan->source->is_inferred)
        source_add_notice(&scan->scan, scan->file->notice);
    return STATUS_OK;
}

static void
destroy_lock(void *lock)
{
    pthread_mutex_destroy(lock);
}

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
    size_t share_bytes =
        dsm_available_bytes(context_dsm(shared->memory)) / 32 / shared->max_threads;
    CsvScan *scan = (CsvScan *)shared;
    uint64_t size_bytes;

    scan->source = shared->source->state;
    pthread_mutex_init(&scan->lock, NULL);
    TRY(context_defer(shared->memory, destroy_lock, &scan->lock));
    TRY(context_defer(shared->memory, report_rejects, scan));
    TRY_ALLOC(scan->files, context_create(shared->memory, CONTEXT_BUMP, "CSV files"));
    TRY(open_next_file(scan, err));
    scan->chunk_bytes = MAX(MIN_CHUNK_BYTES, MIN(share_bytes, MAX_CHUNK_BYTES));
    size_bytes = input_size_bytes(scan->file->splitter.text.input);
    if (scan->source->files.count > 1 ||
        size_bytes >= (uint64_t)shared->morsel_size * MIN_BYTES_A_ROW)
        shared->nmorsels = MANY_MORSELS;
    return STATUS_OK;
}

Status
csv_scan_open(SourceCursor *cursor, Error *err)
{
    const SourceScan *scan = cursor->scan;
    CsvParser *parser = &((CsvCursor *)cursor)->parser;

    (void)err;
    TRY(csv_parser_init(parser, scan->source->state, scan->vector_size, scan->use_kernels,
                        cursor->memory));
    parser->is_wanted = scan->is_wanted;
    return STATUS_OK;
}

/* With the lock held. */
static void
note_failure(CsvScan *scan, uint64_t chunk, Status status, const Error *error)
{
    if (scan->status == STATUS_OK || chunk < scan->failed_chunk) {
        scan->failed_chunk = chunk;
        scan->status = status;
        scan->error = *error;
    }
}

static void
note_progress(const CsvScan *scan, SourceCursor *cursor)
{
    uint64_t size_bytes = input_size_bytes(scan->file->splitter.text.input);

    if (size_bytes != UINT64_MAX && scan->cut_bytes < size_bytes)
        cursor->progress = (float)scan->cut_bytes / (float)size_bytes;
}

/* With the lock held. */
static Status
cut_chunk(CsvScan *scan, CsvCursor *self, Error *err)
{
    CsvParser *parser = &self->parser;

    /* Lest a tiny morsel_size use up the numbers, it holds for only half of them. */
    uint32_t max_rows = scan->nchunks < MANY_MORSELS / 2 ? scan->scan.morsel_size : UINT32_MAX;

    for (;;) {
        TRY(csv_parser_refill(parser, scan->file, max_rows, scan->chunk_bytes, err));
        scan->cut_bytes += parser->chunk.length;
        note_progress(scan, &self->cursor);
        if (!csv_parser_is_empty(parser) || scan->nfiles_opened == scan->file->source->files.count)
            return STATUS_OK;
        csv_file_close(scan->file);
        TRY(open_next_file(scan, err));
    }
}

static bool
claim_chunk(CsvScan *scan, CsvCursor *self, Error *error)
{
    bool has_chunk = false;

    pthread_mutex_lock(&scan->lock);
    if (scan->status == STATUS_OK) {
        Status status = cut_chunk(scan, self, error);

        self->chunk = scan->nchunks++;
        has_chunk = status == STATUS_OK && !csv_parser_is_empty(&self->parser);
        if (status != STATUS_OK)
            note_failure(scan, self->chunk, status, error);
    }
    pthread_mutex_unlock(&scan->lock);
    return has_chunk;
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
    CsvRejects *own = &self->parser.rejects;

    if (own->nrows == 0)
        return;
    pthread_mutex_lock(&scan->lock);
    if (scan->rejects.nrows == 0 || self->chunk < scan->first_rejects_chunk) {
        scan->rejects.first = own->first;
        scan->first_rejects_chunk = self->chunk;
    }
    scan->rejects.nrows += own->nrows;
    scan->rejects.nlines += own->nlines;
    pthread_mutex_unlock(&scan->lock);
    own->nrows = own->nlines = 0;
}

Status
csv_scan_next(SourceCursor *cursor, Batch *batch, Error *err)
{
    CsvCursor *self = (CsvCursor *)cursor;
    CsvScan *scan = (CsvScan *)cursor->scan;
    Status status;
    Error error;

    error_clear(&error);
    cursor->is_done = true;
    if (csv_parser_is_empty(&self->parser) && !claim_chunk(scan, self, &error))
        return STATUS_OK;
    status = csv_parser_next(&self->parser, batch, &error);
    if (status == STATUS_OK) {
        report_empty_rows(scan, &self->parser);
        report_joined_rows(scan, &self->parser);
        collect_rejects(scan, self);
        batch->morsel = MIN(self->chunk, scan->scan.nmorsels - 1);
        cursor->is_done = false;
        return STATUS_OK;
    }
    /* Under a LIMIT the round might never end, and later rows would stand in for the bad ones. */
    if (self->parser.file->source->is_inferred) {
        *err = error;
        return status;
    }
    pthread_mutex_lock(&scan->lock);
    note_failure(scan, self->chunk, status, &error);
    pthread_mutex_unlock(&scan->lock);
    return STATUS_OK;
}

Status
csv_scan_finish(SourceScan *shared, Error *err)
{
    const CsvScan *scan = (const CsvScan *)shared;

    if (scan->status != STATUS_OK)
        *err = scan->error;
    return scan->status;
}
