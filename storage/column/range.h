/*
 * Filtering a column segment without decoding it.
 *
 * A filter's range of values is first turned into a range of the segment's words. Comparing that
 * with the segment's minimum and maximum often answers for every row at once; otherwise the words
 * are compared as they lie. In a segment of years from 1992 to 1998, `year >= 2000` has no overlap,
 * `year >= 1990` has all rows, and `year >= 1995` keeps the rows whose byte is from 3 to 6.
 */
#pragma once

#include "storage/column/column_segment.h"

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

/* In the terms of ColumnSegment.min and ColumnSegment.max. */
typedef struct WordRange {
    Overlap overlap;
    int64_t low, high;
} WordRange;

WordRange column_segment_find_range(const ColumnSegment *segment, const ValueRange *range);

/* The same for the INTEGERs from `min` to `max`, in a segment of LAYOUT_INTEGER. */
WordRange column_segment_find_integers(const ColumnSegment *segment, int64_t min, int64_t max);

/* Of `nrows` rows from `first` on, clear the bit of each one outside a range that is known. */
void column_segment_match(const ColumnSegment *segment, WordRange range, uint32_t first,
                          uint32_t nrows, uint64_t *mask);
