/* One node of an outline in words: its heading (heading.c), and the facts below it (facts.c). */
#pragma once

#include "engine/explain/expr_text.h"
#include "engine/explain/outline.h"

typedef struct Rendering {
    const Explain *explain;
    const NodeStats *stats; /* by Plan.id; NULL without ANALYZE */
    Writer writer;
    TextBuffer scratch;
    ExprPrinter printer; /* into `scratch` */
} Rendering;

void heading_write(Rendering *rendering, const OutlineNode *node, bool is_root);
void facts_write(Rendering *rendering, const OutlineNode *node);
