/* The inside of a Table, for the files of this folder and for the scan. */
#pragma once

#include "storage/table/group.h"
#include "storage/table/table.h"

#define TAIL_ROWS 1024

/*
 * Versions share a tail, and each sees as many of its rows as it has. One that sees them all can
 * add the next in place without disturbing the others.
 */
typedef struct Tail {
    Block block;
    uint32_t nrows;        /* only the writer looks at this */
    MemoryContext *memory; /* holds the rows */
    const Value *rows[TAIL_ROWS];
} Tail;

/* A bit for each of a stretch of positions, set if the row is deleted. It fills a page. */
#define DELETION_WORDS 504

typedef struct Deletions {
    Block block;
    Stored *stored; /* once it is committed; only the writer uses this */
    uint64_t words[DELETION_WORDS];
} Deletions;

Status deletions_create(Dsm *dsm, Deletions **page);

typedef struct TableColumn {
    Domain domain;        /* covers deleted rows too */
    bool may_be_unsorted; /* else it has INTEGERs alone, none less than the one before */

    /* The last estimate, and the rows it was made for. Any reader may write them. */
    _Atomic uint64_t ndistinct, ndistinct_basis;
} TableColumn;

struct Table {
    Block block;
    Dsm *dsm;
    Store *store;   /* or NULL */
    Stored *stored; /* its description, once it is committed; only the writer uses this */
    uint32_t ncolumns;
    uint32_t ntail;
    uint64_t ngrouped; /* the positions that the groups cover; the tail has those after them */
    uint64_t ndeleted;
    uint64_t nindexed;      /* the positions that every index knows */
    bool domains_are_loose; /* a row has been deleted or updated */
    bool is_damaged;        /* see store_check_table() */
    _Atomic size_t index_bytes;
    BlockList *groups;
    BlockList *deletions; /* NULL where nothing is deleted */
    BlockList *indexes;
    Tail *tail;
    struct Patches *patches; /* updates that are not settled yet */
    TableColumn columns[];
};

static inline Group *
table_group(const Table *table, uint32_t index)
{
    return table->groups->items[index];
}

/* The index of the group that has a position below `ngrouped`. */
uint32_t table_find_group(const Table *table, uint64_t position);

/* Rows of one group, or of the tail. */
typedef struct TableSlice {
    const Table *table;
    const Group *group; /* NULL for the tail */
    uint64_t position;  /* of the first row */
    uint32_t nrows;
} TableSlice;

/* The rows from `position` to the end of their group or of the tail. */
TableSlice table_slice(const Table *table, uint64_t position);

/* As segment_read(). The column may be TABLE_COLUMN_ROWID. Deletes and patches do not show, and a
 * stored segment must have been replaced by its pin. */
Vector slice_read(const TableSlice *slice, uint32_t column, const uint32_t *rows, uint32_t nrows,
                  VectorBuffer *buffer);

/* A few pins, for fetching values without looking at each Status. After a failure they are NULL. */
typedef struct Peek {
    const Table *table; /* set by the caller, who zeroes the rest */
    Status status;
    Segment pins[4];
} Peek;

/* The bytes last until the next call. */
Value peek_get(Peek *peek, uint64_t position, uint32_t column);

/* Release the pins, and return the first failure. */
Status peek_end(Peek *peek);

/* A bit for each of the 64 positions from this one on, set if the row is deleted. */
uint64_t table_deleted_bits(const Table *table, uint64_t position);

/* If a column is sorted, shrink a range of positions to those with values from `min` to `max`. */
Status table_seek(const Table *table, uint32_t column, int64_t min, int64_t max, uint64_t *first,
                  uint64_t *end);

/* Replace the caller's reference with one to a table of the same shape and no rows. */
Status table_replace_with_empty(Table **table);

/* Append sealed groups that nobody else can see yet, and merge the last ones if they are small. */
Status table_append_groups(Table **table, Group *const *groups, uint32_t ngroups);

/* Make *table the caller's alone, with room for `ncolumns`. */
Status table_own(Table **table, uint32_t ncolumns);

/* The functions below take a table that is owned. */

/* Encode the tail's rows as a group. */
Status table_seal_tail(Table *table);

/* Append sealed groups that nobody else can see yet, to a table without a tail. */
Status table_add_groups(Table *table, Group *const *groups, uint32_t ngroups);

/* Widen what is known of the columns to cover a group that was put at the end. */
void table_note_group(Table *table, uint32_t index);

/* Delete those of the 64 rows from `position` on whose bits are set. */
Status table_mark_deleted(Table *table, uint64_t position, uint64_t bits);

/* Run `work` with a builder that is deleted afterwards. */
typedef Status (*BuilderWork)(Table *table, GroupBuilder *builder, const void *argument);
Status table_build(Table *table, uint32_t ncolumns, BuilderWork work, const void *argument);

/* Make a group the table's alone, with room for `ncolumns`. */
Status table_own_group(Table *table, uint32_t index, uint32_t ncolumns, Group **group);

/* Of update.c. NULL if the value has not been updated. */
const Value *patches_find(const struct Patches *patches, uint64_t position, uint32_t column);
void patches_delete(struct Patches *patches);
Status table_apply_patches(Table *table);

/* Replacing a column: a one-column builder encodes a segment for each group, and all are put in. */
Status table_build_segment(GroupBuilder *builder, const Group *group, ColumnReader read,
                           const void *source, bool is_last);
Status table_graft_segments(Table *table, GroupBuilder *builder, uint32_t column);

/* Of key_index.c: these columns of a row have just changed. */
Status table_reindex_row(Table *table, uint64_t position, const uint32_t *columns,
                         uint32_t ncolumns);
