/*
 * A table's rows, as one immutable version.
 *
 * Storage is by column. The rows are cut into row groups of up to 65,536, and a row group has one
 * encoded segment for each column (storage/column/). Single rows first go to a tail, which becomes
 * a row group when it is full. A deleted row stays where it is, with a bit set for it.
 *
 *   Table --> RowGroup 0:  segment of id | segment of name | ...     positions 0 to 65,535
 *         --> RowGroup 1:  segment of id | segment of name | ...     positions 65,536 to 99,999
 *         --> Tail:        rows of Values                            positions from 100,000
 *         --> Deletions:   a bit for each position
 *
 * A change (write/change.h) makes a new version that shares what did not change. So a reader that
 * holds a reference has a snapshot, and undoing a change is releasing its version.
 *
 * A scan asks table_slice() in version.h for the row group at a position. It skips the row group if
 * the segments' bounds rule out its filter, or else filters the encoded words (column/range.h), and
 * only then has slice_read() decode the rows that are left into vectors.
 *
 * A row has a position, counted from 0 in the order of arrival, which it keeps until the table is
 * compacted or its room is reclaimed. TABLE_COLUMN_ROWID is the position plus one, so a table whose
 * rowids must outlast a change of positions keeps them in a column.
 *
 * Storage knows nothing of names, affinities or constraints: it keeps the values it is given.
 */
#pragma once

#include "storage/disk/stored.h"
#include "storage/util/cancel.h"
#include "storage/vector/domain.h"

typedef struct Table Table;

/* A scan may ask for this beside the real columns. Rows are scanned in the order they came. */
#define TABLE_COLUMN_ROWID UINT32_MAX

#define NO_POSITION UINT64_MAX

Status table_create(Dsm *dsm, uint32_t ncolumns, Table **table);
/* For a new table that will be committed to `store`: large changes then stream to its file. */
void table_attach(Table *table, Store *store);
Store *table_store(const Table *table);    /* or NULL */
bool table_is_damaged(const Table *table); /* see store_check_table() */

/* Both allow NULL. */
Table *table_retain(Table *table);
void table_release(Table *table);

uint32_t table_column_count(const Table *table);
uint64_t table_row_count(const Table *table);
size_t table_size_bytes(const Table *table);

/* The position that the next row will get. */
uint64_t table_end(const Table *table);

/* Both take constant time. The second is an estimate, for the optimiser. */
Domain table_column_domain(const Table *table, uint32_t column);
uint64_t table_column_distinct(const Table *table, uint32_t column);

/* A TEXT from the column's first rows, or its last, with a NUL; "" if none is there that fits. */
void table_column_example(const Table *table, uint32_t column, bool is_from_end, char *text,
                          size_t size_bytes);

/* True only if the column has INTEGERs alone, none less than the one before. */
bool table_column_is_sorted(const Table *table, uint32_t column);

/* Whether there is a row at this position, which may be any number. */
bool table_has_row(const Table *table, uint64_t position);

/* Keeps in memory the segment of each column that was last fetched from, until `memory` goes. */
typedef struct TablePins TablePins;

Status table_pins_create(uint32_t ncolumns, MemoryContext *memory, TablePins **pins);

/* The bytes last until the version changes, or the next fetch of this column with these pins. */
Status table_fetch(const Table *table, TablePins *pins, uint64_t position, uint32_t column,
                   Value *value);

/* The largest INTEGER in a column, or NULL. The table must be settled. */
Status table_find_max(const Table *table, uint32_t column, Value *max);

/* Indexes are caches, which the one writer may drop even from a version that readers share. */
size_t table_index_bytes(const Table *table);
void table_drop_indexes(Table *table);
