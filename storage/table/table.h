/*
 * A table's rows, as one immutable version.
 *
 * Rows lie in groups of encoded column segments, followed by a tail that takes single rows. A
 * change makes a new version that shares what did not change, so a reader that holds a reference
 * has a snapshot, and undoing a change is releasing its version.
 *
 * Storage knows nothing of names, affinities or constraints: it keeps the values it is given.
 */
#pragma once

#include "storage/vector/domain.h"

typedef struct Table Table;

/* A scan may ask for this beside the real columns. Rows are scanned in the order they came. */
#define TABLE_COLUMN_ROWID UINT32_MAX

Status table_create(Dsm *dsm, uint32_t ncolumns, Table **table);
Table *table_retain(Table *table);
void table_release(Table *table); /* NULL is allowed */

uint64_t table_row_count(const Table *table);
size_t table_size_bytes(const Table *table);

/* Both take constant time. The second is an estimate, for the optimiser. */
Domain table_column_domain(const Table *table, uint32_t column);
uint64_t table_column_distinct(const Table *table, uint32_t column);

/*
 * Replace the caller's reference with one to a version that has one more row, in amortised constant
 * time. On failure *table is unchanged.
 */
Status table_append_row(Table **table, const Value *row);
