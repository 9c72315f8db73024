/*
 * Splitters divide tuples into buckets of about equal size whose keys do not overlap.
 *
 * They are words of the normalised key, taken at even steps from a sorted sample, so skew does no
 * harm. A word that is common in the sample gets a bucket to itself. That bucket is sorted already
 * if the key has no more words, and is otherwise split by the next word.
 *
 * If the whole sample shares a prefix, as URLs do, the words are taken after it. The first and the
 * last bucket are for the odd tuples that lack the prefix.
 *
 * The fast path counting_sort: if only a few bits of the key are left, they are the bucket's
 * number. No sample is needed, and the distribution finishes the sort.
 */
#pragma once

#include "exec/query.h"
#include "exec/sort/in_memory/radix.h"
#include "exec/sort/in_memory/tuple_sequence.h"

typedef struct Splitters {
    const NormalisedKey *key;
    uint64_t common_bits; /* the keys of all the tuples agree in these */
    uint32_t nbuckets;
    uint32_t counted_bits; /* for a counting sort, which needs none of the fields below; else 0 */

    uint64_t position; /* of the words; the keys of the sample agree before it */
    uint8_t *model;    /* a tuple of the sample, which shows the prefix */

    /* Bucket b, unless it is the first or the last, starts at the word bounds[b - 1]. */
    uint64_t *bounds;
    uint32_t nbounds;

    /*
     * A directory that spares most words the binary search of the bounds. The words from `base` on
     * are cut into equal slots of 2^slot_shift, and it gives the first bucket that each touches.
     */
    uint16_t *directory;
    uint64_t base;
    uint32_t nslots, slot_shift;
} Splitters;

/* For about `nwanted` buckets of these tuples, whose keys agree in their first `common_bits`. */
Status splitters_choose(Splitters *splitters, const Query *query, const NormalisedKey *key,
                        uint64_t common_bits, const TupleSequence *tuples, uint64_t nwanted,
                        MemoryContext *memory);

/* Find the bucket of each of at most KEY_BLOCK_ROWS tuples. */
void splitters_classify(const Splitters *splitters, Rows rows, uint16_t *buckets);

/* How many of their first bits the keys in a bucket are known to share. */
uint64_t splitters_common_bits(const Splitters *splitters, uint32_t bucket);
