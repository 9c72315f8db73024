/*
 * Making a join of one subquery. The conditions that name outer values must all lie in its own
 * WHERE, whence they are lifted into the join. One must be an equality, or else some must be
 * inequalities that repay a range index. Beneath GROUP BY, DISTINCT or LIMIT all must be
 * equalities. A scalar subquery may also use outer values in other ways: see outer_values.h.
 *
 * Where a subquery does not fit, it keeps its meaning and stays where it is.
 */
#pragma once

#include "engine/logical/expression.h"

typedef struct OuterQuery {
    MemoryContext *memory;
    LogicalNode *rows;  /* that the subquery is evaluated for */
    Exprs conditions;   /* that those of them which matter meet */
    LogicalNode *input; /* `rows`, beneath the joins made so far */
} OuterQuery;

/* Join to the rows that make EXISTS or IN true; for JOIN_ANTI, to those that keep NOT IN from it.
 */
Status join_matches(OuterQuery *query, const Expr *expr, JoinKind kind, bool *joined);

/* *replacement is set to the value of the subquery, if it was joined. */
Status join_scalar(OuterQuery *query, const Expr *expr, const Expr **replacement);

/* Likewise for a correlated IN, whose value may be NULL. */
Status join_membership(OuterQuery *query, const Expr *expr, const Expr **replacement);
