/* One call of a window function or of an aggregate with OVER, as it runs. */
#pragma once

#include "exec/window/frame.h"

#define MAX_WINDOW_ARGS 3
#define UNBOUNDED_ROWS UINT64_MAX

/* What threads share. Arguments are evaluated before the sort, so they are cells of the rows. */
typedef struct Call {
    const WindowCall *plan;
    const Query *query;
    const Cell *args[MAX_WINDOW_ARGS];
    Domain domains[MAX_WINDOW_ARGS];
    const Cell *filter; /* or NULL */
    FrameRule frame;
} Call;

/* How far from a row its result may look, within its partition. */
typedef struct Reach {
    uint64_t nbehind, nahead;
    bool marks_peers; /* it tells peers from other rows */
    bool takes_peers; /* `nahead` counts from the row's last peer */
} Reach;

/* One thread's progress through a partition. */
typedef struct CallState {
    const Call *call;
    FrameWalker walker;
    uint64_t rank; /* of the last row */
    struct FrameAggregate *aggregate;
} CallState;

/* Once the frame is known. */
Reach call_reach(const Call *call);
Domain call_domain(const Call *call, uint64_t max_rows);

Status call_open(CallState *state, const Call *call, MemoryContext *memory);

/*
 * The results for `rows`, which start the partition or follow those of the last time. Their bytes
 * lie in the queue's rows or in `strings`.
 */
Status call_evaluate(CallState *state, const Partition *partition, Span rows, Value *results,
                     MemoryContext *strings, Error *err);
