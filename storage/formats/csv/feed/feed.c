/* The three ways to a chunk, and the order among them. */
#include "storage/formats/csv/feed/feed.h"

#include "storage/formats/csv/feed/range.h"
#include "storage/source/source.h"

#include <sys/stat.h>

/* Threads share a larger file, lest one of them be left to finish it alone. */
#define MAX_OWN_FILE_BYTES (4 * MIB)

/* Ranges are given up once more than one in so many miss, as where most rows have several lines. */
#define MORSELS_A_MISS 8
#define FREE_MISSES 4

static void
end_feed(void *argument)
{
    CsvFeed *feed = argument;

    pthread_cond_destroy(&feed->range_judged);
    pthread_mutex_destroy(&feed->lock);
}

Status
csv_feed_init(CsvFeed *feed, MemoryContext *memory)
{
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->range_judged, NULL);
    TRY(context_defer(memory, end_feed, feed));
    TRY_ALLOC(feed->memory, context_create(memory, CONTEXT_BUMP, "CSV files"));
    TRY_NEW_ARRAY(feed->notices, feed->source->files.count, feed->memory);
    return STATUS_OK;
}

uint64_t
csv_stored_bytes(const InputFiles *files, uint32_t number)
{
    const char *path = files->paths[number];
    struct stat status;

    if (files->copy != NULL)
        return fstat(*files->copy, &status) == 0 ? (uint64_t)status.st_size : 0;
    return path != NULL && stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* ---- With the lock held ---- */

static void
note_failure(CsvFeed *feed, uint64_t morsel, Status status, const Error *error)
{
    if (feed->status == STATUS_OK || morsel < feed->failed_morsel) {
        feed->failed_morsel = morsel;
        feed->status = status;
        feed->error = *error;
    }
}

static void
begin_morsel(CsvFeed *feed, CsvFeedReader *reader)
{
    float nfiles_done = (float)(feed->next_file - 1);

    if (feed->file != NULL) {
        const CsvSplitter *splitter = &feed->file->splitter;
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
should_read_range(const CsvFeed *feed)
{
    if (!feed->takes_ranges || feed->has_missed)
        return false;
    return feed->range_offset != 0 ||
           (feed->nmisses < FREE_MISSES + feed->nmorsels / MORSELS_A_MISS &&
            feed->nmorsels < MANY_MORSELS / 4 &&
            csv_range_is_possible(&feed->file->splitter, 2 * feed->chunk_bytes));
}

/* The lock is let go meanwhile. The file stays open: nobody cuts until the range is judged. */
static void
read_range(CsvFeed *feed, CsvFeedReader *reader)
{
    CsvParser *parser = &reader->parser;
    CsvSplitter *splitter = &feed->file->splitter;
    uint64_t number = feed->nranges_begun++;
    uint64_t offset = feed->range_offset != 0 ? feed->range_offset : splitter->offset;

    feed->range_offset = offset + feed->chunk_bytes;
    pthread_mutex_unlock(&feed->lock);
    CsvRange range = csv_range_read(splitter, offset, feed->chunk_bytes, &parser->chunk);

    pthread_mutex_lock(&feed->lock);
    while (feed->nranges_judged != number)
        pthread_cond_wait(&feed->range_judged, &feed->lock);
    parser->file = feed->file;
    parser->offset = 0;
    if (!feed->has_missed && csv_range_accept(splitter, range, &parser->chunk)) {
        begin_morsel(feed, reader);
        feed->has_missed = feed->nmorsels >= MANY_MORSELS / 4;
    } else {
        parser->chunk.length = 0;
        feed->has_missed = true;
    }
    feed->nranges_judged++;
    pthread_cond_broadcast(&feed->range_judged);
}

static Status
cut_chunk(CsvFeed *feed, CsvFeedReader *reader, Error *err)
{
    /* Lest a tiny morsel_size use up the numbers, it holds for only half of them. */
    uint32_t max_records = feed->nmorsels < MANY_MORSELS / 2 ? feed->max_records : UINT32_MAX;

    if (feed->has_missed) {
        feed->nmisses++;
        feed->range_offset = 0;
        feed->has_missed = false;
    }
    TRY(csv_parser_refill(&reader->parser, feed->file, max_records, feed->chunk_bytes, err));
    if (!csv_parser_is_empty(&reader->parser)) {
        begin_morsel(feed, reader);
        return STATUS_OK;
    }
    feed->encoding = feed->file->splitter.text.charset;
    csv_file_close(feed->file);
    feed->file = NULL;
    return STATUS_OK;
}

static Status
keep_notice(CsvFeed *feed, uint32_t number, const CsvFile *file)
{
    if (file->notice != NULL)
        TRY_ALLOC(feed->notices[number],
                  context_copy_text(feed->memory, file->notice, strlen(file->notice)));
    return STATUS_OK;
}

/* The lock is let go meanwhile. */
static Status
open_own_file(CsvFeed *feed, CsvFeedReader *reader, uint32_t number, Error *err)
{
    CsvFile *file;

    if (reader->own_memory == NULL)
        TRY_ALLOC(reader->own_memory,
                  context_create(reader->parser.chunk.memory, CONTEXT_BUMP, "CSV files"));
    begin_morsel(feed, reader);
    pthread_mutex_unlock(&feed->lock);
    context_reset(reader->own_memory);
    Status status =
        csv_file_open(feed->source, number, feed->cancel, reader->own_memory, &file, err);

    pthread_mutex_lock(&feed->lock);
    TRY(status);
    reader->own_file = file;
    return keep_notice(feed, number, file);
}

static Status
open_next_file(CsvFeed *feed, CsvFeedReader *reader, Error *err)
{
    uint32_t number = feed->next_file++;

    if (csv_stored_bytes(&feed->source->files, number) <= MAX_OWN_FILE_BYTES)
        return open_own_file(feed, reader, number, err);
    TRY(csv_file_open(feed->source, number, feed->cancel, feed->memory, &feed->file, err));
    return keep_notice(feed, number, feed->file);
}

static Status
take_morsel(CsvFeed *feed, CsvFeedReader *reader, Error *err)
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
csv_feed_claim(CsvFeed *feed, CsvFeedReader *reader)
{
    CsvParser *parser = &reader->parser;
    Status status = STATUS_OK;
    Error error;

    error_clear(&error);
    do {
        if (reader->own_file != NULL) {
            status = csv_parser_refill(parser, reader->own_file, feed->max_records,
                                       feed->chunk_bytes, &error);
            if (status == STATUS_OK && !csv_parser_is_empty(parser))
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
csv_feed_fail(CsvFeed *feed, const CsvFeedReader *reader, Status status, const Error *error)
{
    pthread_mutex_lock(&feed->lock);
    note_failure(feed, reader->morsel, status, error);
    pthread_mutex_unlock(&feed->lock);
}

bool
csv_feed_has_ended_cleanly(CsvFeed *feed)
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
csv_feed_result(CsvFeed *feed, Error *err)
{
    pthread_mutex_lock(&feed->lock);
    Status status = feed->status;

    if (status != STATUS_OK)
        *err = feed->error;
    pthread_mutex_unlock(&feed->lock);
    return status;
}
