/*
 * Accumulators: the aggregate states in a group's row, and the kernels that update them.
 *
 * Any call can keep its function's own state and be stepped a row at a time. Where the domain of
 * the argument allows, it is instead split into plain counters, which calls share: sum(x), avg(x)
 * and count(*) over small integers without NULLs are one sum and one count. Every accumulator
 * starts as zeroes.
 *
 * A group is named by the offset of its row from `rows`. The row at offset 0 is no group, so
 * that 0 can mean none. A NULL is replaced by a value that changes nothing, so that no kernel has
 * to test for it.
 */
#pragma once

#include "exec/aggregate/functions/aggregate_function.h"
#include "exec/fast_path.h"

#define NO_COLUMN UINT32_MAX
#define NO_STATE UINT32_MAX

typedef enum AccumulatorKind {
    ACCUMULATE_COUNT,    /* of rows, or of those whose argument is not NULL */
    ACCUMULATE_SUM,      /* of integers that cannot overflow */
    ACCUMULATE_WIDE_SUM, /* of those that might */
    ACCUMULATE_REAL_SUM, /* of REALs, and of integers small enough to stay exact in it */
    ACCUMULATE_REALS,    /* not 0 once a value has been a REAL */
    ACCUMULATE_LEAST,    /* of integers alone or REALs alone */
    ACCUMULATE_GREATEST,
    ACCUMULATE_CALL, /* the function's own state */
} AccumulatorKind;

typedef struct Accumulator {
    AccumulatorKind kind;
    Layout layout;   /* that a kernel wants its argument in */
    uint32_t offset; /* in the states of a row */
    uint32_t feed;   /* which input it takes: the operator's is 0, and each DISTINCT has another */
    uint32_t column; /* of its first argument in that input, or NO_COLUMN */
    uint32_t filter; /* a column that is NULL in the rows that it must not see, or NO_COLUMN */
    const AggregateCall *call;
    const ListSpill *spill;
    const FastPaths *fast_paths;
    bool steps_vectors; /* its function's step_numbers() may be used */
    bool skips_rows;    /* a min or max that is stepped only for rows that may change it */
} Accumulator;

/* Where a call's result is read from. */
typedef struct CallStates {
    Accumulator value;
    uint32_t count_offset; /* of the values it has seen; NO_STATE if it is sure to have some */
    uint32_t reals_offset; /* of ACCUMULATE_REALS; NO_STATE unless the types are mixed */
} CallStates;

/* Zeroed memory is an empty set. */
typedef struct AccumulatorSet {
    Accumulator *items;
    uint32_t count;
    uint32_t state_bytes;
    uint32_t nreal_sums;
    const FastPaths *fast_paths;
    uint32_t max_call_values; /* the most that a step takes; 0 without an ACCUMULATE_CALL */
} AccumulatorSet;

/* What is known of a call's input. */
typedef struct CallInput {
    uint32_t feed, column;
    Domain domain; /* of the first argument */
    uint64_t max_rows;
    const ListSpill *spill;
    bool may_be_empty; /* a group can have no rows */
    const FastPaths *fast_paths;
    bool picks_rows; /* a min or max whose state must say where its value came from */
    uint32_t filter; /* if it picks rows: see Accumulator */
} CallInput;

/* The arguments of a call, and the ORDER BY keys that its steps take. */
uint32_t call_value_count(const AggregateCall *call);

Status accumulators_add_call(AccumulatorSet *set, const AggregateCall *call, const CallInput *input,
                             MemoryContext *memory, CallStates *states);

/* One thread's room for updating. */
typedef struct AccumulatorScratch {
    VectorBuffer buffer;
    uint32_t *order;
    Value *values;
} AccumulatorScratch;

Status accumulator_scratch_init(AccumulatorScratch *scratch, const AccumulatorSet *set,
                                uint32_t capacity, MemoryContext *memory);

/* The groups that a number of input rows belong to. */
typedef struct Targets {
    uint8_t *states; /* of the row at offset 0 */
    const uint32_t *groups;
    uint32_t count;
    uint32_t ngroups, row_bytes; /* of the table */
    bool one_group;              /* then only groups[0] is read */
    MemoryContext *heap;
} Targets;

/* Whether the groups are too many for the second-level cache. */
static inline bool
targets_are_many(const Targets *targets)
{
    return (size_t)targets->ngroups * targets->row_bytes > 256 * KIB;
}

/* Update one ACCUMULATE_CALL. `values` is room for what a step takes. */
Status accumulator_step(const Accumulator *accumulator, const Vector *columns,
                        const uint64_t *positions, const Targets *targets, Value *values,
                        Error *err);

/* `positions` is read only if the set has an ACCUMULATE_CALL. */
Status accumulators_update(const AccumulatorSet *set, uint32_t feed, const Vector *columns,
                           const uint64_t *positions, const Targets *targets,
                           AccumulatorScratch *scratch, Error *err);

/* Merge in the states that start at `from` and every `stride` bytes after it. */
Status accumulators_merge(const AccumulatorSet *set, const uint8_t *from, size_t stride,
                          const Targets *targets, Error *err);

/* The results of one call for adjacent groups. Strings lie in the states or in `memory`. */
Status call_states_result(const CallStates *states, uint8_t *first, size_t stride, uint32_t count,
                          VectorBuffer *buffer, MemoryContext *memory, Vector *result, Error *err);

/*
 * ACCUMULATE_LEAST and _GREATEST both keep the greatest of an unsigned rank, which 0 is below: the
 * integer, or the real_rank(), XOR this mask.
 */
static inline uint64_t
rank_mask(AccumulatorKind kind)
{
    return kind == ACCUMULATE_GREATEST ? (uint64_t)INT64_MIN : INT64_MAX;
}
