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
 * A thread waits only for others that are inside csv_feed_claim(), so none can deadlock with a full
 * ring. The failure that is kept is the first in the text, not the first that is met: after one, no
 * more morsels are begun, but those that are out can be read to their ends.
 */
#pragma once

#include "storage/formats/csv/reader.h"

#include <pthread.h>

/* What a query parses at a time. With its list of fields it stays in a core's own cache. */
#define CSV_CHUNK_BYTES (256 * KIB)

typedef struct CsvFeed {
    /* The caller sets these, and zeroes the rest. */
    const CsvSource *source;
    Cancel cancel;
    size_t chunk_bytes;
    uint32_t max_records; /* of a chunk that is cut */
    bool takes_ranges;
    CsvFile *file;                /* the open one that threads share; or NULL */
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
} CsvFeed;

/* One thread's part. It starts zeroed, but for the parser. */
typedef struct CsvFeedReader {
    CsvParser parser;
    uint64_t morsel;
    bool is_busy;
    CsvFile *own_file; /* or NULL */
    MemoryContext *own_memory;
    float progress; /* the share of the files that lay before its morsel; 0 if not known */
} CsvFeedReader;

/* It ends with `memory`. */
Status csv_feed_init(CsvFeed *feed, MemoryContext *memory);

/* Give the parser, which has used up its chunk, another. False at the end, and after a failure. */
bool csv_feed_claim(CsvFeed *feed, CsvFeedReader *reader);

/* Note a failure in the reader's morsel. */
void csv_feed_fail(CsvFeed *feed, const CsvFeedReader *reader, Status status, const Error *error);

/* Whether every chunk has been handed out and used up, without a failure or a file's notice. */
bool csv_feed_has_ended_cleanly(CsvFeed *feed);

/* The first failure so far. */
Status csv_feed_result(CsvFeed *feed, Error *err);

/* The size of one of the files as it is stored, compressed or not; 0 if that is not known. */
uint64_t csv_stored_bytes(const InputFiles *files, uint32_t number);
