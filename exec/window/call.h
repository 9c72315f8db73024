/* One call of a window function or of an aggregate with OVER, as it runs. */
#pragma once

#include "exec/window/frame.h"

#define MAX_WINDOW_ARGS 3
#define UNBOUNDED_ROWS UINT64_MAX

/* What threads share. Arguments are evaluated before the sort, so they are cells of the rows. */
typedef struct PreparedCall {
    const WindowCall *plan;
    Query *query;
    const Cell *args[MAX_WINDOW_ARGS];
    Domain domains[MAX_WINDOW_ARGS];
    const Cell *filter; /* or NULL */
    FrameRule frame;
} PreparedCall;

/* How far from a row its result may look, within its partition. */
typedef struct CallReach {
    uint64_t nbehind, nahead;
    bool needs_peers;     /* the queue must mark where groups of peers begin */
    bool ends_with_peers; /* it also looks ahead to the row's last peer */
} CallReach;

/* One thread's progress through a partition. */
typedef struct WindowCallState {
    const PreparedCall *call;
    FrameWalker walker;
    uint64_t rank; /* of the last row */
    Value first;   /* of the partition, for a first_value() that keeps it */
    ByteBuffer first_bytes;
    struct FrameAggregate *aggregate;
} WindowCallState;

/* call_reach() needs `call->frame`, and call_domain() does not. */
CallReach call_reach(const PreparedCall *call);
Domain call_domain(const PreparedCall *call, uint64_t max_rows);

Status call_open(WindowCallState *state, const PreparedCall *call, PagedStore *store,
                 MemoryContext *memory);

/*
 * The results for `rows`, which start the partition or follow those of the last time. Their bytes
 * lie in the queue's rows or in the partition's `strings`.
 */
Status call_evaluate(WindowCallState *state, const WindowPartition *partition, RowSpan rows,
                     Value *results, Error *err);
