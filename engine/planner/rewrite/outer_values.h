/*
 * The combinations of outer values that a correlated subquery can be asked about, as a relation.
 * Joined to the subquery's rows, it lets one run answer for them all (Neumann and Kemper,
 * "Unnesting Arbitrary Queries", BTW 2015, who call it the domain D).
 */
#pragma once

#include "engine/logical/expression.h"
#include "exec/fast_path.h"

/* The query around a subquery. */
typedef struct OuterQuery {
    MemoryContext *memory;
    const FastPaths *fast_paths;
    Marks *marks;
    bool tells_zeros_apart; /* as in Binder */
    LogicalNode *rows;      /* the rows that the subquery is evaluated for */
    Exprs conditions;       /* a row that fails one of these needs no answer */
    LogicalNode *input;     /* `rows`, with the joins made so far on top */
} OuterQuery;

/* Whether a second run of the tree is sure to give the same rows, or more. */
bool outer_rows_can_be_copied(const LogicalNode *rows);

/*
 * Make a DISTINCT over a copy of the query's rows, filtered by those of its conditions that can be
 * repeated. *keys gets the correlation keys that pick the row for the subquery's outer values:
 * first `$i IS column` for each, and then any for their types and signs.
 */
Status outer_values_create(const OuterQuery *query, const Expr *subquery, LogicalNode **values,
                           Exprs *keys);

/* Add each outer value to *values, as an expression over the inner operands of such keys. */
Status outer_values_spell(const OuterQuery *query, const Expr *subquery, Exprs keys, Exprs *values);
