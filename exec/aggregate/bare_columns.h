/*
 * SQLite's rule for which row of a group gives its bare columns, those that are neither keys nor
 * inside a call. It is the first row, unless there is a min or max: then the last of those calls
 * decides, and it is the row with that extreme. table/representative.h keeps that row.
 *
 * In one case no single call decides. Without GROUP BY, and if some min or max has no FILTER,
 * SQLite asks of each row the last call whose filter passes, and takes the row if it holds that
 * call's best value so far. So in
 *
 *     SELECT max(a), max(a) FILTER (WHERE a < 5), b
 *
 * the rows (1, 'x'), (9, 'y'), (2, 'z') give 'z', and with the last two swapped they give 'y'.
 * Partial results cannot be merged under this rule, so one worker replays it in the input's order.
 */
#pragma once

#include "exec/aggregate/aggregate_inputs.h"

#define NO_CALL UINT32_MAX

bool bare_columns_need_replay(const AggregatePlan *plan);

/* The min or max that decides; NO_CALL if none does, or if the choice of row changes nothing. */
uint32_t bare_columns_deciding_call(const AggregatePlan *plan, const Domain *keys);

typedef struct RowReplay RowReplay;

Status row_replay_create(const Operator *op, const CallColumns *columns, RowReplay **created);

/* Rank the rows of the next batch, so that the last row that SQLite would take has the lowest. */
Status row_replay_rank(RowReplay *replay, GroupInput *input, Error *err);
