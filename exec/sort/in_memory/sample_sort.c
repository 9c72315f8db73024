/* The sample sort, for callers outside the Sort operator. */
#include "exec/sort/in_memory/sample_sort.h"

Status
sort_rows(const Query *query, uint32_t nworkers, const KeyColumn *keys, uint32_t nkeys,
          MemoryContext *memory, Rows *rows, Error *err)
{
    uint32_t nrows = rows->count;
    Chunk chunk = {.rows = *rows};
    Ordering ordering = {
        .query = query,
        .memory = memory,
        .nworkers = nworkers,
        .row_bytes = (uint32_t)rows->stride,
        .chunks = {&chunk, 1, nrows},
        .end = nrows,
    };
    KeyCode *prefixes;
    uint64_t *starts, nmorsels;

    TRY_NEW_DIRTY(prefixes, nkeys + 1, memory);
    TRY(key_code_init(prefixes, keys, nkeys, memory));
    ordering.code = prefixes[nkeys];
    TRY(ordering_build(&ordering, err));
    TRY(ordering_cut(&ordering, &ordering.code, &starts, &nmorsels, err));
    return ordering_read(&ordering, 0, nrows, NULL, memory, rows);
}
