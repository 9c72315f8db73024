/* The blocks that describe a commit: the root, one for each table, and one for each group. */
#pragma once

#include "storage/file/disk.h"

/* After these two, `*root` is the caller's to delete even if they fail. */

/* Write whatever of the contents the file lacks, and the root block. */
Status root_write(Store *store, StoreContents *contents, Root **root);

/* An extent of zeroes gives a root without entries. */
Status root_read(Store *store, Extent extent, Root **root);

/* With room for that many entries, and none yet. */
Status root_create(Store *store, uint32_t nentries, Root **root);
void root_delete(Root *root); /* NULL is allowed */

/* Bits of the number that opens a segment's description. */
enum {
    SEGMENT_IS_CODED = 1,
    SEGMENT_HAS_NULLS = 2,
    SEGMENT_HAS_FLAGS = 4,
    SEGMENT_IS_ASCENDING = 8,
    SEGMENT_LAYOUT_UNIT = 16
};
