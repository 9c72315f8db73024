/* See repeatable.h. */
#include "exec/expr/repeatable.h"

#include "exec/function/function.h"

/*
 * Lengths and conditions are numbers, so only a draw that goes into a number can decide one. That
 * rules out random(), and leaves hex(randomblob(n)) free to be drawn again.
 */
static bool
is_repeatable(const Expr *expr, bool goes_into_number)
{
    /* A list that was made into a set has only constants. */
    uint32_t nargs = expr->kind == EXPR_IN_LIST && expr->set != NULL ? 1 : expr->nargs;

    goes_into_number |= !domain_within(expr->domain, MAY_BE_STRING);
    for (uint32_t i = 0; i < nargs; i++) {
        if (!is_repeatable(expr->args[i], goes_into_number))
            return false;
    }
    if (expr->kind == EXPR_SUBQUERY)
        return !expr->subquery->is_volatile;
    if (expr->kind == EXPR_FUNCTION && expr->call.function->is_volatile)
        return !expr->call.function->is_from_host && !goes_into_number;
    return true;
}

bool
expr_is_repeatable(const Expr *prepared)
{
    return is_repeatable(prepared, false);
}
