/*
 * Which row the bare columns come from, in the one case where a single min or max does not settle
 * it.
 *
 * Without GROUP BY, and if some min or max has no FILTER, SQLite lets the last one whose filter
 * passes decide of each row: the row is taken if it holds that call's best value so far. So in
 *
 *     SELECT max(a), max(a) FILTER (WHERE a < 5), b
 *
 * the rows (1, 'x'), (9, 'y'), (2, 'z') give 'z', and with the last two swapped they give 'y'.
 * Partial results cannot be merged under this rule, so one worker replays it in the input's order.
 * It makes a column that counts the rows taken, and a hidden max() of that column picks the row.
 */
#pragma once

#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/functions/states.h"

typedef struct RowContest {
    const AggregatePlan *plan;
    const uint32_t *firsts; /* of each call, as aggregate_inputs_prepare() sets them */
    MemoryContext *memory;
    ExtremeState *bests; /* of each call */
    uint64_t nrows;
    int64_t ntaken;
    int64_t *counts;    /* with room for a batch */
    AggregateCall call; /* the hidden max(), and its state */
    CallStates states;
} RowContest;

bool row_contest_is_needed(const AggregatePlan *plan);

/* Read the next `nrows` of the input, and set `counts` to the rows taken up to each. */
Status row_contest_run(RowContest *contest, const Vector *columns, uint32_t nrows, Vector *counts,
                       Error *err);
