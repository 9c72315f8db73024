/* The three ways to a chunk, and the order among them. */
#include "storage/feed/feed.h"

#include "storage/feed/range.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

/* Threads share a larger file, lest one of them be left to finish it alone. */
#define MAX_OWN_FILE_BYTES (4 * MIB)

/* Ranges are given up once more than one in so many miss, as where most rows have several lines. */
#define MORSELS_A_MISS 8
#define FREE_MISSES 4

/* A full row group of wide rows; more would fall out of the last-level cache. */
#define MAX_LOAD_CHUNK_BYTES (16 * MIB)
#define MIN_CHUNK_BYTES (16 * KIB)

/* The chunks of all threads together take one part in so many of the query's memory. */
#define CHUNKS_IN_BUDGET 32

/* Smaller files are read by one thread, unless the morsels are small too. */
#define MIN_BYTES_A_ROW 2
#define USUAL_BYTES_A_ROW 64

Status
feed_find_loaded_files(const SourceRequest *request, InputFiles *files)
{
    if (request->matches != NULL) {
        *files = *request->matches;
        return STATUS_OK;
    }
    *files = (InputFiles){.count = 1};
    TRY_ALLOC(files->paths, context_copy(request->memory, &request->path, sizeof request->path));
    return STATUS_OK;
}

static void
end_feed(void *argument)
{
    Feed *feed = argument;

    pthread_cond_destroy(&feed->range_judged);
    pthread_mutex_destroy(&feed->lock);
}

Status
feed_init(Feed *feed, MemoryContext *memory)
{
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->range_judged, NULL);
    TRY(context_defer(memory, end_feed, feed));
    TRY_ALLOC(feed->memory, context_create(memory, CONTEXT_BUMP, "text files"));
    TRY_NEW_ARRAY(feed->notices, feed->source.files->count, feed->memory);
    return STATUS_OK;
}

/* This waits for the scan's memory to go, since a scan that a LIMIT cuts short never finishes. */
static void
report_rejected(void *argument)
{
    const Feed *feed = argument;
    const RejectedRows *rows = &feed->rejected;
    char lines[48] = "", notice[sizeof(Error) + 128];

    if (rows->nrows == 0)
        return;
    if (rows->nlines > rows->nrows)
        snprintf(lines, sizeof lines, " (%" PRIu64 " lines)", rows->nlines);
    snprintf(notice, sizeof notice, "ignore_errors left out %" PRIu64 " row%s%s; the first is %s",
             rows->nrows, rows->nrows == 1 ? "" : "s", lines, rows->first.message);
    source_add_notice(feed->scan, notice);
}

Status
feed_start_scan(Feed *feed, FeedSource source, SourceScan *scan, bool counts_rows, Error *err)
{
    size_t share_bytes = scan->budget_bytes / CHUNKS_IN_BUDGET / scan->max_threads;
    size_t max_bytes = counts_rows ? MAX_LOAD_CHUNK_BYTES : FEED_CHUNK_BYTES;

    *feed = (Feed){
        .source = source,
        .cancel = scan->cancel,
        .chunk_bytes = MAX(MIN_CHUNK_BYTES, MIN(share_bytes, max_bytes)),
        .max_records = scan->morsel_size,
        .takes_ranges = !counts_rows && scan->use_kernels,
        .next_file = 1,
        .end_file = source.files->count,
        .scan = scan,
    };

    /* A range cannot count its rows in advance, so it heeds morsel_size only roughly. */
    if (feed->takes_ranges)
        feed->chunk_bytes = MIN(feed->chunk_bytes, (size_t)scan->morsel_size * USUAL_BYTES_A_ROW);
    TRY(feed_init(feed, scan->memory));
    TRY(context_defer(scan->memory, report_rejected, feed));
    TRY(source.open(source.state, 0, scan->cancel, feed->memory, &feed->file, err));
    if (source.files->count > 1 ||
        input_size_bytes(feed->file->text.input) >= (uint64_t)scan->morsel_size * MIN_BYTES_A_ROW)
        scan->nmorsels = MANY_MORSELS;
    return STATUS_OK;
}

uint64_t
feed_stored_bytes(const InputFiles *files, uint32_t number)
{
    const char *path = files->paths[number];
    struct stat status;

    if (files->copy != NULL)
        return fstat(*files->copy, &status) == 0 ? (uint64_t)status.st_size : 0;
    return path != NULL && stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* ---- With the lock held ---- */

static void
note_failure(Feed *feed, uint64_t morsel, Status status, const Error *error)
{
    if (feed->status == STATUS_OK || morsel < feed->failed_morsel) {
        feed->failed_morsel = morsel;
        feed->status = status;
        feed->error = *error;
    }
}

static void
begin_morsel(Feed *feed, FeedReader *reader)
{
    float nfiles_done = (float)(feed->next_file - 1);

    if (feed->file != NULL) {
        const TextSplitter *splitter = feed->file;
        uint64_t size_bytes = input_size_bytes(splitter->text.input);

        if (size_bytes != UINT64_MAX)
            nfiles_done += (float)MIN(splitter->offset, size_bytes) / (float)size_bytes;
    }
    reader->progress = nfiles_done / (float)feed->end_file;
    reader->morsel = feed->nmorsels++;
    reader->is_busy = true;
    feed->nbusy++;
}

static bool
should_read_range(const Feed *feed)
{
    if (!feed->takes_ranges || feed->has_missed)
        return false;
    return feed->range_offset != 0 ||
           (feed->nmisses < FREE_MISSES + feed->nmorsels / MORSELS_A_MISS &&
            feed->nmorsels < MANY_MORSELS / 4 &&
            text_range_is_possible(feed->file, 2 * feed->chunk_bytes));
}

/* The lock is let go meanwhile. The file stays open: nobody cuts until the range is judged. */
static void
read_range(Feed *feed, FeedReader *reader)
{
    TextSplitter *splitter = feed->file;
    uint64_t number = feed->nranges_begun++;
    uint64_t offset = feed->range_offset != 0 ? feed->range_offset : splitter->offset;

    feed->range_offset = offset + feed->chunk_bytes;
    pthread_mutex_unlock(&feed->lock);
    TextRange range = text_range_read(splitter, offset, feed->chunk_bytes, reader->chunk);

    pthread_mutex_lock(&feed->lock);
    while (feed->nranges_judged != number)
        pthread_cond_wait(&feed->range_judged, &feed->lock);
    reader->file = feed->file;
    if (!feed->has_missed && text_range_accept(splitter, range, reader->chunk)) {
        begin_morsel(feed, reader);
        feed->has_missed = feed->nmorsels >= MANY_MORSELS / 4;
    } else {
        reader->chunk->length = 0;
        feed->has_missed = true;
    }
    feed->nranges_judged++;
    pthread_cond_broadcast(&feed->range_judged);
}

static Status
cut_chunk(Feed *feed, FeedReader *reader, Error *err)
{
    /* Lest a tiny morsel_size use up the numbers, it holds for only half of them. */
    uint32_t max_records = feed->nmorsels < MANY_MORSELS / 2 ? feed->max_records : UINT32_MAX;

    if (feed->has_missed) {
        feed->nmisses++;
        feed->range_offset = 0;
        feed->has_missed = false;
    }
    reader->file = feed->file;
    TRY(splitter_cut(feed->file, max_records, feed->chunk_bytes, reader->chunk, err));
    if (reader->chunk->length > 0) {
        begin_morsel(feed, reader);
        return STATUS_OK;
    }
    feed->encoding = feed->file->text.charset;
    splitter_close(feed->file);
    feed->file = NULL;
    return STATUS_OK;
}

static Status
keep_notice(Feed *feed, uint32_t number, const TextSplitter *file)
{
    if (file->notice != NULL)
        TRY_ALLOC(feed->notices[number],
                  context_copy_text(feed->memory, file->notice, strlen(file->notice)));
    return STATUS_OK;
}

/* The lock is let go meanwhile. */
static Status
open_own_file(Feed *feed, FeedReader *reader, uint32_t number, Error *err)
{
    TextSplitter *file;

    if (reader->own_memory == NULL)
        TRY_ALLOC(reader->own_memory,
                  context_create(reader->chunk->memory, CONTEXT_BUMP, "text files"));
    begin_morsel(feed, reader);
    pthread_mutex_unlock(&feed->lock);
    context_reset(reader->own_memory);
    Status status =
        feed->source.open(feed->source.state, number, feed->cancel, reader->own_memory, &file, err);

    pthread_mutex_lock(&feed->lock);
    TRY(status);
    reader->own_file = file;
    return keep_notice(feed, number, file);
}

static Status
open_next_file(Feed *feed, FeedReader *reader, Error *err)
{
    uint32_t number = feed->next_file++;

    if (feed->scan != NULL && source_skips_file(feed->scan, feed->source.files->paths[number]))
        return STATUS_OK;
    if (feed_stored_bytes(feed->source.files, number) <= MAX_OWN_FILE_BYTES)
        return open_own_file(feed, reader, number, err);
    TRY(feed->source.open(feed->source.state, number, feed->cancel, feed->memory, &feed->file,
                          err));
    return keep_notice(feed, number, feed->file);
}

static Status
take_morsel(Feed *feed, FeedReader *reader, Error *err)
{
    feed->nbusy -= reader->is_busy;
    reader->is_busy = false;
    while (!reader->is_busy && feed->status == STATUS_OK) {
        if (feed->has_missed && feed->nranges_judged < feed->nranges_begun)
            pthread_cond_wait(&feed->range_judged, &feed->lock);
        else if (feed->file != NULL && should_read_range(feed))
            read_range(feed, reader);
        else if (feed->file != NULL)
            TRY(cut_chunk(feed, reader, err));
        else if (feed->next_file < feed->end_file)
            TRY(open_next_file(feed, reader, err));
        else
            break;
    }
    return STATUS_OK;
}

/* ---- Without it ---- */

bool
feed_claim(Feed *feed, FeedReader *reader)
{
    Status status = STATUS_OK;
    Error error;

    error_clear(&error);
    do {
        if (reader->own_file != NULL) {
            reader->file = reader->own_file;
            status = splitter_cut(reader->own_file, feed->max_records, feed->chunk_bytes,
                                  reader->chunk, &error);
            if (status == STATUS_OK && reader->chunk->length > 0)
                return true;
            reader->own_file = NULL;
        }
        pthread_mutex_lock(&feed->lock);
        if (status == STATUS_OK)
            status = take_morsel(feed, reader, &error);
        if (status != STATUS_OK)
            note_failure(feed, reader->is_busy ? reader->morsel : feed->nmorsels, status, &error);
        pthread_mutex_unlock(&feed->lock);
    } while (status == STATUS_OK && reader->own_file != NULL);
    return status == STATUS_OK && reader->is_busy;
}

void
feed_take_rejected(Feed *feed, const FeedReader *reader, RejectedRows *rows)
{
    if (rows->nrows == 0)
        return;
    pthread_mutex_lock(&feed->lock);
    if (feed->rejected.nrows == 0 || reader->morsel < feed->first_rejected_morsel) {
        feed->rejected.first = rows->first;
        feed->first_rejected_morsel = reader->morsel;
    }
    feed->rejected.nrows += rows->nrows;
    feed->rejected.nlines += rows->nlines;
    pthread_mutex_unlock(&feed->lock);
    rows->nrows = rows->nlines = 0;
}

void
feed_fail(Feed *feed, const FeedReader *reader, Status status, const Error *error)
{
    pthread_mutex_lock(&feed->lock);
    note_failure(feed, reader->morsel, status, error);
    pthread_mutex_unlock(&feed->lock);
}

bool
feed_has_ended_cleanly(Feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    bool is_clean = feed->status == STATUS_OK && feed->file == NULL &&
                    feed->next_file == feed->end_file && feed->nbusy == 0;

    for (uint32_t i = 0; is_clean && i < feed->end_file; i++)
        is_clean = feed->notices[i] == NULL;
    pthread_mutex_unlock(&feed->lock);
    return is_clean;
}

Status
feed_result(Feed *feed, Error *err)
{
    pthread_mutex_lock(&feed->lock);
    Status status = feed->status;

    if (status != STATUS_OK)
        *err = feed->error;
    pthread_mutex_unlock(&feed->lock);
    return status;
}
