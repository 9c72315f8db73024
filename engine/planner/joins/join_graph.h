/*
 * The join graph (or query graph): a cluster of adjacent joins, taken apart so that it can be put
 * together in a better order. Its leaves are the inputs of those joins, which need not be tables.
 *
 *     FROM a JOIN b ON a.k = b.k JOIN c ON b.k = c.k AND b.x < c.x LEFT JOIN d ON d.j = c.j
 *     WHERE a.y = 1
 *
 * has four leaves. The condition a.y = 1 is pushed into its leaf, and b.x < c.x is an edge. The two
 * equalities on k form an equivalence class, which links every two of its leaves, so a may join c
 * although the text does not say so.
 *
 * The right side of a left, semi, anti or mark join, here d, is a dependent leaf. It keeps its own
 * kind of join and its own conditions, and can be joined to any set of leaves that has those which
 * they name, here c. That is all the reordering that such joins allow. A full join allows none, and
 * is a single leaf.
 */
#pragma once

#include "engine/logical/expression.h"

/* Bit i stands for leaf i. */
typedef uint64_t LeafSet;

typedef struct JoinLeaf {
    LogicalNode *node;
    Exprs conditions;   /* those that name it alone, and are to be pushed into it */
    LogicalNode *join;  /* the join whose right side a dependent leaf is; NULL for any other */
    LeafSet requires;   /* the other leaves that the conditions of `join` name */
    LeafSet neighbours; /* the leaves that some condition links it to */
    bool has_key;       /* `join` can be a hash join */
    double log_factor;  /* the logarithm of the factor by which it multiplies a set's rows */
} JoinLeaf;

/* A condition that spans leaves, or a correction to the estimate of any set that has them all. */
typedef struct JoinEdge {
    const Expr *condition; /* NULL for a correction, and once a join has taken the condition */
    LeafSet leaves;
    LeafSet sides[2];     /* the leaves of each operand, if it can be a hash key; otherwise empty */
    uint32_t nrestricted; /* how many leaves were given their part of this OR */
    double log_factor;    /* the logarithm of its selectivity */
} JoinEdge;

typedef struct ClassMember {
    LogicalColumn *column;
    LeafSet leaf;
    double log_distinct, log_known_share, log_skew; /* see estimate.h */
} ClassMember;

/* Columns that must all be equal: one from each of its leaves, none of which is dependent. */
typedef struct EquivalenceClass {
    ClassMember *members;
    uint32_t nmembers;
    LeafSet leaves;
} EquivalenceClass;

typedef struct JoinGraph {
    MemoryContext *memory;
    Marks *marks;
    uint32_t first_mark; /* the nodes of leaf i are marked with this plus i */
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

/* join_class.c: turn the edges that equate two columns into classes, and derive conditions. */
Status graph_form_classes(JoinGraph *graph);

/* join_estimate.c: fill in the factors once the leaves are optimised, and apply them. */
Status graph_estimate(JoinGraph *graph);
double graph_rows(const JoinGraph *graph, LeafSet set);

/* join_order.c */
Status graph_join_all(JoinGraph *graph, LogicalNode **root);

/* Swap the inputs, if need be, so that the second is the better one to build the hash table of. */
void join_choose_build_side(LogicalNode *join, bool is_in_text_order);
