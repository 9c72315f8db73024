/*
 * An index for a join that has no keys, but one or two bounds: x < y, x BETWEEN lo AND hi, or two
 * intervals that overlap. It only spares pairs that must fail, and the residual judges the rest.
 *
 * Each bound orders the build rows from the least likely to meet it to the most, so a search for a
 * probe row's value says how many fail. The table is put in the first bound's order, where the
 * candidates are then its last rows. For the second bound each row knows its place in that order,
 * and the next row with a higher place, so that a run of failing rows is passed in one step.
 */
#pragma once

#include "exec/plan.h"
#include "exec/query.h"

/* Beside a second copy of the row, while it is built. */
#define RANGE_INDEX_BYTES_PER_ROW 192

typedef struct Join Join;
typedef struct JoinCursor JoinCursor;

typedef struct SortedBound {
    Vector values; /* flat; NULLs come first */
    uint32_t nnulls;
} SortedBound;

typedef struct RangeIndex {
    uint32_t nbounds; /* 0 if there is no index */
    SortedBound bounds[MAX_JOIN_BOUNDS];
} RangeIndex;

/* Index the table of the current pass, if that is worth it. */
Status range_index_build(Join *join, Error *err);

/* Set the cursor's candidates, and as their words the least place that meets the second bound. */
Status range_index_find(JoinCursor *self, const Batch *probe, Error *err);
