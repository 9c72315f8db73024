/*
 * The stable radix sort of one thread, for as many tuples as fit in its cache.
 *
 * It orders entries, each a tuple and one word of its normalised key. A few least-significant-digit
 * passes sort by the top bits that vary, as many bits as it takes to tell most tuples apart. The
 * groups that are still tied then go round again, with the rest of the word and then with later
 * words, as in a most-significant-digit sort.
 */
#pragma once

#include "exec/sort/in_memory/normalised_key.h"

typedef struct SortEntry {
    uint64_t word;
    uint8_t *row;
} SortEntry;

#define MAX_SORTED_ENTRIES UINT32_MAX

/* Make an entry for each row, with its word at `position`. */
void entries_fill(const NormalisedKey *key, uint64_t position, Rows rows, SortEntry *entries);

/* Set each entry's word to the one at `position`. */
void entries_load_words(const NormalisedKey *key, uint64_t position, SortEntry *entries,
                        size_t count);

/*
 * Sort entries whose rows agree before `position` and whose words are those at it. The words are
 * left undefined. `scratch` has room for as many entries.
 */
void entries_sort(const NormalisedKey *key, uint64_t position, SortEntry *entries, size_t count,
                  SortEntry *scratch);

/* The same by the words alone, which are kept. */
void entries_sort_words(SortEntry *entries, size_t count, SortEntry *scratch);

/* The last aligned position, from `position` on, before which all the rows agree. */
uint64_t entries_common_bits(const NormalisedKey *key, uint64_t position, const SortEntry *entries,
                             size_t count);
