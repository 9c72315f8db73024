/*
 * A fast path for input that is clustered by its keys, as the lines of an order are: of a run of
 * equal keys, only the first is looked up. Finding the runs costs a pass over the keys, so after a
 * batch in which it saved little, it is left out for a while.
 */
#pragma once

#include "exec/aggregate/table/group_format.h"

typedef struct KeyRuns {
    uint32_t *by_row; /* the run of each row, and later its group; NULL if the path is not taken */
    uint32_t nwords;  /* of a key */
    uint32_t nbatches_to_skip;
} KeyRuns;

Status key_runs_init(KeyRuns *runs, const GroupFormat *format, uint32_t capacity,
                     const FastPaths *fast_paths, MemoryContext *memory);

/* Returns whether it has cut `keys` down to one for each run. */
bool key_runs_collapse(KeyRuns *runs, Rows *keys);

/* Given the group of each run, return that of each of the `nrows` rows. */
const uint32_t *key_runs_expand(KeyRuns *runs, const uint32_t *groups, uint32_t nrows);
