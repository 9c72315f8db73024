/*
 * What an expression node makes of one row's operands. Constant folding and the evaluator's general
 * path both come here, so they cannot disagree.
 */
#pragma once

#include "exec/function/function.h"

/* Ordered so that AND is the minimum, OR the maximum, and NOT the distance from TRUTH_TRUE. */
enum { TRUTH_FALSE, TRUTH_UNKNOWN, TRUTH_TRUE };
typedef uint8_t Truth;

static inline Truth
truth_of(bool holds)
{
    return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

static inline Truth
truth_of_value(Value value)
{
    return value.type == TYPE_NULL ? TRUTH_UNKNOWN : truth_of(value_is_true(value));
}

static inline Value
truth_to_value(Truth truth)
{
    return truth == TRUTH_UNKNOWN ? value_null() : value_integer(truth == TRUTH_TRUE);
}

/* The outcomes of value_compare() for which a comparison holds. */
enum { ACCEPT_LESS = 1, ACCEPT_EQUAL = 2, ACCEPT_GREATER = 4 };

static inline uint32_t
comparison_accepts(Comparison comparison)
{
    static const uint8_t ACCEPTED[] = {
        [COMPARE_EQUAL] = ACCEPT_EQUAL,     [COMPARE_NOT_EQUAL] = ACCEPT_LESS | ACCEPT_GREATER,
        [COMPARE_LESS] = ACCEPT_LESS,       [COMPARE_LESS_EQUAL] = ACCEPT_LESS | ACCEPT_EQUAL,
        [COMPARE_GREATER] = ACCEPT_GREATER, [COMPARE_GREATER_EQUAL] = ACCEPT_GREATER | ACCEPT_EQUAL,
        [COMPARE_IS] = ACCEPT_EQUAL,        [COMPARE_IS_NOT] = ACCEPT_LESS | ACCEPT_GREATER,
    };

    return ACCEPTED[comparison];
}

static inline Truth
truth_of_order(uint32_t accepts, int order)
{
    return truth_of(accepts >> (1 + (order > 0) - (order < 0)) & 1);
}

Truth scalar_compare(Comparison comparison, Value a, Value b);

/*
 * For every kind that needs all its operands and no plan. They are `call->args`, whatever the kind,
 * and may be overwritten. The bytes of the result lie in `call->memory` or in an operand.
 */
Status scalar_apply(const Expr *expr, FunctionCall *call, Value *result);

/* Copy the value's bytes, if it has any, into `memory`. */
Status scalar_keep(Value *value, MemoryContext *memory);

/*
 * Whether a failure came from the values themselves, as abs(-9223372036854775808) does. Work that
 * is done ahead of need drops such a failure, which recurs if a row really asks.
 */
static inline bool
scalar_failure_can_wait(Status status)
{
    return status == STATUS_ERROR || status == STATUS_TOO_BIG || status == STATUS_MISMATCH;
}
