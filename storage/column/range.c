/*
 * Integers, the ranks of REALs and the codes of a sorted dictionary all order as their values do.
 * One binary search with value_compare() therefore serves them all, for bounds of any type.
 */
#include "storage/column/range.h"

#include "storage/column/packed.h"

#include <math.h>

static Value
value_of_word(const ColumnSegment *segment, int64_t word)
{
    if (segment->dictionary != NULL)
        return vector_entry_value(&segment->dictionary->entries, (uint32_t)word);
    if (segment->layout == LAYOUT_INTEGER)
        return value_integer(word);

    /* Ranking is its own inverse, so this turns a rank back into the bits of its REAL. */
    return (Value){.type = TYPE_REAL, .integer = real_rank_of_bits(word)};
}

/* Whether a word is on the inner side of the lower bound, or of the upper one. */
static bool
is_inside(const ColumnSegment *segment, int64_t word, const ValueRange *range, bool of_low)
{
    Value value = value_of_word(segment, word), bound = of_low ? range->low : range->high;
    int order;

    if (value.type == TYPE_NULL)
        return !of_low;
    if (bound.type == TYPE_NULL)
        return true;
    order = value_compare(value, bound, COLLATE_BINARY);
    if (order == 0)
        return !(of_low ? range->low_is_open : range->high_is_open);
    return (order > 0) == of_low;
}

/* The word nearest to `outer` that is inside the bound, which `inner` is. */
static int64_t
find_edge(const ColumnSegment *segment, int64_t inner, int64_t outer, const ValueRange *range,
          bool of_low)
{
    if (is_inside(segment, outer, range, of_low))
        return outer;
    for (;;) {
        int64_t middle = (inner >> 1) + (outer >> 1) + (inner & outer & 1);

        if (middle == inner || middle == outer)
            return inner;
        if (is_inside(segment, middle, range, of_low))
            inner = middle;
        else
            outer = middle;
    }
}

WordRange
column_segment_find_integers(const ColumnSegment *segment, int64_t min, int64_t max)
{
    WordRange words = {OVERLAP_SOME, MAX(min, segment->min), MIN(max, segment->max)};

    if (words.low > words.high || segment->domain.types == MAY_BE_NULL)
        words.overlap = OVERLAP_NONE;
    else if (words.low == segment->min && words.high == segment->max)
        words.overlap = OVERLAP_ALL;
    return words;
}

/* Most ranges of = and BETWEEN are. They need no search, whose cost would show in a point read. */
static bool
is_closed_on_integers(const ValueRange *range)
{
    return range->low.type == TYPE_INTEGER && range->high.type == TYPE_INTEGER &&
           !range->low_is_open && !range->high_is_open;
}

WordRange
column_segment_find_range(const ColumnSegment *segment, const ValueRange *range)
{
    int64_t min = segment->min, max = segment->max;

    if (segment->layout == LAYOUT_INTEGER && is_closed_on_integers(range))
        return column_segment_find_integers(segment, range->low.integer, range->high.integer);
    if (segment->coded ? !dictionary_is_filled(segment->dictionary)
                       : !layout_is_number(segment->layout))
        return (WordRange){.overlap = OVERLAP_UNKNOWN};
    if (!segment->coded && segment->layout == LAYOUT_REAL) {
        /* A NULL row may hold a NaN. */
        min = MAX(min, real_rank(-INFINITY));
        max = MIN(max, real_rank(INFINITY));
    }
    if (min > max || !is_inside(segment, max, range, true) ||
        !is_inside(segment, min, range, false))
        return (WordRange){.overlap = OVERLAP_NONE};
    return column_segment_find_integers(segment, find_edge(segment, max, min, range, true),
                                        find_edge(segment, min, max, range, false));
}

void
column_segment_match(const ColumnSegment *segment, WordRange range, uint32_t first, uint32_t nrows,
                     uint64_t *mask)
{
    ColumnSegmentView view = column_segment_view(segment, first);

    assert(range.overlap == OVERLAP_SOME || range.overlap == OVERLAP_ALL);
    if (range.overlap == OVERLAP_SOME)
        packed_match(mask, view.words, view.width, view.layout == LAYOUT_REAL && !segment->coded,
                     (uint64_t)range.low - (uint64_t)view.base,
                     (uint64_t)range.high - (uint64_t)range.low, nrows);
    if (view.nulls != NULL)
        packed_match(mask, view.nulls, 1, false, 0, 0, nrows);
}
