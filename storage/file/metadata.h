/* The blocks that describe a commit: the root, one for each table, and one for each group. */
#pragma once

#include "storage/disk/disk.h"
#include "storage/file/store.h"

/* A commit, held in memory. */
typedef struct Root {
    MemoryContext *memory; /* holds this, and releases what it refers to */
    StoreContents contents;
    Stored *stored;
    bool has_damaged_table;
} Root;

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

/* store.c */

/* Keep a block until the next commit, and clear the caller's reference. */
Status store_retire(Store *store, Stored **stored);

/* Cut a gap of at least this size off the end of the file. */
void store_shorten(Store *store, uint64_t min_bytes);
