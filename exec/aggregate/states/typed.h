/*
 * Typed accumulators, a fast path for counts, sums and extremes.
 *
 * When the domain of a call's argument says that it is always an integer or always a REAL, the
 * function's state is split into counters of one or two machine words, which tight loops update a
 * vector at a time. Calls share them: sum(x), avg(x) and count(*) over small integers without NULLs
 * are one sum and one count. The codes of a sorted dictionary serve as integers for min and max.
 * typed_update.c updates counters, and typed.c does all else with them.
 */
#pragma once

#include "exec/aggregate/states/accumulators.h"

typedef enum CounterKind {
    COUNTER_COUNT,    /* of rows, or of those in which a column is not NULL */
    COUNTER_SUM,      /* of integers that cannot overflow */
    COUNTER_WIDE_SUM, /* of those that might */
    COUNTER_REAL_SUM, /* of REALs, and of integers small enough to stay exact in it */
    COUNTER_ANY_REAL, /* not 0 once a value has been a REAL */
    COUNTER_LEAST,    /* of integers alone, REALs alone, or the codes of strings */
    COUNTER_GREATEST,
} CounterKind;

struct Counter {
    CounterKind kind;
    Layout layout; /* that its loops want the column in */
    uint32_t stream;
    uint32_t column;          /* NO_COLUMN counts every row */
    uint32_t offset;          /* among the states of a row */
    const Vector *dictionary; /* if the column is taken as its codes in this */
};

static inline bool
counter_is_extreme(const Counter *counter)
{
    return counter->kind == COUNTER_LEAST || counter->kind == COUNTER_GREATEST;
}

/*
 * A counter starts as 0, which is neither the least nor the greatest number. So both extremes keep
 * the greatest of an unsigned rank: the integer, or the real_rank(), XOR this mask.
 */
static inline uint64_t
counter_rank_mask(const Counter *counter)
{
    return counter->kind == COUNTER_GREATEST ? (uint64_t)INT64_MIN : INT64_MAX;
}

/* If counters can serve the call, add them to the set and set `accumulator->typed`. */
Status typed_add_call(AccumulatorSet *set, Accumulator *accumulator, Domain argument,
                      MemoryContext *memory);

/* These do for the set's counters what their namesakes in accumulators.h do. */
Status typed_scratch_init(AccumulatorScratch *scratch, const AccumulatorSet *set, uint32_t capacity,
                          MemoryContext *memory);
void typed_update(const AccumulatorSet *set, const GroupInput *input, const GroupTargets *targets,
                  AccumulatorScratch *scratch);
void typed_merge(const AccumulatorSet *set, StateRows from, const GroupTargets *targets);
Status typed_result(const TypedCall *typed, const AggregateContext *context, StateRows states,
                    VectorBuffer *buffer, Vector *result);
