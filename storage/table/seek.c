/*
 * Binary search in a sorted column, such as a key or a time that only rises. It narrows a scan to
 * the positions that can match: first among the row groups, and then within one segment.
 */
#include "storage/column/packed.h"
#include "storage/table/version.h"

/* The first two probes of a segment lie this many rows to either side of the guess. */
#define GUESS_MARGIN 4

static ALWAYS_INLINE bool
is_before(int64_t value, int64_t bound, bool or_equal)
{
    return value < bound || (or_equal && value == bound);
}

static uint32_t
count_in_tail(const Table *table, uint32_t column, int64_t bound, bool or_equal)
{
    uint32_t low = 0;

    for (uint32_t high = table->ntail; low < high;) {
        uint32_t middle = (low + high) / 2;

        if (is_before(table->tail->rows[middle][column].integer, bound, or_equal))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t
count_in_segment(const ColumnSegment *segment, uint32_t nrows, int64_t bound, bool or_equal)
{
    ColumnSegmentView view = column_segment_view(segment, 0);
    uint64_t span = (uint64_t)segment->max - (uint64_t)segment->min;
    uint32_t low = 0, high = nrows;

    /* Each probe is a cache miss. Evenly spread keys are found by the first two, which guess. */
    uint32_t guess = (uint32_t)((double)((uint64_t)bound - (uint64_t)segment->min) /
                                ((double)span + 1) * (segment->nrows - 1));

    for (uint32_t nprobes = 0; low < high; nprobes++) {
        uint32_t middle = nprobes == 0 ? guess - MIN(guess, GUESS_MARGIN) : guess + GUESS_MARGIN;
        uint64_t word;

        if (nprobes >= 2 || middle < low || middle >= high)
            middle = (low + high) / 2;
        word = packed_get(view.words, view.width, middle);
        if (is_before((int64_t)(word + (uint64_t)view.base), bound, or_equal))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The number of rows that are less than `bound`, or no more than it. */
static Status
count_before(const Table *table, uint32_t column, int64_t bound, bool or_equal, ColumnSegment *pin,
             uint64_t *count)
{
    uint32_t low = 0;
    const ColumnSegment *segment;
    const RowGroup *group;

    /* By the minimum: a group that was cut short may have a maximum that none of its rows has. */
    for (uint32_t high = block_list_count(table->groups); low < high;) {
        uint32_t middle = (low + high) / 2;

        if (is_before(table_row_group(table, middle)->segments[column].min, bound, or_equal))
            low = middle + 1;
        else
            high = middle;
    }
    *count = 0;
    if (low > 0) {
        group = table_row_group(table, low - 1);
        segment = &group->segments[column];
        *count = group->first + group->nrows;
        if (!is_before(segment->max, bound, or_equal)) {
            TRY(column_segment_pin(&segment, pin));
            *count = group->first + count_in_segment(segment, group->nrows, bound, or_equal);
        }
    }
    if (*count == table->ngrouped)
        *count += count_in_tail(table, column, bound, or_equal);
    return STATUS_OK;
}

Status
table_seek(const Table *table, uint32_t column, int64_t min, int64_t max, uint64_t *first,
           uint64_t *end)
{
    uint64_t nless = (uint64_t)min - 1, nuntil = (uint64_t)max;

    if (column != TABLE_COLUMN_ROWID) {
        ColumnSegment pin = {0};
        Status status;

        if (table->columns[column].may_be_unsorted)
            return STATUS_OK;
        status = count_before(table, column, min, false, &pin, &nless);
        if (status == STATUS_OK)
            status = count_before(table, column, max, true, &pin, &nuntil);
        column_segment_release(&pin);
        TRY(status);
    }
    *first = MAX(*first, nless);
    *end = MAX(*first, MIN(*end, nuntil));
    return STATUS_OK;
}
