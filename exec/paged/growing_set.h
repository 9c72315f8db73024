/*
 * A set of rows of Values that is asked while it grows, and may be larger than memory. Rows are
 * equal as under DISTINCT: NULL equals NULL, and 1 equals 1.0. The caller hashes them.
 *
 * It is a spill map (storage/spill/spill_map.h) from hashes to rows. So once it has spilled, new
 * rows are written many at a time, and the runs' filters spare most of them a read. Long rows lie
 * in a paged array instead, since every run holds a block in memory and is written several times.
 */
#pragma once

#include "exec/operator.h"
#include "exec/paged/paged_array.h"
#include "storage/spill/spill_map.h"

typedef struct GrowingSet {
    Operator *op;
    uint32_t ncolumns;
    PagedStore *store;
    SpillMap *map;
    PagedArray long_rows;
    uint64_t nrows, string_bytes; /* in all */
    uint64_t nbuffered;           /* the rows since the last flush */
    size_t checked_bytes;         /* what the buffer took when room for it was last asked for */
    const Value *row;             /* that is being added */
    ByteBuffer spelling;          /* of that row, if it has several columns */
} GrowingSet;

/*
 * The set's memory counts as the store's, which draws on the operator's allowance. The struct must
 * stay where it is.
 */
Status growing_set_init(GrowingSet *set, Operator *op, uint32_t ncolumns, PagedStore *store);

Status growing_set_add(GrowingSet *set, const Value *row, uint64_t hash, bool *is_new, Error *err);

/* Add what its map has spilled to the operator's report, after the store's. It may be zeroed. */
void growing_set_report(const GrowingSet *set);
