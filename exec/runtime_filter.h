/*
 * A run-time filter is what a join knows about its keys once it is built, passed down the probe
 * side as that starts. A top-N sort passes one down too, with the keys that can still be wanted.
 *
 * A row that a filter rejects cannot reach the join's output, so a scan may drop it early. Filters
 * are hints: an operator hands on those whose column it merely passes along, and ignores the rest.
 * They exist only for build keys that are all integers. NULL never passes; a vector that is not in
 * LAYOUT_INTEGER is simply not filtered.
 */
#pragma once

#include "storage/vector/vector.h"

/*
 * A range that a top-N sort narrows while the scan runs. Only the sort writes it; relaxed order is
 * enough, since any past value is still a bound. At its full width it passes NULL too.
 */
typedef struct LiveBounds {
    _Atomic int64_t min, max;
} LiveBounds;

typedef struct RuntimeFilter {
    const struct RuntimeFilter *next;
    uint32_t column; /* of the output of the operator that is given the filter */
    int64_t min, max;
    const LiveBounds *live; /* or NULL; it replaces min and max, and stands alone */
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

/* The range of keys that can pass just now; false if every row does. */
static inline bool
runtime_filter_range(const RuntimeFilter *filter, int64_t *min, int64_t *max)
{
    const LiveBounds *live = filter->live;

    *min = live != NULL ? atomic_load_explicit(&live->min, memory_order_relaxed) : filter->min;
    *max = live != NULL ? atomic_load_explicit(&live->max, memory_order_relaxed) : filter->max;
    return live == NULL || *min != INT64_MIN || *max != INT64_MAX;
}

/* List the rows that pass, in ascending order, and return their number. */
uint32_t runtime_filter_select(const RuntimeFilter *filter, const Vector *keys, uint32_t nrows,
                               uint32_t *selection);

/* Put a copy of `filter`, for another column, at the head of *list. */
Status runtime_filter_forward(const RuntimeFilter *filter, uint32_t column,
                              const RuntimeFilter **list, MemoryContext *memory);
