/*
 * Window frames: which rows of its partition each row sees.
 *
 * Exclusions can cut a frame into three spans. From one row to the next, neither end of any span
 * moves back, so the edges are found, and aggregates are kept, in constant time a row on average.
 */
#pragma once

#include "exec/plan.h"
#include "exec/query.h"
#include "exec/window/row_queue.h"

#define MAX_FRAME_SPANS 3

typedef struct RowSpan {
    uint64_t start, end;
} RowSpan;

typedef struct FrameBound {
    FrameEdgeKind kind;
    Value distance; /* a number from 0 up, and an INTEGER unless the unit is RANGE */
} FrameBound;

typedef struct FrameRule {
    FrameUnit unit;
    FrameBound start, end;
    FrameExclusion exclusion;
    KeyColumn key; /* what a RANGE with a distance measures */
} FrameRule;

/* Leaves `key` to the caller. */
Status frame_rule_init(FrameRule *rule, const WindowCall *call, const Scope *scope,
                       MemoryContext *memory, Error *err);

static inline uint32_t
frame_span_count(const FrameRule *rule)
{
    return rule->exclusion == EXCLUDE_NO_OTHERS ? 1 : MAX_FRAME_SPANS;
}

static inline bool
frame_needs_peers(const FrameRule *rule)
{
    return rule->unit != FRAME_ROWS || rule->exclusion >= EXCLUDE_GROUP;
}

/* The start of a group of peers, and how many groups come before it. */
typedef struct PeerGroupPlace {
    uint64_t index, number;
} PeerGroupPlace;

typedef struct FrameWalker {
    RowSpan peers;
    uint64_t ngroups; /* up to and with `peers` */
    PeerGroupPlace start, end;
    RowSpan spans[MAX_FRAME_SPANS]; /* the frame, in order; any may be empty */
} FrameWalker;

void frame_restart(FrameWalker *walker, const WindowPartition *partition);

/* Move to the frame of this row, and return it whole. Every group of peers is visited, in order. */
RowSpan frame_advance(FrameWalker *walker, const FrameRule *rule, const WindowPartition *partition,
                      uint64_t index);
