/* Filling a paged table, and looking probe rows up in it. */
#include "exec/join/table/paged_table.h"

Status
join_paged_table_create(Query *query, Allowance *allowance, const RowLayout *layout,
                        MemoryContext *memory, JoinPagedTable **created)
{
    JoinPagedTable *table;

    TRY_NEW(table, memory);
    table->query = query;
    TRY(paged_store_create(query, allowance, 1, memory, &table->store));
    TRY(paged_rows_init(&table->rows, layout, table->store));
    paged_index_init(&table->index, table->store);
    TRY_ALLOC(table->loaded, context_create(memory, CONTEXT_BUMP, "join rows"));
    *created = table;
    return STATUS_OK;
}

void
join_paged_table_add(JoinPagedTable *table, Rows rows)
{
    for (uint32_t i = 0; i < rows.count; i++)
        paged_index_add(&table->index,
                        hash_word(row_word(rows_get(&rows, i)), table->query->hash_seed),
                        table->rows.count + i);
    paged_rows_append(&table->rows, rows);
}

Status
join_paged_table_finish(JoinPagedTable *table, Error *err)
{
    return paged_index_sort_hashes(&table->index, err);
}

Status
join_paged_table_find(JoinPagedTable *table, const JoinWords *keys, uint32_t nrows,
                      JoinCandidates *candidates, Error *err)
{
    candidates->first = candidates->count = 0;
    candidates->words = keys->words;
    for (uint32_t row = 0; row < nrows; row++) {
        uint64_t first = 0, end = 0;

        if (keys->can_match[row])
            paged_index_find(&table->index, hash_word(keys->words[row], table->query->hash_seed),
                             &first, &end);
        candidates->probe[candidates->count] = row;
        candidates->next[candidates->count] = (uint32_t)first;
        candidates->end[candidates->count] = (uint32_t)end;
        candidates->count += first < end;
    }
    return paged_store_check(table->store, err);
}

Status
join_paged_table_pair(JoinPagedTable *table, JoinCandidates *candidates, const uint8_t *matched,
                      JoinPairs *pairs, Error *err)
{
    uint32_t ntried = 0; /* of the current candidate */

    context_reset(table->loaded);
    pairs->count = 0;
    while (candidates->first < candidates->count) {
        uint32_t at = candidates->first, probe = candidates->probe[at];
        uint64_t number;
        uint8_t *row;

        if (candidates->next[at] == candidates->end[at] || (matched != NULL && matched[probe])) {
            candidates->first++;
            ntried = 0;
            continue;
        }
        if (pairs->count == pairs->capacity || (matched != NULL && ntried == FEW_ROWS) ||
            (pairs->count > 0 && context_bytes(table->loaded) > table->query->batch_bytes))
            break;
        number = paged_index_entry(&table->index, candidates->next[at]++).item;
        TRY(paged_rows_load(&table->rows, number, table->loaded, &row, err));
        pairs->probe[pairs->count] = probe;
        pairs->build[pairs->count] = (uint32_t)number;
        pairs->rows[pairs->count] = row;
        pairs->count += row_word(row) == candidates->words[probe];
        ntried++;
    }
    return STATUS_OK;
}
