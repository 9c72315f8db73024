/*
 * A segment: one column of a group of rows, encoded, and never changed once others can see it.
 *
 * Each row has a word (see packed.h), which by the segment's layout is:
 *
 *   INTEGER       the value less `base`
 *   REAL          the double; `flags` marks those that are INTEGERs
 *   TEXT, BLOB    where the value starts in `bytes`; one more word ends the last
 *   TAGGED        the number, or the offset and length of the bytes; `flags` holds the ValueType
 *
 * or, if the segment is coded, the number of an entry of its dictionary.
 *
 * The payload holds no address. Once a segment is in a database file, its payload comes and goes
 * with the cache, and it is read through a pin. All that is needed to skip a segment lies outside
 * the payload.
 */
#pragma once

#include "storage/table/block.h"
#include "storage/vector/domain.h"

typedef struct Stored Stored;

/*
 * Distinct values in ascending order, NULL first, so that a range of values is a range of codes.
 * The segments that one statement wrote to a column share one.
 */
typedef struct Dictionary {
    Block block;
    Vector entries; /* in SHAPE_DICTIONARY, without codes */
    Domain domain;
    size_t mean_bytes; /* of an entry, roughly */
    Stored *stored;    /* where the file has it, if it does; only the writer sets this */
    struct Dictionary *empty_twin; /* the writer's: takes its place if it may not stay in memory */

    /* What `entries` points into; NULL until it is loaded. Storing it publishes those pointers. */
    Block *_Atomic arrays;
} Dictionary;

static inline bool
dictionary_is_filled(const Dictionary *dictionary)
{
    return atomic_load_explicit(&dictionary->arrays, memory_order_acquire) != NULL;
}

/* In a payload the words follow the block's header. */
#define SEGMENT_WORDS_AT CACHE_LINE_BYTES

/* A tagged string's word has the length in its low bits. */
#define TAGGED_LENGTH_BITS 30

typedef struct Segment {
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
    Block *payload; /* NULL if it is stored, except in a pin */
    Stored *stored;
    Dictionary *dictionary; /* NULL in a coded segment only while it is being written */
} Segment;

/* A segment's parts, by address. */
typedef struct SegmentView {
    Layout layout;
    uint32_t width;
    int64_t base;
    const uint8_t *words, *nulls, *flags;
    const char *bytes;
    const Dictionary *dictionary;
    bool is_pinned; /* so its bytes may not outlast the statement */
} SegmentView;

static inline uint32_t
segment_word_count(const Segment *segment)
{
    return segment->nrows + (layout_is_string(segment->layout) && !segment->coded);
}

/* Set the base, the offsets and the size, from the fields before them. */
void segment_lay_out(Segment *segment, bool has_nulls, bool has_flags, size_t nbytes);

/*
 * If `*segment` is stored, make `pin` a copy of it that can be read, and point to that instead. A
 * pin starts zeroed, can be used again, and ends with segment_release().
 */
Status segment_pin(const Segment **segment, Segment *pin);

Segment segment_retain(const Segment *segment);
void segment_release(Segment *segment);

/* The rows from `first` on. */
SegmentView segment_view(const Segment *segment, uint32_t first);
SegmentView segment_view_skip(SegmentView view, uint32_t nrows);

/* The listed rows, or the first `nrows` if `rows` is NULL. Only what must be is put in `buffer`. */
Vector segment_read(const SegmentView *view, const uint32_t *rows, uint32_t nrows,
                    VectorBuffer *buffer);

/* Its bytes lie in the segment. */
Value segment_get(const SegmentView *view, uint32_t row);
