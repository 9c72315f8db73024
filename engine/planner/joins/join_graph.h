/*
 * A cluster of joins, taken apart into its leaves and its conditions.
 *
 * The right side of a left, semi, anti or mark join is a dependent leaf. It keeps its own kind and
 * conditions, and can be joined to any set of leaves that has those which they name; that is all
 * the reordering that such joins allow. A full join is a leaf, opaque to the cluster.
 *
 * Columns that must equal each other form a class, which links every two of its leaves, whichever
 * equalities the text happened to spell.
 */
#pragma once

#include "engine/logical/expression.h"

/* Bit i stands for leaf i. */
typedef uint64_t LeafSet;

typedef struct JoinLeaf {
    LogicalNode *node;
    Exprs conditions;  /* on it alone, which are pushed into it */
    LogicalNode *join; /* of a dependent leaf; NULL for a free one */
    LeafSet requires;
    LeafSet neighbours;
    bool has_key;      /* its `join` can hash */
    double log_factor; /* by which it multiplies the rows of a set that it joins */
} JoinLeaf;

/* A condition that spans leaves, or a correction to the estimate of a set that has all of them. */
typedef struct JoinEdge {
    const Expr *condition; /* NULL for a correction, and once the condition has its place */
    LeafSet leaves;
    LeafSet sides[2];     /* of an equality that can be a key; otherwise empty */
    uint32_t nrestricted; /* the leaves that were given their part of this OR */
    double log_factor;
} JoinEdge;

typedef struct ClassMember {
    LogicalColumn *column;
    LeafSet leaf;
    double log_distinct;
} ClassMember;

/* It has one member in each of its leaves, which are all free. */
typedef struct EquivalenceClass {
    ClassMember *members;
    uint32_t nmembers;
    LeafSet leaves;
} EquivalenceClass;

typedef struct JoinGraph {
    MemoryContext *memory;
    Marks *marks;
    uint32_t first_mark; /* that of leaf 0 */
    JoinLeaf *leaves;
    JoinEdge *edges;
    EquivalenceClass *classes;
    uint32_t nleaves, nedges, nclasses;
    LeafSet dependent;
} JoinGraph;

static inline LeafSet
leaf_bit(uint32_t leaf)
{
    return (LeafSet)1 << leaf;
}

static inline LeafSet
all_leaves(const JoinGraph *graph)
{
    return graph->nleaves == MAX_JOINED ? ~(LeafSet)0 : leaf_bit(graph->nleaves) - 1;
}

static inline uint32_t
first_leaf(LeafSet set)
{
    return (uint32_t)__builtin_ctzll(set);
}

static inline bool
leaves_within(LeafSet part, LeafSet whole)
{
    return (part & ~whole) == 0;
}

static inline bool
is_single_leaf(LeafSet set)
{
    return set != 0 && (set & (set - 1)) == 0;
}

/* join_graph.c */

/* Take apart the joins and filters at the top of `root`, whose rows must also meet `conditions`. */
Status graph_build(JoinGraph *graph, LogicalNode *root, Exprs conditions);

/* Once the caller has optimised each leaf, join them all in the best order that can be found. */
Status graph_plan(JoinGraph *graph, LogicalNode **root);

/* join_class.c: turn the edges that equate two columns into classes, and draw what follows. */
Status graph_form_classes(JoinGraph *graph);

/* join_estimate.c: fill in the factors once the leaves are optimised, and apply them. */
Status graph_estimate(JoinGraph *graph);
double graph_rows(const JoinGraph *graph, LeafSet set);

/* join_order.c */
Status graph_join_all(JoinGraph *graph, LogicalNode **root);
void join_choose_build_side(LogicalNode *join, bool is_in_text_order);
