/*
 * The table that a join builds: all rows in one array, those of equal words side by side, and an
 * index that gives the stretch of rows to look at for a word. There are two kinds of index.
 *
 * Dense words get a bitmap with the rank of every 64th bit, so that a word's rank is found with a
 * population count. It is exact, so the rows do without their words; and if no word occurs twice,
 * the rank is the row.
 *
 * Other words get an unchained hash table (Birler, Schmidt, Fent and Neumann, "Simple, Efficient,
 * and Robust Hash Tables for Join Processing", DaMoN 2024): each slot holds the end of its rows and
 * a small Bloom filter of their words.
 *
 * Either is built a partition at a time, in parallel, with no atomic operation.
 */
#pragma once

#include "exec/join/partition.h"

/* Rows are numbered in 32 bits; a join with more spills. */
#define JOIN_TABLE_MAX_ROWS ((uint64_t)1 << 31)

/* Trying this many rows costs less than finding out which of them need it. */
#define FEW_ROWS 16

typedef struct JoinTable {
    Division division;
    uint8_t *rows; /* row i is at rows + i * stride, where its word would be if it has none */
    size_t stride;
    uint32_t nrows;
    uint32_t nindexed; /* the rest cannot match */
    uint32_t longest;  /* no word has more rows than this */

    uint64_t *bitmap;
    uint32_t *ranks;
    uint32_t *ends; /* by rank, from -1; NULL if no word occurs twice */

    uint64_t *slots; /* from -1: the end in the low half, the filter in the high half */
    uint64_t nslots;

    uint32_t *places, *skips; /* by row, for a second bound (range_index.h); else NULL */

    /*
     * By row, for the joins that ask: 0, or n if the 2^(n - 1) rows from this one on have all
     * matched. Any thread stores to it, relaxed, since whatever was stored once stays true.
     */
    _Atomic uint8_t *matched;
} JoinTable;

/* The probe rows of a batch that may match, each with the build rows it has yet to be tried on. */
typedef struct Candidates {
    uint32_t *probe, *next, *end;
    uint32_t first, count; /* those before `first` are finished */
    uint64_t *hashes;      /* scratch */
} Candidates;

/* Pairs of rows with equal words. */
typedef struct Pairs {
    uint32_t *probe, *build;
    uint32_t count, capacity;
} Pairs;

/* What a table takes, beside the partitions it is made from and their strings. */
size_t join_table_bytes(const Division *division, const RowLayout *layout, uint64_t nrows);

Status join_table_build(JoinTable *table, const Partitioner *partitioners, uint32_t npartitioners,
                        const RowLayout *layout, const Query *query, uint32_t nworkers,
                        MemoryContext *memory, Error *err);

void join_table_find(const JoinTable *table, const uint64_t *words, const uint8_t *can_match,
                     uint32_t nrows, Candidates *candidates);

/* Bring one partition's stretch of a hash table into the cache. */
void join_table_warm(const JoinTable *table, uint32_t partition);

/* The next pairs, in the order of the probe rows. There may be none though candidates are left. */
void join_table_pair(const JoinTable *table, const uint64_t *words, Candidates *candidates,
                     Pairs *pairs);

/* A few pairs for each candidate, after dropping those whose probe row is `settled`. */
void join_table_pair_some(const JoinTable *table, const uint64_t *words, const uint8_t *settled,
                          Candidates *candidates, Pairs *pairs);

/* The next pairs, leaving out long runs of build rows that have matched already. */
void join_table_pair_unmatched(const JoinTable *table, const uint64_t *words,
                               Candidates *candidates, Pairs *pairs);

/* With exact words: set `matched` for every row that a candidate matches, and finish them all. */
void join_table_mark(const JoinTable *table, const uint64_t *words, Candidates *candidates);

static inline uint8_t *
join_table_row(const JoinTable *table, uint32_t row)
{
    return table->rows + row * table->stride;
}

/* The bits that a word sets in its slot. The slot itself comes from the hash's highest bits. */
static ALWAYS_INLINE uint64_t
slot_filter(uint64_t hash)
{
    return (uint64_t)1 << (32 + (hash >> 16 & 31)) | (uint64_t)1 << (32 + (hash >> 21 & 31));
}

static ALWAYS_INLINE uint32_t
join_table_rank(const JoinTable *table, uint64_t distance)
{
    uint64_t below = table->bitmap[distance / 64] & (((uint64_t)1 << distance % 64) - 1);

    return table->ranks[distance / 64] + (uint32_t)__builtin_popcountll(below);
}
