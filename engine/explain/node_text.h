/* One node of an outline in words: its heading (heading.c), and the facts below it (facts.c). */
#pragma once

#include "engine/explain/expr_text.h"
#include "engine/explain/outline.h"

typedef struct Rendering {
    const Explain *explain;
    const NodeStats *stats; /* by Plan.id; NULL without ANALYZE */
    Writer writer;
    ByteBuffer scratch;
    ExprPrinter printer; /* into `scratch` */

    /*
     * In JSON, the threads of the Gather above, else 1. Tools such as pev2 take each thread for a
     * loop, and would misplace the time if we did not.
     */
    uint32_t loops_per_start;
} Rendering;

/* The most threads that worked at once for this node or below it. */
uint32_t facts_participants(const Rendering *rendering, const Plan *plan);

/* Add what the node is, such as "Seq Scan on t", to `scratch`. */
void heading_add_name(Rendering *rendering, const OutlineNode *node);

void heading_write(Rendering *rendering, const OutlineNode *node, bool is_root);
void facts_write(Rendering *rendering, const OutlineNode *node);
