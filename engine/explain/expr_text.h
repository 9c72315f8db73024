/* Expressions as SQL, for people to read. A very long one is cut short. */
#pragma once

#include "engine/explain/writer.h"

typedef struct ExprPrinter {
    ByteBuffer *out;
    const uint32_t *subplan_numbers; /* by the Plan.id of a subquery's root */
    const struct LetScope *lets;
} ExprPrinter;

void expr_text_add(ExprPrinter *printer, const Expr *expr);
void expr_text_add_sort_key(ExprPrinter *printer, const SortKey *key);
void expr_text_add_call(ExprPrinter *printer, const char *name, const AggregateCall *call);

/* Whether no more should be added. */
bool expr_text_is_full(const ExprPrinter *printer);
