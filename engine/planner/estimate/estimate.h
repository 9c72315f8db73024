/*
 * Cardinality estimation: how many rows a node yields, and how many distinct values a column has.
 * Estimates steer the choice of a plan and nothing else, so a bad one costs only time.
 *
 * The model is the textbook one. Values are spread evenly and conditions are independent, so x = y
 * holds for one row in max(distinct(x), distinct(y)), and the selectivities of conditions multiply.
 * Tables supply their row counts, and each column's range, distinct count, share of NULLs and skew.
 * The conditions of a scan are also measured on a sample of its rows, or on all of a small table's
 * (sample.h).
 *
 * A column's distinct count is that of the values it draws from, and is lowered only by conditions
 * on that column: a filter on another thins out the rows, and so the matches of a join, but leaves
 * the chance that two keys are equal as it was.
 */
#pragma once

#include "engine/logical/expression.h"

/* Products of estimates stay finite below this. */
#define MAX_ESTIMATED_ROWS 1e30

/* At least 1. The node must be no filter or join, and its inputs must have their estimates. */
double estimate_rows(const LogicalNode *node);

/*
 * These three serve decisions that come before a tree is optimised. They give the rows of its
 * biggest leaf, its rows if no condition dropped any, and the rows that likely meet `conditions`.
 */
double estimate_largest_source(const LogicalNode *node);
double estimate_most_rows(const LogicalNode *node);
double estimate_likely_rows(const LogicalNode *node, Exprs conditions);

double estimate_distinct(const Expr *expr);

/* The share of its rows that are not NULL, or else 1, and their number of distinct values. */
double estimate_known_share(const Expr *expr);
double estimate_known_values(const Expr *expr);

/*
 * As table_column_skew(), but 1 unless it is clearly more. Two skewed columns are taken to have the
 * same frequent values, so each seems to the other to have so many times fewer values.
 */
double estimate_skew(const Expr *expr);

/* False unless it is a column of integers whose least and greatest value are known. */
bool estimate_integer_range(const LogicalColumn *column, double *min, double *max);

/* The share of the rows for which a condition holds. */
double estimate_selectivity(const Expr *condition);

/*
 * Lower *rows from those of `node` to the ones that meet the conditions, and sort the conditions
 * into the order in which they are best tested. `largest_rows` is as in sample.h.
 */
Status estimate_conditions(MemoryContext *memory, const LogicalNode *node, Exprs conditions,
                           double largest_rows, bool may_be_joined, double *rows);

/* How many different values turn up in `ndraws` draws from `nvalues`. */
double expected_distinct(double nvalues, double ndraws);

/* The work of evaluating an expression for a row, in units of one comparison. */
double expr_work(const Expr *expr);
