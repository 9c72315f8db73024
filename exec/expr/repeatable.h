/* Whether an expression may be stopped and evaluated again for the same rows: see batch_sizer.h. */
#pragma once

#include "exec/expr/evaluator.h"

/*
 * False if anybody could tell. The host could, if one of its functions were called twice for a row.
 * And a random draw must stand if it may decide how long a string is: rows are evaluated again only
 * when their strings came out long, so drawing anew would favour the short ones.
 */
bool expr_is_repeatable(const Expr *prepared);
