/*
 * The optimiser rewrites a logical tree in two passes.
 *
 *   unnest.c     turns subqueries into joins, and inlines a CTE that has one reader
 *   pushdown.c   carries conditions towards the leaves, and estimates rows on the way back; each
 *                cluster of joins that it meets is taken apart (join_graph.c) and put together in a
 *                better order (join_order.c)
 *
 * On the way back, share.c finds work that is spelt twice. A subquery that stays one is then
 * optimised by itself.
 */
#pragma once

#include "engine/logical/expression.h"
#include "engine/logical/request.h"

typedef struct Optimiser {
    MemoryContext *memory;
    const PlannerSettings *settings;
    bool has_subqueries;
    bool repeats; /* the tree at hand runs once for each list of outer values */
    Marks *marks;
    LogicalNode **aggregates; /* that a later one might equal */
    uint32_t naggregates;
} Optimiser;

/* Both passes. `repeats` says that the tree will be run many times. */
Status optimise(Optimiser *optimiser, LogicalNode **root, bool repeats);

Status unnest(Optimiser *optimiser, LogicalNode *root, bool repeats);

/* Replace *slot with a tree for those of its rows that meet the conditions, which it may reuse. */
Status push_down(Optimiser *optimiser, LogicalNode **slot, Exprs conditions);

Status share_arguments(Optimiser *optimiser, LogicalNode *aggregate);
Status share_aggregate(Optimiser *optimiser, LogicalNode *node);
Status store_if_invariant(Optimiser *optimiser, LogicalNode *node);
