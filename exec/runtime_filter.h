/*
 * A run-time filter is what a join knows about its keys once it is built, passed down the probe
 * side as that starts. A top-N sort passes one down too, with the keys that can still be wanted.
 *
 * A row that a filter rejects cannot reach the join's output, so a scan may drop it early. Filters
 * are hints: an operator hands on those whose column it merely passes along, and ignores the rest.
 * A join makes one only if its build keys are all integers. NULL never passes it; a vector that is
 * not in LAYOUT_INTEGER is simply not filtered.
 */
#pragma once

#include "storage/vector/vector.h"

typedef struct RuntimeFilter {
    const struct RuntimeFilter *next;
    uint32_t column; /* of the output of the operator that is given the filter */

    /* A top-N sort's filter has only this, which tightens while the scan runs (sort/cutoff.h). */
    struct SharedCutoff *cutoff;

    int64_t min, max;
    const uint64_t *bitmap; /* exact: bit (key - min); or NULL */
    const uint64_t *bloom;  /* or NULL; never beside a bitmap */
    uint32_t bloom_shift;   /* a hash, shifted right by this, picks its word */
    uint64_t seed;
} RuntimeFilter;

/* The bits that a key sets in its word of a Bloom filter. */
static ALWAYS_INLINE uint64_t
bloom_bits(uint64_t hash)
{
    return (uint64_t)1 << (hash >> 8 & 63) | (uint64_t)1 << (hash >> 14 & 63) |
           (uint64_t)1 << (hash >> 20 & 63);
}

/* List the rows that pass a join's filter, in ascending order, and return their number. */
uint32_t runtime_filter_select(const RuntimeFilter *filter, const Vector *keys, uint32_t nrows,
                               uint32_t *selection);

/* Put a copy of `filter`, for another column, at the head of *list. */
Status runtime_filter_forward(const RuntimeFilter *filter, uint32_t column,
                              const RuntimeFilter **list, MemoryContext *memory);
