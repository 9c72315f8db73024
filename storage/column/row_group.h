/*
 * A row group: consecutive rows of a table, as one segment for each column. Like a segment, it is
 * never changed once another version of the table can see it.
 */
#pragma once

#include "storage/column/column_segment.h"

#define ROW_GROUP_ROWS 65536

typedef struct RowGroup {
    SharedBlock block;
    uint64_t first; /* the position of its first row; in a builder, the rows added before it */
    uint32_t nrows; /* its segments may have more, which are ignored */
    uint32_t ncolumns;
    Stored *stored; /* its description, once it is committed; only the writer uses this */

    /* The writer's: the bytes of its deleted strings when it last had so many live rows. */
    uint32_t measured_nlive;
    size_t measured_bytes;
    ColumnSegment segments[];
} RowGroup;

/* Its segments are empty. */
Status row_group_create(Dsm *dsm, uint64_t first, uint32_t nrows, uint32_t ncolumns,
                        RowGroup **group);

/* A new group that shares the segments of this one, and has room for `ncolumns`. */
Status row_group_copy(Dsm *dsm, const RowGroup *group, uint32_t ncolumns, RowGroup **copy);

/* In memory, and without dictionaries. */
size_t row_group_size_bytes(const RowGroup *group);

/* With as much of the dictionaries as its rows can use. */
size_t row_group_total_bytes(const RowGroup *group);
