/*
 * Looking a batch of words up in a JoinTable. Each step is a loop over the whole batch without
 * branches on the data, and fetches what the next will read, so that cache misses overlap.
 */
#include "exec/join/table/pairs.h"

static ALWAYS_INLINE void
find_by_rank(JoinTable table, const uint64_t *words, const uint8_t *can_match, uint32_t nrows,
             JoinCandidates *candidates, bool has_every_word)
{
    uint32_t *restrict probe = candidates->probe, *restrict next = candidates->next;
    uint32_t count = 0;

    for (uint32_t i = 0; i < nrows; i++) {
        uint64_t distance = words[i] - table.partitioning.min_word;
        bool in_range = (distance <= table.partitioning.span) & can_match[i];

        distance = in_range ? distance : 0;
        probe[count] = i;
        next[count] = has_every_word ? (uint32_t)distance : join_table_rank(&table, distance);
        count += in_range & (has_every_word ? 1 : table.bitmap[distance / 64] >> distance % 64);
    }
    candidates->count = count;

    /* So far `next` holds ranks. */
    if (table.ends == NULL) {
        for (uint32_t i = 0; i < count; i++)
            candidates->end[i] = next[i] + 1;
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *end = &table.ends[next[i]];

        next[i] = end[-1];
        candidates->end[i] = end[0];
    }
}

static ALWAYS_INLINE void
find_by_hash(JoinTable table, const uint64_t *words, const uint8_t *can_match, uint32_t nrows,
             JoinCandidates *candidates)
{
    uint32_t *restrict probe = candidates->probe, *restrict next = candidates->next;
    uint32_t *restrict end = candidates->end;
    uint64_t *restrict hashes = candidates->hashes;
    uint32_t count = 0;

    for (uint32_t i = 0; i < nrows; i++)
        hashes[i] = hash_word(words[i], table.partitioning.seed);
    for (uint32_t i = 0; i < nrows; i++) {
        const uint64_t *slot = &table.slots[hash_scale(hashes[i], table.nslots)];
        uint64_t ahead = hashes[MIN(i + PREFETCH_DISTANCE, nrows - 1)];

        __builtin_prefetch(&table.slots[hash_scale(ahead, table.nslots)]);
        probe[count] = i;
        next[count] = (uint32_t)slot[-1];
        end[count] = (uint32_t)slot[0];
        count += ((~slot[0] & slot_filter(hashes[i])) == 0) & can_match[i];
    }
    candidates->count = count;
}

/*
 * If no word repeats, narrow each candidate to its one row. Trying a row of every candidate in turn
 * spares the misprediction at the end of each slot, which costs more than the comparisons.
 */
static void
narrow_candidates(JoinTable table, const uint64_t *words, JoinCandidates *candidates)
{
    uint32_t *restrict probe = candidates->probe, *restrict next = candidates->next;
    uint32_t *restrict end = candidates->end, *restrict unsettled = candidates->unsettled;
    uint32_t count = candidates->count, nunsettled = 0, nfound = 0;

    for (uint32_t at = 0; at < count; at++) {
        bool differs = row_word(join_table_row(&table, next[at])) != words[probe[at]];

        __builtin_prefetch(join_table_row(&table, next[MIN(at + PREFETCH_DISTANCE, count - 1)]) +
                           WORD_BYTES);
        next[at] += differs;
        unsettled[nunsettled] = at;
        nunsettled += differs & (next[at] < end[at]);
    }
    while (nunsettled > 0) {
        uint32_t nleft = 0;

        for (uint32_t i = 0; i < nunsettled; i++) {
            uint32_t at = unsettled[i];
            bool differs = row_word(join_table_row(&table, next[at])) != words[probe[at]];

            next[at] += differs;
            unsettled[nleft] = at;
            nleft += differs & (next[at] < end[at]);
        }
        nunsettled = nleft;
    }
    for (uint32_t at = 0; at < count; at++) {
        uint32_t row = next[at];
        bool is_found = row < end[at];

        probe[nfound] = probe[at];
        next[nfound] = row;
        end[nfound] = row + 1;
        nfound += is_found;
    }
    candidates->count = nfound;
}

static ALWAYS_INLINE void
find_loop(const JoinTable *table, const JoinWords *keys, uint32_t nrows, JoinCandidates *candidates)
{
    if (!table->partitioning.by_range)
        find_by_hash(*table, keys->words, keys->can_match, nrows, candidates);
    else if (join_table_has_every_word_once(table))
        find_by_rank(*table, keys->words, keys->can_match, nrows, candidates, true);
    else
        find_by_rank(*table, keys->words, keys->can_match, nrows, candidates, false);
}

SIMD_KERNEL(void, find_words,
            (const JoinTable *table, const JoinWords *keys, uint32_t nrows,
             JoinCandidates *candidates),
            (table, keys, nrows, candidates), find_loop(table, keys, nrows, candidates))

void
join_table_find(const JoinTable *table, const JoinWords *keys, uint32_t nrows,
                JoinCandidates *candidates)
{
    candidates->first = 0;
    candidates->words = keys->words;
    find_words(table, keys, nrows, candidates);
    if (!table->partitioning.by_range && table->max_repeats <= 1)
        narrow_candidates(*table, keys->words, candidates);
}
