/*
 * A plan in the shape that PostgreSQL would show it. Projections vanish, a filter becomes a line of
 * the node beneath it, a hash join's build side gets a Hash node, and subqueries hang below the
 * node that evaluates them. A subplan or stored CTE that is used twice is shown once; the
 * CTE below the reader that ran it.
 */
#pragma once

#include "engine/explain/explain.h"

typedef enum OutlineKind {
    OUTLINE_PLAN,
    OUTLINE_HASH,      /* `plan` is the join */
    OUTLINE_OPERATION, /* Explain.operation; `plan` is its input, or NULL */
} OutlineKind;

typedef struct OutlineNode {
    OutlineKind kind;
    const Plan *plan;
    const Plan *top;           /* the outermost plan folded into it, whose rows are shown */
    const FilterPlan *filter;  /* folded into it, or NULL */
    const ProjectPlan *output; /* the outermost projection folded into it, or NULL */
    const char *relationship;  /* to its parent: Outer, Inner, Member, InitPlan or SubPlan */
    uint32_t subplan_number;   /* from 1, if it is the root of a subquery */
    uint64_t self_ns;          /* over all its loops, as is the next; both 0 without a profile */
    uint64_t total_ns;         /* its own time and that of all its children, so times nest */
    uint32_t nchildren;
    struct OutlineNode **children;
} OutlineNode;

typedef struct Outline {
    OutlineNode *root;
    uint32_t *subplan_numbers; /* by Plan.id */
} Outline;

Status outline_build(const Explain *explain, MemoryContext *memory, Outline *outline);
