/*
 * Looking a batch of words up in a JoinTable. Each step is a loop over the whole batch without
 * branches on the data, and fetches what the next will read, so that cache misses overlap.
 */
#include "exec/join/join_table.h"

/* Enough to cover a miss to main memory at a few nanoseconds a row. */
#define PREFETCH_DISTANCE 32

static ALWAYS_INLINE void
find_by_rank(JoinTable table, const uint64_t *words, const uint8_t *can_match, uint32_t nrows,
             Candidates *candidates, bool is_full)
{
    uint32_t *restrict probe = candidates->probe, *restrict next = candidates->next;
    uint32_t count = 0;

    for (uint32_t i = 0; i < nrows; i++) {
        uint64_t distance = words[i] - table.division.min_word;
        bool in_range = (distance <= table.division.span) & can_match[i];

        distance = in_range ? distance : 0;
        probe[count] = i;
        next[count] = is_full ? (uint32_t)distance : join_table_rank(&table, distance);
        count += in_range & (is_full ? 1 : table.bitmap[distance / 64] >> distance % 64);
    }
    for (uint32_t i = 0; i < count && table.ends == NULL; i++)
        candidates->end[i] = next[i] + 1;
    for (uint32_t i = 0; i < count && table.ends != NULL; i++) {
        const uint32_t *end = &table.ends[next[i]];

        next[i] = end[-1];
        candidates->end[i] = end[0];
    }
    candidates->count = count;
}

static ALWAYS_INLINE void
find_by_hash(JoinTable table, const uint64_t *words, const uint8_t *can_match, uint32_t nrows,
             Candidates *candidates)
{
    uint32_t *restrict probe = candidates->probe, *restrict next = candidates->next;
    uint32_t *restrict end = candidates->end;
    uint64_t *restrict hashes = candidates->hashes;
    uint32_t count = 0;

    for (uint32_t i = 0; i < nrows; i++)
        hashes[i] = hash_word(words[i], table.division.seed);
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
narrow_candidates(JoinTable table, const uint64_t *words, Candidates *candidates)
{
    uint32_t *restrict probe = candidates->probe, *restrict next = candidates->next;
    uint32_t *restrict end = candidates->end, *restrict open = (uint32_t *)candidates->hashes;
    uint32_t count = candidates->count, nopen = 0, nfound = 0;

    for (uint32_t at = 0; at < count; at++) {
        bool differs = row_word(join_table_row(&table, next[at])) != words[probe[at]];

        __builtin_prefetch(join_table_row(&table, next[MIN(at + PREFETCH_DISTANCE, count - 1)]) +
                           WORD_BYTES);
        next[at] += differs;
        open[nopen] = at;
        nopen += differs & (next[at] < end[at]);
    }
    for (uint32_t nleft = 0; nopen > 0; nopen = nleft, nleft = 0) {
        for (uint32_t i = 0; i < nopen; i++) {
            uint32_t at = open[i];
            bool differs = row_word(join_table_row(&table, next[at])) != words[probe[at]];

            next[at] += differs;
            open[nleft] = at;
            nleft += differs & (next[at] < end[at]);
        }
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

/* As with the keys 1 to n of a dimension. A word's rank is then its distance from the first. */
static bool
has_every_word_once(const JoinTable *table)
{
    return table->ends == NULL && table->nindexed > table->division.span;
}

SIMD_KERNEL(void, find_words,
            (const JoinTable *table, const uint64_t *words, const uint8_t *can_match,
             uint32_t nrows, Candidates *candidates),
            (table, words, can_match, nrows, candidates),
            (!table->division.by_range ? find_by_hash(*table, words, can_match, nrows, candidates)
             : has_every_word_once(table)
                 ? find_by_rank(*table, words, can_match, nrows, candidates, true)
                 : find_by_rank(*table, words, can_match, nrows, candidates, false)))

void
join_table_find(const JoinTable *table, const uint64_t *words, const uint8_t *can_match,
                uint32_t nrows, Candidates *candidates)
{
    candidates->first = 0;
    find_words(table, words, can_match, nrows, candidates);
    if (!table->division.by_range && table->longest <= 1)
        narrow_candidates(*table, words, candidates);
}

void
join_table_warm(const JoinTable *table, uint32_t partition)
{
    uint64_t nslots = table->nslots / table->division.npartitions;
    const uint64_t *slots = table->slots + partition * nslots;

    if (partition == table->division.npartitions)
        return;
    prefetch_range(slots, slots + nslots);
    prefetch_range(join_table_row(table, (uint32_t)slots[-1]),
                   join_table_row(table, (uint32_t)slots[nslots - 1]));
}

static ALWAYS_INLINE void
prefetch_rows(const JoinTable *table, const Candidates *candidates, uint32_t at)
{
    uint32_t ahead = MIN(at + PREFETCH_DISTANCE, candidates->count - 1);

    __builtin_prefetch(join_table_row(table, candidates->next[ahead]));
    __builtin_prefetch(join_table_row(table, candidates->end[ahead]) - 1);
}

static ALWAYS_INLINE bool
pair_within_bound(const JoinTable *table, const uint64_t *least_places, Candidates *candidates,
                  uint32_t at, uint32_t quota, Pairs *pairs)
{
    uint32_t probe = candidates->probe[at], row = candidates->next[at], end = candidates->end[at];
    uint32_t ahead = candidates->next[MIN(at + PREFETCH_DISTANCE, candidates->count - 1)];

    __builtin_prefetch(&table->places[ahead]);
    __builtin_prefetch(&table->skips[ahead]);
    __builtin_prefetch(join_table_row(table, ahead) + WORD_BYTES);
    for (; row < end && quota > 0; quota--) {
        bool is_within = table->places[row] >= least_places[probe];

        pairs->probe[pairs->count] = probe;
        pairs->build[pairs->count] = row;
        pairs->count += is_within;
        row = is_within ? row + 1 : table->skips[row];
    }
    candidates->next[at] = row;
    return row == end;
}

/* Try a candidate on at most `quota` rows; true if that finishes it. */
static ALWAYS_INLINE bool
pair_candidate(const JoinTable *table, const uint64_t *words, Candidates *candidates, uint32_t at,
               uint32_t quota, Pairs *pairs, bool compare)
{
    uint32_t probe = candidates->probe[at], row = candidates->next[at], end = candidates->end[at];
    uint32_t stop = row + MIN(end - row, quota);
    uint64_t word = words[probe];

    if (compare)
        prefetch_rows(table, candidates, at);
    else if (table->skips != NULL)
        return pair_within_bound(table, words, candidates, at, quota, pairs);
    for (; row < stop; row++) {
        pairs->probe[pairs->count] = probe;
        pairs->build[pairs->count] = row;
        pairs->count += !compare || row_word(join_table_row(table, row)) == word;
    }
    candidates->next[at] = stop;
    return stop == end;
}

/* A second bound may fail for millions of rows in turn, so few tries are made between checks. */
static ALWAYS_INLINE void
pair_loop(JoinTable table, const uint64_t *words, Candidates *candidates, Pairs *pairs,
          bool compare)
{
    Candidates from = *candidates;
    Pairs to = *pairs;

    to.count = 0;
    for (uint32_t i = 0; i < to.capacity && from.first < from.count && to.count < to.capacity; i++)
        from.first +=
            pair_candidate(&table, words, &from, from.first, to.capacity - to.count, &to, compare);
    candidates->first = from.first;
    pairs->count = to.count;
}

void
join_table_pair(const JoinTable *table, const uint64_t *words, Candidates *candidates, Pairs *pairs)
{
    if (table->longest > 1 && !table->division.by_range) {
        pair_loop(*table, words, candidates, pairs, true);
    } else if (table->longest > 1) {
        pair_loop(*table, words, candidates, pairs, false);
    } else {
        pairs->count = candidates->count - candidates->first;
        memcpy(pairs->probe, candidates->probe, pairs->count * sizeof *pairs->probe);
        memcpy(pairs->build, candidates->next, pairs->count * sizeof *pairs->build);
        candidates->first = candidates->count;
    }
}

void
join_table_pair_some(const JoinTable *table, const uint64_t *words, const uint8_t *settled,
                     Candidates *candidates, Pairs *pairs)
{
    Candidates from = *candidates;
    Pairs to = *pairs;
    uint32_t quota = to.capacity / MAX(from.count, 1), nleft = 0;
    bool compare = !table->division.by_range && table->longest > 1;

    to.count = 0;
    for (uint32_t at = 0; at < from.count; at++) {
        if (settled[from.probe[at]] || pair_candidate(table, words, &from, at, quota, &to, compare))
            continue;
        from.probe[nleft] = from.probe[at];
        from.next[nleft] = from.next[at];
        from.end[nleft++] = from.end[at];
    }
    candidates->count = nleft;
    pairs->count = to.count;
}

/* Joining equal runs of matched rows on the way keeps many-to-many keys nearly linear. */
static uint32_t
skip_matched(_Atomic uint8_t *matched, uint32_t row, uint32_t end)
{
    uint8_t run;

    while (row < end && (run = atomic_load_explicit(&matched[row], memory_order_relaxed)) != 0) {
        uint32_t next = row + ((uint32_t)1 << (run - 1));

        if (next < end && atomic_load_explicit(&matched[next], memory_order_relaxed) >= run)
            atomic_store_explicit(&matched[row], run + 1, memory_order_relaxed);
        row = next;
    }
    return row;
}

void
join_table_pair_unmatched(const JoinTable *table, const uint64_t *words, Candidates *candidates,
                          Pairs *pairs)
{
    bool compare = !table->division.by_range;
    Candidates from = *candidates;
    Pairs to = *pairs;

    to.count = 0;
    for (uint32_t i = 0; i < to.capacity && from.first < from.count && to.count < to.capacity;
         i++) {
        uint32_t at = from.first, end = from.end[at];

        from.next[at] = MIN(skip_matched(table->matched, from.next[at], end), end);
        from.first += pair_candidate(table, words, &from, at, MIN(FEW_ROWS, to.capacity - to.count),
                                     &to, compare);
    }
    candidates->first = from.first;
    pairs->count = to.count;
}

void
join_table_mark(const JoinTable *table, const uint64_t *words, Candidates *candidates)
{
    bool compare = !table->division.by_range;

    for (uint32_t at = 0; at < candidates->count; at++) {
        uint64_t word = words[candidates->probe[at]];

        prefetch_rows(table, candidates, at);
        for (uint32_t row = candidates->next[at]; row < candidates->end[at]; row++) {
            if (compare && row_word(join_table_row(table, row)) != word)
                continue;

            /* Whoever marked this row goes on to the rest, so many-to-many keys stay linear. */
            if (atomic_load_explicit(&table->matched[row], memory_order_relaxed))
                break;
            atomic_store_explicit(&table->matched[row], 1, memory_order_relaxed);
        }
    }
    candidates->first = candidates->count;
}
