/*
 * The stable sort of one thread, for as many rows as fit in its cache.
 *
 * It orders entries, each a row and one word of its key. Passes of a radix sort take the top bits
 * that vary, as many as their histograms say it takes to tell most rows apart; the groups that are
 * still tied go round again, with the rest of the word and then with later words.
 */
#pragma once

#include "exec/sort/key_code.h"

typedef struct SortEntry {
    uint64_t word;
    uint8_t *row;
} SortEntry;

/* The rows that are handled at a time where their words lie on the stack. */
#define KEY_BLOCK_ROWS 256

#define MAX_SORTED_ENTRIES UINT32_MAX

/* Make an entry for each row, with its word at `position`. */
void entries_fill(const KeyCode *code, uint64_t position, Rows rows, SortEntry *entries);

/* Set each entry's word to the one at `position`. */
void entries_load_words(const KeyCode *code, uint64_t position, SortEntry *entries, size_t count);

/*
 * Sort entries whose rows agree before `position` and whose words are those at it. The words are
 * left undefined. `scratch` has room for as many entries.
 */
void entries_sort(const KeyCode *code, uint64_t position, SortEntry *entries, size_t count,
                  SortEntry *scratch);

/* The same by the words alone, which are kept. */
void entries_sort_words(SortEntry *entries, size_t count, SortEntry *scratch);

/* The last aligned position, from `position` on, before which all the rows agree. */
uint64_t entries_common_bits(const KeyCode *code, uint64_t position, const SortEntry *entries,
                             size_t count);
