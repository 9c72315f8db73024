/*
 * Cutting a CSV file into chunks of whole records, for workers to parse side by side.
 *
 * Where a record ends depends on every quote before it, so the cutting is done in order, by one
 * thread at a time, and nothing is guessed. feed/range.h is the way for threads to do it together.
 */
#pragma once

#include "storage/formats/csv/csv.h"

/* How much of a file is looked at to tell its format and its dialect. */
#define CSV_SAMPLE_BYTES (128 * KIB)

/* Text that is followed by CSV_PADDING_BYTES. */
typedef struct CsvChunk {
    MemoryContext *memory; /* the caller sets this, and zeroes the rest */
    char *bytes;
    size_t length, capacity;
    uint64_t line; /* of its first byte, from 1 */
} CsvChunk;

/* Make room for this much text. If the chunk must grow for it, it grows to `likely_length`. */
Status csv_chunk_reserve(CsvChunk *chunk, size_t length, size_t likely_length);

typedef struct CsvSplitter {
    TextDecoder text;
    CsvSyntax syntax; /* set before the first cut */
    CsvChunk ahead;   /* read but not handed out, from `ahead_at` on */
    size_t ahead_at;
    uint64_t nlines; /* handed out */
    uint64_t offset; /* in the input, of the next chunk; exact unless the text had to be decoded */
    bool is_overtaken; /* ranges have moved `offset`, so what was read ahead is out of date */
    bool has_ended;    /* the input, that is */
} CsvSplitter;

/* Open one of the source's files, and refuse it if it is not CSV. It is closed with `memory`. */
Status csv_splitter_open(CsvSplitter *splitter, const CsvSource *source, uint32_t number,
                         Cancel cancel, MemoryContext *memory, Error *err);

/* Fill `ahead`, from its start, with about this much of what comes next, to be looked at. */
Status csv_splitter_peek(CsvSplitter *splitter, size_t nwanted, Error *err);

/*
 * The next records: at most `max_records`, and no more than fit in `max_bytes`, but one at least.
 * The chunk is empty at the end. Its last record ends in a line break unless a quote is left open.
 */
Status csv_splitter_cut(CsvSplitter *splitter, uint32_t max_records, size_t max_bytes,
                        CsvChunk *chunk, Error *err);

/* Take back the chunk that was cut last. */
Status csv_splitter_undo(CsvSplitter *splitter, const CsvChunk *chunk);
