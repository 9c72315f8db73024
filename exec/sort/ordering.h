/*
 * The order of rows that are in memory, worked out no further than it is needed.
 *
 * Rows never move. All workers deal entries for them into buckets (a stable sample sort), again for
 * any bucket that is still large, until each is a key range that fits in a cache. A range is sorted
 * only when it is read, by the thread that reads it. Buckets outside the wanted ranks are counted
 * and nothing more, and rows that came in order get no entries at all.
 */
#pragma once

#include "exec/pool.h"
#include "exec/sort/splitters.h"

/* The most that ordering takes for each row: its entry, and as much again while that moves. */
#define ORDERING_BYTES_PER_ROW (2 * sizeof(SortEntry))

typedef struct KeyRange KeyRange;

typedef struct Ordering {
    /* Set before ordering_build(). */
    const Query *query;
    MemoryContext *memory; /* an aset */
    uint32_t nworkers;
    KeyCode code;
    Chunks chunks;       /* ties keep this order */
    bool in_order;       /* the chunks are known to be sorted */
    uint64_t start, end; /* the wanted ranks; `end` is then lowered to the number of rows */

    SortEntry *entries; /* by rank; NULL if `in_order` */
    KeyRange *ranges;
    size_t nranges;
} Ordering;

Status ordering_build(Ordering *ordering, Error *err);

/*
 * Cut the wanted ranks into morsels that threads may read at once: morsel m is the ranks from
 * `starts[m]` to below `starts[m + 1]`. If `group` is not NULL, it is a prefix of the keys and no
 * cut parts rows that agree in it, for which all ranges are sorted now.
 */
Status ordering_cut(Ordering *ordering, const KeyCode *group, uint64_t **starts, uint64_t *nmorsels,
                    Error *err);

/*
 * The `count` rows from `rank` on, at least one, for which `pointers` has room. `scratch` is an
 * aset of the calling thread.
 */
Status ordering_read(Ordering *ordering, uint64_t rank, uint32_t count, uint8_t **pointers,
                     MemoryContext *scratch, Rows *rows);
