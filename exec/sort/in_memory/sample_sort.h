/*
 * A parallel, stable sample sort of tuples that are in memory. A tuple's rank is its place in the
 * sorted order, from 0.
 *
 *   sample_sort_distribute   All workers distribute the tuples into buckets that fit in a cache.
 *   sample_sort_cut          If several threads will read, the ranks are cut into key ranges.
 *   sample_sort_read         A thread reads some ranks, and sorts their buckets as it gets to them.
 */
#pragma once

#include "exec/pool.h"
#include "exec/sort/in_memory/normalised_key.h"
#include "exec/sort/in_memory/splitters.h"

/* What a sort puts in order. */
typedef enum SortItemKind {
    ITEMS_POINTERS, /* pointers to the tuples, which stay where they are */
    ITEMS_ROWS,     /* copies of narrow tuples: the fast path moved_rows */
    ITEMS_NONE,     /* nothing, since the input is in order: the fast path presorted_input */
} SortItemKind;

typedef struct SortBucket SortBucket;

typedef struct SampleSort {
    /* Set by the caller, with the rest zeroed. */
    const Query *query;
    MemoryContext *memory; /* an aset */
    uint32_t nworkers;
    NormalisedKey key;
    uint32_t row_bytes;
    size_t spare_bytes;  /* what it may take beyond sample_sort_bytes() */
    TupleSequence input; /* ties keep this order; ITEMS_ROWS uses the tuples up */
    bool keeps_input;    /* rules ITEMS_ROWS out */
    uint64_t start, end; /* the wanted ranks; `end` is then lowered to the number of tuples */

    SortItemKind item_kind;
    uint32_t item_bytes;
    uint8_t *items;      /* one for each rank */
    SortBucket *buckets; /* those that hold wanted ranks, in order */
    size_t nbuckets;
} SampleSort;

/* The most that one worker takes to sort this many tuples, beside the tuples themselves. */
size_t sample_sort_bytes(uint64_t nrows, uint32_t row_bytes);

Status sample_sort_distribute(SampleSort *sort, Error *err);

/*
 * Cut the wanted ranks into ranges that threads may read at once: range r is the ranks from
 * `starts[r]` to below `starts[r + 1]`. If `group` is not NULL, it is a prefix of the key, and
 * tuples that agree in it stay in one range. To find such cuts, all buckets are sorted now.
 */
Status sample_sort_cut(SampleSort *sort, const NormalisedKey *group, uint64_t **starts,
                       uint64_t *nranges, Error *err);

/*
 * The `count` tuples from `rank` on, at least one. `pointers` has room for as many, and may be used
 * to list them. `scratch` is an aset of the calling thread.
 */
Status sample_sort_read(SampleSort *sort, uint64_t rank, uint32_t count, uint8_t **pointers,
                        MemoryContext *scratch, Rows *rows);

/*
 * The whole sort in one call, for adjacent rows of which there is at least one. `rows` then
 * describes the result, which lies in `memory`, an aset, or in the rows' old place.
 */
Status sort_rows(const Query *query, uint32_t nworkers, const KeyColumn *keys, uint32_t nkeys,
                 MemoryContext *memory, Rows *rows, Error *err);

/* The rest are steps of sample_sort_distribute() that have files of their own. */

/* presorted.c: whether the input is in order, and may be left as it is. */
Status presorted_check(const SampleSort *sort, bool *is_presorted, Error *err);

/*
 * distribute.c: write the items of `tuples` into `sort->items` from `first_rank` on, bucket after
 * bucket, and in their old order within each. `starts` gets the first rank of each bucket, and then
 * the end. A bucket that holds no wanted rank is not written. `memory` takes scratch.
 */
Status distribute_tuples(const SampleSort *sort, const Splitters *splitters,
                         const TupleSequence *tuples, uint64_t first_rank, MemoryContext *memory,
                         uint64_t *starts, Error *err);
