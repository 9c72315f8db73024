/*
 * Estimates of rows and of distinct values. They steer the choice of a plan and nothing else.
 *
 * A column's distinct count is that of the values it draws from, and is lowered only by conditions
 * on that column: a filter on another thins out the rows, and so the matches of a join, but leaves
 * the chance that two keys are equal as it was.
 */
#pragma once

#include "engine/logical/expression.h"

/* Products of estimates stay finite below this. */
#define MAX_ESTIMATED_ROWS 1e30

/* Of a node that is no filter or join, whose inputs have their estimates. At least 1. */
double estimate_rows(const LogicalNode *node);

/* The rows of the biggest table or series beneath a node that is not optimised yet. */
double estimate_largest_source(const LogicalNode *node);

/* Of such a node: its rows if no condition drops any, and those that likely meet `conditions`. */
double estimate_most_rows(const LogicalNode *node);
double estimate_likely_rows(const LogicalNode *node, Exprs conditions);

double estimate_distinct(const Expr *expr);

/* The share of the rows for which a condition holds. */
double estimate_selectivity(const Expr *condition);

/*
 * Lower *rows, those of `node`, to the ones that meet the conditions, and put these in the order in
 * which they are best tested.
 */
Status estimate_conditions(MemoryContext *memory, const LogicalNode *node, Exprs conditions,
                           double *rows);

/* How many different values turn up in `ndraws` draws from `nvalues`. */
double expected_distinct(double nvalues, double ndraws);

/* The work of evaluating an expression for a row, in units of one comparison. */
double expr_work(const Expr *expr);
