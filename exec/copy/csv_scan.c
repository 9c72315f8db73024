/*
 * The scan of a CSV file. A morsel is a chunk, which a worker cuts under a lock and then parses
 * alone, so memory holds one chunk a worker however long the file is.
 *
 * The fault to report is the first in the file, not the first that is met. A worker that meets one
 * notes it and stops; no more chunks are cut, those already out are parsed to their ends, and the
 * earliest fault is raised when the round is over.
 */
#include "exec/operator.h"
#include "storage/formats/csv/reader.h"

#include <inttypes.h>
#include <stdio.h>

/* A full row group of wide rows; more would fall out of the last-level cache. */
#define MAX_CHUNK_BYTES (16 * MIB)
#define MIN_CHUNK_BYTES (16 * KIB)

/* Smaller files are read by one thread, unless the morsels are small too. */
#define MIN_BYTES_A_ROW 2

typedef struct CsvScan {
    Operator op;
    size_t chunk_bytes;
    _Atomic bool has_reported_empty_rows;
    bool has_lock;
    pthread_mutex_t lock; /* guards all below */
    MemoryContext *files;
    CsvFile *file;
    uint32_t nfiles_opened;
    uint64_t nchunks;
    uint64_t cut_bytes; /* of the open file */
    uint64_t failed_chunk;
    Status status;
    Error error;
} CsvScan;

typedef struct CsvCursor {
    Cursor cursor;
    CsvParser parser;
    uint64_t chunk;
} CsvCursor;

static Domain
column_domain(const CsvColumn *column)
{
    uint32_t types = MAY_BE_ANY;

    if (column->affinity == AFFINITY_TEXT)
        types = MAY_BE_TEXT | MAY_BE_NULL;
    else if (column->numbers_only)
        types = (column->affinity == AFFINITY_REAL ? MAY_BE_REAL : MAY_BE_NUMBER) | MAY_BE_NULL;
    return domain_of_types(column->not_null ? types & ~MAY_BE_NULL : types);
}

static Status
open_next_file(CsvScan *scan, Error *err)
{
    Operator *op = &scan->op;
    const CsvSource *source = ((const CsvScanPlan *)op->plan)->source;

    scan->cut_bytes = 0;
    TRY(csv_file_open(source, scan->nfiles_opened++, query_cancel(op->query), scan->files,
                      &scan->file, err));

    /* The notices of an inferred source were given when it was planned. */
    if (scan->file->notice != NULL && !source->is_inferred)
        query_add_notice(op->query, scan->file->notice);
    return STATUS_OK;
}

static Status
csv_scan_start(Operator *op, const RuntimeFilter *filters, Error *err)
{
    const CsvSource *source = ((const CsvScanPlan *)op->plan)->source;
    const ExecSettings *settings = &op->query->settings;
    size_t share_bytes =
        dsm_available_bytes(context_dsm(op->memory)) / 32 / (settings->max_workers + 1);
    CsvScan *scan = (CsvScan *)op;
    bool is_small;

    (void)filters;
    assert(op->plan->ncolumns == source->ncolumns);
    scan->has_lock = pthread_mutex_init(&scan->lock, NULL) == 0;
    if (!scan->has_lock)
        return STATUS_NO_MEMORY;
    TRY_ALLOC(scan->files, context_create(op->memory, CONTEXT_BUMP, "CSV files"));
    TRY(open_next_file(scan, err));
    for (uint32_t i = 0; i < source->ncolumns; i++)
        op->domains[i] = column_domain(&source->columns[i]);
    scan->chunk_bytes = MAX(MIN_CHUNK_BYTES, MIN(share_bytes, MAX_CHUNK_BYTES));
    is_small = source->files.count == 1 && input_size_bytes(scan->file->splitter.text.input) <
                                               (uint64_t)settings->morsel_size * MIN_BYTES_A_ROW;
    op->nmorsels = is_small ? 1 : MANY_MORSELS;
    return STATUS_OK;
}

static Status
csv_scan_open(Cursor *cursor, Error *err)
{
    const ExecSettings *settings = &cursor->op->query->settings;

    (void)err;
    return csv_parser_init(&((CsvCursor *)cursor)->parser,
                           ((const CsvScanPlan *)cursor->op->plan)->source, settings->vector_size,
                           query_takes_path(cursor->op->query, FAST_CSV_KERNELS), cursor->memory);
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
note_progress(const CsvScan *scan)
{
    uint64_t size_bytes = input_size_bytes(scan->file->splitter.text.input);

    if (size_bytes != UINT64_MAX && scan->cut_bytes < size_bytes)
        query_note_progress(scan->op.query, scan->cut_bytes, size_bytes);
}

/* With the lock held. */
static Status
cut_chunk(CsvScan *scan, CsvParser *parser, Error *err)
{
    /* Lest a tiny morsel_size use up the numbers, it holds for only half of them. */
    uint32_t max_rows =
        scan->nchunks < MANY_MORSELS / 2 ? scan->op.query->settings.morsel_size : UINT32_MAX;

    for (;;) {
        TRY(csv_parser_refill(parser, scan->file, max_rows, scan->chunk_bytes, err));
        scan->cut_bytes += parser->chunk.length;
        note_progress(scan);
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
        Status status = cut_chunk(scan, &self->parser, error);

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
    query_add_notice(scan->op.query, notice);
}

static Status
csv_scan_produce(Cursor *cursor, Flow *flow, Error *err)
{
    CsvCursor *self = (CsvCursor *)cursor;
    CsvScan *scan = (CsvScan *)cursor->op;
    Status status;
    Error error;

    error_clear(&error);
    *flow = FLOW_DONE;
    if (csv_parser_is_empty(&self->parser) && !claim_chunk(scan, self, &error))
        return STATUS_OK;
    status = csv_parser_next(&self->parser, &cursor->output, &error);
    if (status == STATUS_OK) {
        report_empty_rows(scan, &self->parser);
        cursor->output.morsel = MIN(self->chunk, scan->op.nmorsels - 1);
        *flow = FLOW_HAVE_MORE;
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

static Status
csv_scan_next_round(Operator *op, bool *has_round, Error *err)
{
    const CsvScan *scan = (const CsvScan *)op;

    *has_round = false;
    if (scan->status != STATUS_OK)
        *err = scan->error;
    return scan->status;
}

static void
csv_scan_stop(Operator *op)
{
    CsvScan *scan = (CsvScan *)op;

    if (scan->has_lock)
        pthread_mutex_destroy(&scan->lock);
}

const OperatorMethods csv_scan_methods = {
    sizeof(CsvScan),       sizeof(CsvCursor),           .start = csv_scan_start,
    .open = csv_scan_open, .produce = csv_scan_produce, .next_round = csv_scan_next_round,
    .stop = csv_scan_stop,
};
