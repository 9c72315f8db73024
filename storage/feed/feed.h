/*
 * Handing out the chunks of a source's files to the threads that parse them. Memory holds one chunk
 * a thread, however long the files are. Morsels are numbered in the order of the text.
 *
 * A thread comes by its chunk in one of three ways:
 *
 *   - A small file among several is one morsel, which the thread opens and reads alone.
 *   - Of a large file it reads a range (range.h), beside the other threads, and then waits for the
 *     range before it to be accepted.
 *   - Otherwise it has the splitter cut the chunk, under the lock. That is so for a stream, for a
 *     load, whose morsels must have so many rows, and wherever a range was not accepted.
 *
 * A thread waits only for others that are inside feed_claim(), so none can deadlock with a full
 * ring. The failure that is kept is the first in the text, not the first that is met: after one, no
 * more morsels are begun, but those that are out can be read to their ends.
 */
#pragma once

#include "storage/feed/splitter.h"
#include "storage/source/source.h"

#include <pthread.h>

/* What a query parses at a time. With its list of fields it stays in a core's own cache. */
#define FEED_CHUNK_BYTES (256 * KIB)

/* The rows that ignore_errors has left out. */
typedef struct RejectedRows {
    uint64_t nrows, nlines;
    Error first; /* what was wrong with the first */
} RejectedRows;

/* The files of one source, and how its format opens them. Each is closed with `memory`. */
typedef struct FeedSource {
    const InputFiles *files;
    const void *state;
    Status (*open)(const void *state, uint32_t number, Cancel cancel, MemoryContext *memory,
                   TextSplitter **opened, Error *err);
} FeedSource;

typedef struct Feed {
    /* The caller sets these, and zeroes the rest. */
    FeedSource source;
    Cancel cancel;
    size_t chunk_bytes;
    uint32_t max_records; /* of a chunk that is cut */
    bool takes_ranges;
    TextSplitter *file;           /* the open one that threads share; or NULL */
    uint32_t next_file, end_file; /* the numbers of those that come after it */

    pthread_mutex_t lock; /* guards `file`, `next_file` and all below */
    MemoryContext *memory;
    const char **notices; /* for each file, if the feed has opened it and it has one */
    uint64_t nmorsels;
    uint32_t nbusy;   /* threads that have a morsel */
    Charset encoding; /* of the last shared file to end */

    /* Ranges are numbered as they are begun, and judged in that order. */
    pthread_cond_t range_judged;
    uint64_t nranges_begun, nranges_judged, nmisses;
    uint64_t range_offset; /* of the next; 0 while the splitter cuts */
    bool has_missed;       /* so the ranges that are out are dropped, and the splitter goes next */

    uint64_t failed_morsel;
    Status status;
    Error error;

    const SourceScan *scan; /* that hears of the rejected rows; or NULL */
    RejectedRows rejected;
    uint64_t first_rejected_morsel;
} Feed;

/* One thread's part. It starts zeroed, but for `chunk`. */
typedef struct FeedReader {
    TextChunk *chunk;
    const TextSplitter *file; /* that the chunk is from */
    uint64_t morsel;
    bool is_busy;
    TextSplitter *own_file; /* or NULL */
    MemoryContext *own_memory;
    float progress; /* the share of the files that lay before its morsel; 0 if not known */
} FeedReader;

/* The files of a COPY FROM. It reads each once, so a pipe needs no copy. */
Status feed_find_loaded_files(const SourceRequest *request, InputFiles *files);

/* It ends with `memory`. */
Status feed_init(Feed *feed, MemoryContext *memory);

/*
 * Set up a zeroed feed to suit a scan, open the first file, and give the scan its morsels. With
 * `counts_rows` they have morsel_size rows each, as a load needs for whole row groups.
 */
Status feed_start_scan(Feed *feed, FeedSource source, SourceScan *scan, bool counts_rows,
                       Error *err);

/* Fill the reader's chunk with the next text. False at the end, and after a failure. */
bool feed_claim(Feed *feed, FeedReader *reader);

/* Take over what was left out of the reader's morsel. The user is told when the scan ends. */
void feed_take_rejected(Feed *feed, const FeedReader *reader, RejectedRows *rows);

/* Note a failure in the reader's morsel. */
void feed_fail(Feed *feed, const FeedReader *reader, Status status, const Error *error);

/* Whether every chunk has been handed out and used up, without a failure or a file's notice. */
bool feed_has_ended_cleanly(Feed *feed);

/* The first failure so far. */
Status feed_result(Feed *feed, Error *err);

/* The size of one of the files as it is stored, compressed or not; 0 if that is not known. */
uint64_t feed_stored_bytes(const InputFiles *files, uint32_t number);
