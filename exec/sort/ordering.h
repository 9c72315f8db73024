/*
 * The order of rows that are in memory, worked out no further than it is needed.
 *
 * All workers deal the rows into buckets (a stable sample sort), again for any bucket that is still
 * large, until each is a key range that fits in a cache. A range is sorted only when it is read, by
 * the thread that reads it. Buckets outside the wanted ranks are counted and nothing more, and rows
 * that came in order are read where they lie.
 *
 * What is dealt is either pointers or the rows themselves. Moving a narrow row costs less than the
 * cache miss of following a pointer to it later.
 */
#pragma once

#include "exec/pool.h"
#include "exec/sort/splitters.h"

typedef struct KeyRange KeyRange;

typedef struct Ordering {
    /* Set before ordering_build(). */
    const Query *query;
    MemoryContext *memory; /* an aset */
    uint32_t nworkers;
    KeyCode code;
    uint32_t row_bytes;
    size_t spare_bytes;  /* what it may take beyond ordering_bytes() */
    Chunks chunks;       /* ties keep this order; overwritten if the rows move */
    bool in_order;       /* the chunks are known to be sorted */
    uint64_t start, end; /* the wanted ranks; `end` is then lowered to the number of rows */

    bool moves_rows; /* so that the chunks are no longer needed once it is built */
    uint8_t *items;  /* by rank, the rows or pointers to them; NULL if the chunks are sorted */
    KeyRange *ranges;
    size_t nranges;
} Ordering;

/* The most that one worker takes to order this many rows. */
size_t ordering_bytes(uint64_t nrows, uint32_t row_bytes);

Status ordering_build(Ordering *ordering, Error *err);

/*
 * Cut the wanted ranks into morsels that threads may read at once: morsel m is the ranks from
 * `starts[m]` to below `starts[m + 1]`. If `group` is not NULL, it is a prefix of the keys and no
 * cut parts rows that agree in it, for which all ranges are sorted now.
 */
Status ordering_cut(Ordering *ordering, const KeyCode *group, uint64_t **starts, uint64_t *nmorsels,
                    Error *err);

/* How many ranges hold the wanted ranks below `end`, and sorting one of them before it is read. */
size_t ordering_count_ranges(const Ordering *ordering, uint64_t end);
Status ordering_sort_range(Ordering *ordering, size_t index, Error *err);

/*
 * The `count` rows from `rank` on, at least one, for which `pointers` has room. `scratch` is an
 * aset of the calling thread.
 */
Status ordering_read(Ordering *ordering, uint64_t rank, uint32_t count, uint8_t **pointers,
                     MemoryContext *scratch, Rows *rows);
