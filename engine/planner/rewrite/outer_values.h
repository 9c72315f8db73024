/*
 * The combinations of outer values that a correlated subquery can be asked about, as a relation.
 * Joined to the subquery's rows, it lets one run answer for them all (Neumann and Kemper,
 * "Unnesting Arbitrary Queries", BTW 2015, who call it the domain D).
 */
#pragma once

#include "engine/logical/expression.h"

/* Whether a second run of the tree is sure to give the same rows, or more. */
bool outer_rows_can_be_copied(const LogicalNode *rows);

/*
 * Make a DISTINCT over a copy of `rows`, filtered by those `conditions` that can be repeated. The
 * subquery's outer columns become its first keys, and so columns like any other. For each key,
 * *outside gets the expression over `rows` that it must match by IS.
 */
Status outer_values_create(MemoryContext *memory, const Expr *subquery, LogicalNode *rows,
                           Exprs conditions, LogicalNode **values, Exprs *outside);
