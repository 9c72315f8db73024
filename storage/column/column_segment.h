/*
 * A column segment: one column of a row group, encoded, and never changed once others can see it.
 *
 * Its payload has an unsigned word for each row, as narrow as the values allow (packed.h). By the
 * segment's layout, the word is:
 *
 *   INTEGER       the value less `base` (frame of reference)
 *   REAL          the double; `flags` marks those that are INTEGERs
 *   TEXT, BLOB    where the value starts in `bytes`; one more word ends the last
 *   TAGGED        the number, or the offset and length of the bytes; `flags` holds the ValueType
 *
 * In a coded segment the word is instead the number of an entry of its dictionary. So the years
 * 1998, 1992, 1995 are the bytes 6, 0, 3 over a base of 1992, and 'tan', 'red', 'tan' are the bytes
 * 1, 0, 1 with the dictionary 'red', 'tan'.
 *
 * The payload holds no address. Once a segment is in a database file, its payload comes and goes
 * with the cache, and it is read through a pin (paging.h). All that is needed to skip a segment,
 * such as its minimum and maximum (a zone map), lies outside the payload.
 */
#pragma once

#include "storage/column/dictionary.h"

/* In a payload the words follow the block's header. */
#define SEGMENT_WORDS_AT CACHE_LINE_BYTES

/* A tagged string's word has the length in its low bits. */
#define TAGGED_LENGTH_BITS 30

typedef struct ColumnSegment {
    Layout layout;
    uint8_t width; /* of a word, in bytes */
    bool coded;
    bool is_ascending; /* INTEGERs alone, none less than the one before */
    uint32_t nrows;
    int64_t base;

    /* Bounds on the INTEGERs, the real_rank()s or the codes; strings and mixes have none. */
    int64_t min, max;
    Domain domain;

    /* Offsets in the payload; 0 for an absent part. `nulls` and `flags` take a byte a row. */
    size_t nulls_at, flags_at, bytes_at;
    size_t size_bytes;
    SharedBlock *payload; /* NULL if it is stored, except in a pin */
    Stored *stored;
    Dictionary *dictionary; /* NULL in a coded segment only while it is being written */
} ColumnSegment;

/* A segment's parts, by address. */
typedef struct ColumnSegmentView {
    Layout layout;
    uint32_t width;
    int64_t base;
    const uint8_t *words, *nulls, *flags;
    const char *bytes;
    const Dictionary *dictionary;
    bool is_pinned; /* so its bytes may not outlast the statement */
} ColumnSegmentView;

static inline uint32_t
column_segment_word_count(const ColumnSegment *segment)
{
    return segment->nrows + (layout_is_string(segment->layout) && !segment->coded);
}

/* Set the base, the offsets and the size, from the fields before them. */
void column_segment_lay_out(ColumnSegment *segment, bool has_nulls, bool has_flags, size_t nbytes);

ColumnSegment column_segment_retain(const ColumnSegment *segment);
void column_segment_release(ColumnSegment *segment);

/* The rows from `first` on. */
ColumnSegmentView column_segment_view(const ColumnSegment *segment, uint32_t first);
ColumnSegmentView column_segment_view_skip(ColumnSegmentView view, uint32_t nrows);

/* The listed rows, or the first `nrows` if `rows` is NULL. Only what must be is put in `buffer`. */
Vector column_segment_read(const ColumnSegmentView *view, const uint32_t *rows, uint32_t nrows,
                           VectorBuffer *buffer);

/* Its bytes lie in the segment. */
Value column_segment_get(const ColumnSegmentView *view, uint32_t row);
