/*
 * The build row that each entry of the probe key's dictionary matches.
 *
 * A text key otherwise costs a hash, a lookup and a comparison for every probe row. If no key
 * occurs twice in the table, those are done once an entry, as soon as the rows seen have cost as
 * much.
 */
#pragma once

#include "exec/join/join_table.h"
#include "exec/join/key_word.h"

/* One cursor's. Zeroed memory knows no dictionary. */
typedef struct EntryRows {
    uint64_t dictionary_id;
    uint64_t nrows_seen;
    uint32_t *rows; /* by entry, the row plus one; 0 for no match */
    uint32_t capacity;
    bool is_filled;
} EntryRows;

typedef struct JoinCursor JoinCursor;

/* Once the keys of `nrows` are evaluated. If `*found`, the cursor's candidates are sure matches. */
Status entry_rows_find(JoinCursor *self, uint32_t nrows, bool *found);
