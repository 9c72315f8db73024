/*
 * The optimiser rewrites a logical tree in three passes.
 *
 *   unnest.c     turns subqueries into joins, and inlines a CTE that has one reader
 *   key_order.c  sorts groups by their keys where their order shows, as SQLite does
 *   pushdown.c   carries conditions towards the leaves, and estimates rows on the way back up
 *
 * Pushdown hands each cluster of joins that it meets to planner/joins/, which chooses their order,
 * and each aggregate to eager_aggregation.c, which may begin it beneath those joins, and to
 * share.c, which looks for work that the statement asks for twice. A subquery that did not become a
 * join is then optimised by itself. Before all this, cte_filters.c gives each CTE its readers'
 * conditions.
 */
#pragma once

#include "engine/logical/expression.h"
#include "engine/logical/request.h"

typedef struct Optimiser {
    MemoryContext *memory;
    const PlannerSettings *settings;
    bool has_subqueries;
    bool has_joins;         /* or may get some: the statement names several tables */
    bool tells_zeros_apart; /* as in Binder */
    bool repeats;           /* the tree at hand runs once for each list of outer values */
    double largest_rows; /* of the statement's tables, which says how much an estimate is worth */
    Marks *marks;
    LogicalNode **aggregates; /* those met so far, which a later one might equal */
    uint32_t naggregates;
} Optimiser;

/*
 * Run the passes. `repeats` says that the tree will be run many times, and `shows_order` that its
 * reader can tell the order of its rows.
 */
Status optimise(Optimiser *optimiser, LogicalNode **root, bool repeats, bool shows_order);

/* Optimise each subquery in the tree's expressions by itself, and leave it a subplan. */
Status optimise_subqueries(Optimiser *optimiser, const LogicalNode *node);

Status unnest(Optimiser *optimiser, LogicalNode *root, bool repeats);
Status sort_groups(MemoryContext *memory, LogicalNode **slot, bool shows_order);

/* Whether the results of an aggregate or a window depend on the order in which its rows come. */
bool shows_order_of_rows(const LogicalNode *node);

/* Optimise *slot, and keep only its rows that meet `conditions`. The list may be reused. */
Status push_down(Optimiser *optimiser, LogicalNode **slot, Exprs conditions);

/* Once for a statement, before optimise(). */
Status filter_shared_ctes(Optimiser *optimiser, LogicalNode *root);

/* These take an aggregate whose input has just been optimised. */
Status aggregate_eagerly(Optimiser *optimiser, LogicalNode *aggregate);
Status share_aggregate(Optimiser *optimiser, LogicalNode *node);
Status store_if_invariant(Optimiser *optimiser, LogicalNode *node);
