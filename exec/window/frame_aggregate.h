/* An aggregate with OVER, as one thread evaluates it. frame_aggregate.c explains the methods. */
#pragma once

#include "exec/aggregate/functions/aggregate_function.h"
#include "exec/window/call.h"

typedef struct FrameAggregate FrameAggregate;

/* Whether it reads the whole partition before the first result, whatever the frame. */
bool frame_aggregate_needs_partition(const PreparedCall *call);

Status frame_aggregate_open(const PreparedCall *call, PagedStore *store, MemoryContext *memory,
                            FrameAggregate **opened);

/* As call_evaluate(). */
Status frame_aggregate_evaluate(FrameAggregate *aggregate, const WindowPartition *partition,
                                RowSpan rows, Value *results, Error *err);
