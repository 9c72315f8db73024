/* The algebra of conditions: expressions of which only truth matters, so that NULL is as false. */
#pragma once

#include "engine/logical/expression.h"

/* Add the terms that must all hold for `condition` to, those common to an OR's branches included.
 */
Status conditions_add(MemoryContext *memory, Exprs *list, const Expr *condition);

/* A new list of the terms of all `conditions`. */
Status conditions_split(MemoryContext *memory, Exprs conditions, Exprs *terms);

/* Bit i is set if it names a column of a node that is marked with `first_mark` + i. */
uint64_t expr_sources(const Expr *expr, uint32_t first_mark);

/* Whether the condition fails whenever the columns of the nodes with this mark are all NULL. */
bool condition_rejects_nulls(const Expr *condition, uint32_t mark);

/*
 * What an OR demands of `source`, a set as in expr_sources(), alone; or NULL. For a in
 * (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4), it is a.x = 1 OR a.x = 3.
 */
Status condition_restrict(MemoryContext *memory, const Expr *condition, uint32_t first_mark,
                          uint64_t source, const Expr **restriction);

/*
 * The column that the condition compares with values which are the same for every row, or NULL.
 * Such a condition holds for any column that equals this one.
 */
LogicalColumn *condition_subject(const Expr *condition);

/* Whether it is = or IS, and can be a key of a hash join if its sides lie apart. */
bool condition_is_equality(const Expr *condition);

/* Add the comparisons by <, <=, > or >= that it implies, if they can be evaluated again. */
Status condition_add_inequalities(MemoryContext *memory, Exprs *list, const Expr *condition);
