/*
 * The types that a whole number can have in an expression. 1 and 1.0 are equal, and so one group,
 * yet an expression can tell them apart. A rewrite that groups by a value must therefore know
 * whether both can occur. Plans have no types, but a column's affinity admits only one of the two.
 */
#pragma once

#include "engine/logical/expression.h"

/* A TypeSet within MAY_BE_NUMBER. It is empty if the values are never numbers. */
uint32_t expr_whole_number_types(const Expr *expr);

static inline bool
expr_may_mix_numbers(const Expr *expr)
{
    return expr_whole_number_types(expr) == MAY_BE_NUMBER;
}

/* Then it may also be both 0.0 and -0.0, which are one group too. */
static inline bool
expr_may_be_real(const Expr *expr)
{
    return (expr_whole_number_types(expr) & MAY_BE_REAL) != 0;
}
