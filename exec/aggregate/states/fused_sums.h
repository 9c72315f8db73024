/*
 * Counts and sums that are updated in one pass over a batch, rather than in a pass each. A group's
 * row is then fetched once, and integer and floating-point work overlap. The pass has a loop for
 * each mix of up to one count and MAX_FUSED sums of either type, and runs early when it is full.
 */
#pragma once

#include "exec/aggregate/states/typed.h"

#define MAX_FUSED 2

/* Zeroed memory is an empty pass. */
typedef struct FusedPass {
    uint32_t ncounts, nintegers, nreals;
    size_t count_offset, integer_offsets[MAX_FUSED], real_offsets[MAX_FUSED];
    const int64_t *integers[MAX_FUSED];
    const double *reals[MAX_FUSED];
} FusedPass;

/* Count every row in the word at `offset`. */
void fused_add_count(FusedPass *pass, const GroupTargets *targets, uint32_t offset);

/* A COUNTER_SUM or COUNTER_REAL_SUM. Its flat values have no NULL, and last until the pass runs. */
void fused_add_sum(FusedPass *pass, const GroupTargets *targets, const Counter *counter,
                   const Vector *values);

/* Do what was added, and empty the pass. */
void fused_run(FusedPass *pass, const GroupTargets *targets);
