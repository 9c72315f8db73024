/*
 * Each thread lists the keys that are new to it, with the morsel where it met them. Merging those
 * lists by morsel gives the order in which one thread would have found the keys.
 */
#include "storage/formats/json/survey.h"

#include "storage/formats/json/rows.h"
#include "storage/source/columns.h"

#define BATCH_ROWS 1024

/* A thread needs about a quarter of this. */
#define ROOM_A_THREAD_BYTES (4 * MIB)

/* For the estimate of a compressed file's rows. */
#define USUAL_COMPRESSION 8

typedef struct KeyFinder {
    JsonRows rows;
    uint64_t *morsels; /* for each of its keys */
    uint32_t nkeys, nmerged;
    uint64_t nrows, nbytes;
} KeyFinder;

typedef struct JsonSearch {
    JsonSource source;
    MemoryContext *memory;
    uint64_t min_rows;
    bool use_kernels;
    Feed feed;
    KeyFinder *finders; /* each thread writes its own */
    uint32_t nthreads;
} JsonSearch;

static Status
fail_too_many_keys(const JsonSource *source, Error *err)
{
    return FAIL(err, STATUS_TOO_BIG,
                "%.300s has more than %d different keys, each a column; COPY FROM reads just "
                "those that its table has",
                source->files.paths[0], SOURCE_MAX_COLUMNS);
}

static Status
search_chunk(JsonSearch *search, KeyFinder *self, Error *err)
{
    JsonRows *rows = &self->rows;

    TRY(cancel_check(search->feed.cancel, err));
    while (rows->at != NULL) {
        TRY(json_rows_next(rows, NULL, err));
        self->nrows += rows->nrows;
        if (rows->keys.count > SOURCE_MAX_COLUMNS)
            return fail_too_many_keys(rows->source, err);
    }
    self->nbytes += rows->chunk.length;
    while (self->nkeys < rows->keys.count)
        TRY_APPEND(self->morsels, self->nkeys, rows->reader.morsel, rows->memory);
    return STATUS_OK;
}

static Status
search_on_thread(void *argument, uint32_t thread, Error *err)
{
    JsonSearch *search = argument;
    KeyFinder *self = &search->finders[thread];
    MemoryContext *memory;
    Error error;

    (void)err;
    TRY_ALLOC(memory, context_create(search->memory, CONTEXT_ASET, "JSON keys"));
    TRY(json_rows_init(&self->rows, &search->source, NULL, BATCH_ROWS, search->use_kernels,
                       memory));
    self->rows.collects_keys = true;
    error_clear(&error);
    while (json_rows_claim(&self->rows, &search->feed)) {
        Status status = search_chunk(search, self, &error);

        if (status != STATUS_OK) {
            feed_fail(&search->feed, &self->rows.reader, status, &error);
            break;
        }
        /* One more claim shows that a small file has been read whole. */
        if (self->nrows >= search->min_rows && self->nkeys > 0 &&
            !(self->rows.chunk.ends_text && search->source.files.count == 1))
            break;
    }
    return STATUS_OK;
}

/* The thread whose next key is the earliest; NULL if none has one left. */
static KeyFinder *
find_earliest(const JsonSearch *search)
{
    KeyFinder *earliest = NULL;

    for (KeyFinder *each = search->finders; each < search->finders + search->nthreads; each++) {
        if (each->nmerged < each->nkeys &&
            (earliest == NULL ||
             each->morsels[each->nmerged] < earliest->morsels[earliest->nmerged]))
            earliest = each;
    }
    return earliest;
}

static Status
merge_keys(const JsonSearch *search, JsonKeys *keys, MemoryContext *memory, Error *err)
{
    for (KeyFinder *next; (next = find_earliest(search)) != NULL;) {
        Value key = next->rows.keys.texts[next->nmerged++];

        if (json_keys_find(keys, key).key == JSON_NO_KEY)
            TRY(json_keys_add(keys, key, memory));
        if (keys->count > SOURCE_MAX_COLUMNS)
            return fail_too_many_keys(&search->source, err);
    }
    return STATUS_OK;
}

/* The files are taken to be like the first, and their rows like those that were read. */
static double
estimate_rows(const JsonSearch *search, bool is_complete)
{
    const InputFiles *files = &search->source.files;
    const TextSplitter *file = search->finders[0].rows.reader.file;
    double nrows = 0, nbytes = (double)search->finders[0].nbytes, size_bytes;

    for (uint32_t i = 0; i < search->nthreads; i++)
        nrows += (double)search->finders[i].nrows;
    if (is_complete)
        return nrows;
    size_bytes = (double)feed_stored_bytes(files, 0) * files->count;
    if (input_size_bytes(file->text.input) == UINT64_MAX)
        size_bytes *= USUAL_COMPRESSION;
    return nrows * MAX(size_bytes / nbytes, 1);
}

static Status
run_search(JsonSearch *search, const SourceCheck *check, JsonSurvey *found, Error *err)
{
    size_t nfitting = 1 + dsm_available_bytes(context_dsm(search->memory)) / ROOM_A_THREAD_BYTES;
    bool reads_all = search->min_rows == JSON_ALL_ROWS;

    search->nthreads = reads_all ? (uint32_t)MIN(check->max_threads, nfitting) : 1;
    search->feed = (Feed){.source = json_feed_source(&search->source),
                          .cancel = check->cancel,
                          .chunk_bytes = JSON_SAMPLE_BYTES,
                          .max_records = UINT32_MAX,
                          .takes_ranges = reads_all && check->use_kernels,
                          .end_file = search->source.files.count};
    TRY(feed_init(&search->feed, search->memory));
    TRY_NEW_ARRAY(search->finders, search->nthreads, search->memory);
    if (search->nthreads > 1)
        TRY(check->run_threads(check->pool, search->nthreads, search_on_thread, search, err));
    else
        TRY(search_on_thread(search, 0, err));
    TRY(feed_result(&search->feed, err));
    *found = (JsonSurvey){.is_complete = feed_has_ended_cleanly(&search->feed)};
    found->nrows = estimate_rows(search, found->is_complete);
    return merge_keys(search, &found->keys, check->memory, err);
}

Status
json_survey(const JsonSource *source, const SourceCheck *check, uint64_t min_rows,
            JsonSurvey *found, Error *err)
{
    JsonSearch search = {*source, .min_rows = min_rows, .use_kernels = check->use_kernels};
    Status status;

    search.source.keys = (JsonKeys){0};
    TRY_ALLOC(search.memory, context_create(check->memory, CONTEXT_ASET, "JSON survey"));
    status = run_search(&search, check, found, err);
    context_delete(search.memory);
    return status;
}
