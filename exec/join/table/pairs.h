/*
 * Reading a JoinTable. A lookup (lookup.c) gives each probe row of a batch a range of the table's
 * rows, and pairing (pairs.c) turns those ranges into lists of pairs, a vector at a time.
 */
#pragma once

#include "exec/join/table/table.h"

/* Trying this many rows costs less than finding out which of them need it. */
#define FEW_ROWS 16

/* Enough rows to cover a miss to main memory at a few nanoseconds each. */
#define PREFETCH_DISTANCE 32

/* Which rows of a range meet the second bound of a range index: see exec/join/range_index.h. */
typedef struct JoinSecondBound {
    const uint32_t *places;       /* by build row, its place in that bound's order; or NULL */
    const uint32_t *skips;        /* by build row, the next with a higher place */
    const uint32_t *least_places; /* by probe row, the first place that meets the bound */
} JoinSecondBound;

/* Candidate i is the probe row probe[i], which has yet to try the rows from next[i] to end[i]. */
typedef struct JoinCandidates {
    uint32_t *probe, *next, *end;
    uint32_t first, count; /* those before `first` are finished */
    const uint64_t *words; /* by probe row; a hash slot's range may hold other words too */
    JoinSecondBound bound;

    /* Scratch memory for a lookup in a hash table. */
    uint64_t *hashes;
    uint32_t *unsettled; /* the candidates that have yet to find their row */
} JoinCandidates;

/* Pairs of rows with equal words. */
typedef struct JoinPairs {
    uint32_t *probe, *build;
    uint8_t **rows; /* the build rows, after join_pairs_point_at_rows() */
    uint32_t count, capacity;
} JoinPairs;

Status join_candidates_init(JoinCandidates *candidates, const JoinTable *table, uint32_t capacity,
                            MemoryContext *memory);
Status join_pairs_init(JoinPairs *pairs, uint32_t capacity, MemoryContext *memory);

void join_table_find(const JoinTable *table, const JoinWords *keys, uint32_t nrows,
                     JoinCandidates *candidates);

/* The next pairs, in the order of the probe rows. There may be none though candidates are left. */
void join_pair_all(const JoinTable *table, JoinCandidates *candidates, JoinPairs *pairs);

/* A few pairs for each candidate, after dropping those whose probe row has `matched`. */
void join_pair_unmatched_probe_rows(const JoinTable *table, JoinCandidates *candidates,
                                    const uint8_t *matched, JoinPairs *pairs);

/* The next pairs, leaving out long runs of build rows that have matched already. */
void join_pair_unmatched_build_rows(const JoinTable *table, JoinCandidates *candidates,
                                    JoinPairs *pairs);

/* Set `matched` for every build row that has a candidate's word, and finish all candidates. */
void join_mark_candidates(const JoinTable *table, JoinCandidates *candidates);

void join_pairs_point_at_rows(JoinPairs *pairs, const JoinTable *table);
void join_pairs_mark_build_rows(const JoinPairs *pairs, const JoinTable *table);
