/*
 * Aggregates over moving frames, through their scalar definitions. No frame is added up afresh
 * unless its result is as long as it is. Each call is kept in one of these ways:
 *
 *   inverse     count, sum, total and avg take out the rows that leave, as SQLite does
 *   contenders  min and max list the rows that no later one beats
 *   two stacks  others keep a state for each suffix of the frame's older part and one for its
 *               newer part, and merge two of them (Tangwongsan et al., DEBS 2017)
 *   ranks       percentiles count the frame's rows in a tree over their ranks (value_ranks.h)
 *   relist      group_concat starts again whenever a row leaves
 */
#pragma once

#include "exec/aggregate/functions/aggregate_function.h"
#include "exec/window/call.h"

typedef struct FrameAggregate FrameAggregate;

/* Whether it reads the whole partition before the first result, whatever the frame. */
bool frame_aggregate_needs_partition(const Call *call);

Status frame_aggregate_open(const Call *call, MemoryContext *memory, FrameAggregate **opened);

/* As call_evaluate(). */
Status frame_aggregate_evaluate(FrameAggregate *aggregate, const Partition *partition, Span rows,
                                Value *results, MemoryContext *strings, Error *err);
