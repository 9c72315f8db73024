/* One loop over the rows, specialised for each mix of counts and sums: see fused_sums.h. */
#include "exec/aggregate/states/fused_sums.h"

#include "exec/aggregate/functions/states.h"

#define PREFETCH_ROWS 32

typedef struct FusedRows {
    size_t first, end;
} FusedRows;

static ALWAYS_INLINE void
fused_loop(FusedPass pass, const GroupTargets *targets, FusedRows rows, uint32_t ncounts,
           uint32_t nintegers, uint32_t nreals)
{
    const uint32_t *restrict groups = targets->groups;
    uint8_t *states = targets->states;

    for (size_t i = rows.first; i < rows.end; i++) {
        uint8_t *row = states + groups[i];

        if (ncounts > 0)
            *(int64_t *)(row + pass.count_offset) += 1;
        for (uint32_t s = 0; s < nintegers; s++)
            *(int64_t *)(row + pass.integer_offsets[s]) += pass.integers[s][i];
        for (uint32_t s = 0; s < nreals; s++)
            real_sum_add((RealSum *)(row + pass.real_offsets[s]), pass.reals[s][i]);
    }
}

static ALWAYS_INLINE void
fused_by_reals(const FusedPass *pass, const GroupTargets *targets, FusedRows rows, uint32_t ncounts,
               uint32_t nintegers)
{
    if (pass->nreals == 2)
        fused_loop(*pass, targets, rows, ncounts, nintegers, 2);
    else if (pass->nreals == 1)
        fused_loop(*pass, targets, rows, ncounts, nintegers, 1);
    else if (ncounts + nintegers > 0)
        fused_loop(*pass, targets, rows, ncounts, nintegers, 0);
}

static ALWAYS_INLINE void
fused_by_integers(const FusedPass *pass, const GroupTargets *targets, FusedRows rows,
                  uint32_t ncounts)
{
    if (pass->nintegers == 2)
        fused_by_reals(pass, targets, rows, ncounts, 2);
    else if (pass->nintegers == 1)
        fused_by_reals(pass, targets, rows, ncounts, 1);
    else
        fused_by_reals(pass, targets, rows, ncounts, 0);
}

static NO_INLINE void
fused_run_rows(const FusedPass *pass, const GroupTargets *targets, FusedRows rows)
{
    if (pass->ncounts > 0)
        fused_by_integers(pass, targets, rows, 1);
    else
        fused_by_integers(pass, targets, rows, 0);
}

/* In a large table, the groups of a few rows are fetched while those before them are updated. */
void
fused_run(FusedPass *pass, const GroupTargets *targets)
{
    size_t count = targets->count, step = targets_are_many(targets) ? PREFETCH_ROWS : count;
    size_t last_word = targets->row_bytes - 2 * sizeof(uint64_t); /* states follow a key word */

    if (pass->ncounts + pass->nintegers + pass->nreals == 0)
        return;
    for (size_t first = 0; first < count; first += step) {
        size_t end = MIN(first + step, count), prefetch_end = MIN(end + step, count);

        for (size_t i = end; i < prefetch_end; i++) {
            __builtin_prefetch(targets->states + targets->groups[i], 1);
            __builtin_prefetch(targets->states + targets->groups[i] + last_word, 1);
        }
        fused_run_rows(pass, targets, (FusedRows){first, end});
    }
    *pass = (FusedPass){0};
}

void
fused_add_count(FusedPass *pass, const GroupTargets *targets, uint32_t offset)
{
    if (pass->ncounts > 0)
        fused_run(pass, targets);
    pass->ncounts = 1;
    pass->count_offset = offset;
}

void
fused_add_sum(FusedPass *pass, const GroupTargets *targets, const Counter *counter,
              const Vector *values)
{
    if ((counter->kind == COUNTER_SUM ? pass->nintegers : pass->nreals) == MAX_FUSED)
        fused_run(pass, targets);
    if (counter->kind == COUNTER_SUM) {
        pass->integer_offsets[pass->nintegers] = counter->offset;
        pass->integers[pass->nintegers++] = values->integers;
    } else {
        pass->real_offsets[pass->nreals] = counter->offset;
        pass->reals[pass->nreals++] = values->reals;
    }
}
