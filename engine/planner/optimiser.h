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

#include "engine/binder/expression.h"
#include "engine/planner/planner.h"

typedef struct Optimiser {
    MemoryContext *memory;
    const PlannerSettings *settings;
    bool has_subqueries;
    bool repeats; /* the tree at hand runs once for each list of outer values */
    uint32_t last_mark;
    Node **aggregates; /* that a later one might equal */
    uint32_t naggregates;
} Optimiser;

/* The first of `count` numbers that no node is marked with yet. */
static inline uint32_t
optimiser_new_marks(Optimiser *optimiser, uint32_t count)
{
    optimiser->last_mark += count;
    return optimiser->last_mark - count + 1;
}

/* Both passes. `repeats` says that the tree will be run many times. */
Status optimise(Optimiser *optimiser, Node **root, bool repeats);

Status unnest(Optimiser *optimiser, Node *root, bool repeats);

/* Replace *slot with a tree for those of its rows that meet the conditions, which it may reuse. */
Status push_down(Optimiser *optimiser, Node **slot, Exprs conditions);

/* Filter a tree that is optimised already. */
Status add_filter(Optimiser *optimiser, Node **node, Exprs conditions);

Status share_arguments(Optimiser *optimiser, Node *aggregate);
Status share_aggregate(Optimiser *optimiser, Node *node);
Status store_if_invariant(Optimiser *optimiser, Node *node);
