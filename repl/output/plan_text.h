/* EXPLAIN's text, read back into a tree of nodes and the lines that follow it. */
#pragma once

#include "repl/base/buffer.h"

typedef struct TextLines {
    char **items; /* without their indent, and safe for a terminal */
    size_t count, capacity;
} TextLines;

/* A figure that the plan does not give is -1. */
typedef struct PlanNode {
    char *title;
    size_t depth;
    double estimated_rows;
    double rows, loops;       /* `loops` is 0 if it never ran */
    double total_ms, self_ms; /* of all loops */
    TextLines facts;
} PlanNode;

/* It begins zeroed. */
typedef struct PlanText {
    PlanNode *nodes; /* each before its children */
    size_t nnodes;
    TextLines summary;
    TextLines timeline; /* its heading, a row for each thread, and then the pipelines */

    /* While it is read. */
    size_t capacity;
    size_t *indents; /* of the last node and its ancestors, by depth */
    size_t indents_capacity;
    Buffer subplan; /* "SubPlan 1: " after such a line, for the title of the next node */
} PlanText;

void plan_text_add_line(PlanText *plan, const char *line, size_t length);
void plan_text_free(PlanText *plan);
