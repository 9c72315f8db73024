/*
 * Ranges of values, turned into ranges of a segment's words so that it can be skipped or filtered
 * without being decoded.
 */
#pragma once

#include "storage/table/segment.h"

/* In the order of value_compare(). NULL is in no range. */
typedef struct ValueRange {
    Value low, high; /* NULL for no bound */
    bool low_is_open, high_is_open;
} ValueRange;

typedef enum Overlap {
    OVERLAP_NONE,
    OVERLAP_SOME,
    OVERLAP_ALL,     /* every row that is not NULL */
    OVERLAP_UNKNOWN, /* the words do not order as the values do */
} Overlap;

/* In the terms of Segment.min and Segment.max. */
typedef struct WordRange {
    Overlap overlap;
    int64_t low, high;
} WordRange;

WordRange segment_find_range(const Segment *segment, const ValueRange *range);

/* The same for the INTEGERs from `min` to `max`, in a segment of LAYOUT_INTEGER. */
WordRange segment_find_integers(const Segment *segment, int64_t min, int64_t max);

/* Of `nrows` rows from `first` on, clear the bit of each one outside a range that is known. */
void segment_match(const Segment *segment, WordRange range, uint32_t first, uint32_t nrows,
                   uint64_t *mask);
