/* The inside of a Table, for its readers, its writers, and the commit. */
#pragma once

#include "storage/column/paging.h"
#include "storage/column/piece.h"
#include "storage/table/patches.h"
#include "storage/table/table.h"

#define TAIL_ROWS 1024

/*
 * Versions share a tail, and each sees as many of its rows as it has. One that sees them all can
 * add the next in place without disturbing the others.
 */
typedef struct Tail {
    SharedBlock block;
    uint32_t nrows;        /* only the writer looks at this */
    MemoryContext *memory; /* holds the rows */
    const Value *rows[TAIL_ROWS];
} Tail;

/* A bit for each of a stretch of positions, set if the row is deleted. It fills a page. */
#define DELETION_WORDS 504

typedef struct Deletions {
    SharedBlock block;
    Stored *stored; /* once it is committed; only the writer uses this */
    uint64_t words[DELETION_WORDS];
} Deletions;

Status deletions_create(Dsm *dsm, Deletions **page);

typedef struct TableColumn {
    Domain domain;        /* covers deleted rows too */
    bool may_be_unsorted; /* else it has INTEGERs alone, none less than the one before */
    size_t max_pin_bytes; /* what any one segment and its dictionary take, once read from a file */

    /* What the last sample showed, and the table's end at the time. Any reader may write them. */
    _Atomic uint64_t ndistinct, sampled_end;
    _Atomic float null_share, frequent_pair_share;

    /* The indexes of its segments, or NULL (segment_index.h). Any reader may set it, once. */
    struct ColumnIndex *_Atomic index;
} TableColumn;

struct Table {
    SharedBlock block;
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
    SharedBlockList *groups;
    SharedBlockList *deletions; /* NULL where nothing is deleted */
    SharedBlockList *indexes;
    Tail *tail;
    Patches *patches; /* updates that are not settled yet */
    TableColumn columns[];
};

static inline RowGroup *
table_row_group(const Table *table, uint32_t index)
{
    return table->groups->items[index];
}

/* The index of the group that has a position below `ngrouped`. */
uint32_t table_find_row_group(const Table *table, uint64_t position);

/* Rows of one group, or of the tail. */
typedef struct TableSlice {
    const Table *table;
    const RowGroup *group; /* NULL for the tail */
    uint64_t position;     /* of the first row */
    uint32_t nrows;
} TableSlice;

/* The rows from `position` to the end of their group or of the tail. */
TableSlice table_slice(const Table *table, uint64_t position);

/*
 * Decode rows of one column, as column_segment_read() does. The column may be TABLE_COLUMN_ROWID.
 * Deletes and patches do not show, and a stored segment must have been replaced by its pin.
 */
Vector slice_read(const TableSlice *slice, uint32_t column, const uint32_t *rows, uint32_t nrows,
                  VectorBuffer *buffer);

/* Fetches single values, with a few pins of its own. After a failure every value is NULL. */
typedef struct ValueFetcher {
    const Table *table; /* set by the caller, who zeroes the rest */
    Status status;
    SegmentPiece pins[4];
} ValueFetcher;

/* The bytes last until the next call. */
Value fetcher_get(ValueFetcher *fetcher, uint64_t position, uint32_t column);

/* Release the pins, and return the first failure. */
Status fetcher_end(ValueFetcher *fetcher);

/* A bit for each of the 64 positions from this one on, set if the row is deleted. */
uint64_t table_deleted_bits(const Table *table, uint64_t position);

/* If a column is sorted, shrink a range of positions to those with values from `min` to `max`. */
Status table_seek(const Table *table, uint32_t column, int64_t min, int64_t max, uint64_t *first,
                  uint64_t *end);
