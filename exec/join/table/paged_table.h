/*
 * A join's table in paged arrays, for a join in a recursive step whose build rows do not fit.
 *
 * Such a join is probed once for each step, perhaps a million times and by one row each time. To
 * partition the probe rows would mean reading all the build rows again for every step. So the build
 * rows get an index by the hash of their words, and a probe row reads only the pages that it needs.
 * One thread uses it.
 */
#pragma once

#include "exec/join/table/pairs.h"
#include "exec/paged/paged_index.h"
#include "exec/paged/paged_rows.h"

typedef struct JoinPagedTable {
    const Query *query;
    PagedStore *store;
    PagedRows rows;
    PagedIndex index;      /* a candidate's range is one of places in this */
    MemoryContext *loaded; /* the rows of the latest pairs */
} JoinPagedTable;

Status join_paged_table_create(Query *query, Allowance *allowance, const RowLayout *layout,
                               MemoryContext *memory, JoinPagedTable **created);
void join_paged_table_add(JoinPagedTable *table, Rows rows);
Status join_paged_table_finish(JoinPagedTable *table, Error *err);

/* As join_table_find(). */
Status join_paged_table_find(JoinPagedTable *table, const JoinWords *keys, uint32_t nrows,
                             JoinCandidates *candidates, Error *err);

/*
 * The next pairs, in the order of the probe rows, and their build rows. If one match is enough for
 * a probe row, `matched` says which have it; otherwise it is NULL.
 */
Status join_paged_table_pair(JoinPagedTable *table, JoinCandidates *candidates,
                             const uint8_t *matched, JoinPairs *pairs, Error *err);
