/*
 * What lets a sort drop rows that cannot be among the first few of their group, as in
 * `row_number() OVER (PARTITION BY g ORDER BY v) <= 3`.
 *
 * Each worker caches, for the groups it met lately, the best words of the keys that follow. A row
 * is dropped if `max_rank` rows of its group have better ones. Forgetting a group is always safe.
 */
#pragma once

#include "exec/sort/radix.h"

#define RANK_FILTER_MAX_RANK 64
#define RANK_FILTER_MAX_GROUP_WORDS 4

/* Zeroed memory is a filter that is off. */
typedef struct RankFilter {
    KeyCode group, code;
    uint32_t max_rank;
    uint32_t ngroup_words; /* 0 if every possible group has a slot */
    uint32_t slot_bits;
    uint64_t *slots; /* each the group's words, then the best words inverted, best first */
    uint64_t nseen, nkept;
} RankFilter;

/* Leaves the filter off if the keys do not suit it. It takes at most `max_bytes`. */
Status rank_filter_open(RankFilter *filter, KeyCode group, KeyCode code, uint64_t max_rank,
                        size_t max_bytes, MemoryContext *memory);

/* False also once it has shown that it drops too little to pay. */
bool rank_filter_is_on(const RankFilter *filter);

size_t rank_filter_bytes(const RankFilter *filter);

/*
 * Of at most KEY_BLOCK_ROWS rows, whose keys are filled, list those that stay, counting from
 * `first`, and return their number.
 */
uint32_t rank_filter_select(RankFilter *filter, Rows rows, uint32_t first, uint32_t *selection);
