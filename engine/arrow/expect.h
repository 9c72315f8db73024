/*
 * The types that a query's columns are expected to have, whichever rows it gives.
 *
 * The executor's domains cannot serve here. They must hold every value, so `v * 2` may be a REAL by
 * overflow and a recursion may be anything. They also follow the rows, so `sum(i)` of an empty
 * table has no type. An expectation ignores overflow, takes an empty column at its declared type,
 * and sees through recursions and subqueries. It is no promise: the export checks every value.
 */
#pragma once

#include "engine/statement/statement.h"

/*
 * One more bit for a TypeSet. In `iif(c, 1, 1.5)` the query itself mixes integers and reals, which
 * is MAY_BE_NUMBER. In `'12' + 0` only the text can tell, which is MAY_BE_INTEGER with this bit.
 */
#define MAY_TURN_REAL (1U << 31)

/*
 * Sets a TypeSet without NULL for each column, 0 where nothing is known. The statement is a SELECT
 * whose plan was made for this catalogue's schema.
 */
Status expect_column_types(const Statement *statement, const Catalog *catalog,
                           MemoryContext *memory, const uint32_t **types);

/* What a column usually holds if it is declared so; 0 for an empty declaration. */
uint32_t expect_declared_types(const char *declared_type);
