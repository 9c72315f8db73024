/*
 * What lets a sort with a LIMIT reject most rows before it stores them.
 *
 * Once a worker has seen `bound` rows, the last of them in sort order is its cutoff, and a later
 * row matters only if it comes strictly before that. If the first key is an integer, the workers
 * also share their tightest bound on it with each other and with the scan beneath.
 */
#pragma once

#include "exec/runtime_filter.h"
#include "exec/sort/key_code.h"

typedef struct Cutoff {
    /* Set by the owner, with the rest zeroed. */
    const KeyColumn *keys;
    uint32_t nkeys;
    uint64_t bound;
    LiveBounds *shared; /* or NULL */

    MemoryContext *memory; /* holds `values` */
    Value *values;         /* of the cutoff's keys; NULL until there is one */
    uint32_t *undecided;
    bool *passes; /* by row; all false between batches */
    uint32_t npassing;
} Cutoff;

/* Whether a range of integers, which NULL is outside, can stand for a cutoff on this first key. */
bool cutoff_can_share(const KeyColumn *key);

Status cutoff_open(Cutoff *cutoff, uint32_t max_rows, MemoryContext *memory);
Status cutoff_set(Cutoff *cutoff, const uint8_t *row);

/* List the rows that may matter, in ascending order, and return their number. */
uint32_t cutoff_select(Cutoff *cutoff, const Vector *keys, uint32_t nrows, uint32_t *selection);
