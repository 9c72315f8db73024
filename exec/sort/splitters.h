/*
 * Splitters divide rows into buckets of about equal size whose keys do not overlap.
 *
 * They are words taken from a sample, so skew does no harm. A word that is common in the sample
 * gets a bucket to itself, to be divided later by the next word. If the whole sample shares a
 * prefix, words are taken after it, and the odd rows without it go to the first or the last bucket.
 */
#pragma once

#include "exec/sort/chunks.h"
#include "exec/sort/radix.h"

/* More streams of writes than this thrash the cache. */
#define MAX_SPLITTERS 2048

typedef struct Splitters {
    const KeyCode *code;
    uint64_t known_bits; /* all rows agree before this position */
    uint64_t position;   /* of the words; the sample agrees before it */
    uint8_t *model;      /* a row of the sample */

    /* Unless it is 0, the few bits that are left number the buckets, so dealing ends the sort. */
    uint32_t counted_bits;

    /* Otherwise an inner bucket b has the words from bounds[b - 1] to below bounds[b]. */
    uint32_t nbuckets;
    uint64_t *bounds;

    /* For each slice of the words from `slice_base` on, the first bucket that it touches. */
    uint16_t *slices;
    uint64_t slice_base;
    uint32_t nslices, slice_shift;
} Splitters;

/* For about `nwanted` buckets of these rows, which agree before `position`. */
Status splitters_choose(Splitters *splitters, const KeyCode *code, uint64_t position,
                        const Chunks *chunks, uint32_t nwanted, MemoryContext *memory);

/* At most KEY_BLOCK_ROWS rows at a time. */
void splitters_classify(const Splitters *splitters, Rows rows, uint16_t *buckets);

/* The position before which the rows of a bucket agree. */
uint64_t splitters_common_bits(const Splitters *splitters, uint32_t bucket);
