/*
 * What an expression node makes of one row's operands. Constant folding and the evaluator's general
 * path both come here, so they cannot disagree.
 */
#pragma once

#include "exec/function/function.h"
#include "exec/kernel/truth.h"

/*
 * For every kind that needs all its operands and no plan. They are `call->args`, whatever the kind,
 * and may be overwritten. The bytes of the result lie in `call->memory` or in an operand.
 */
Status scalar_apply(const Expr *expr, FunctionCall *call, Value *result);

/*
 * Whether a failure came from the values themselves, as abs(-9223372036854775808) does. Work that
 * is done ahead of need drops such a failure, which recurs if a row really asks.
 */
static inline bool
scalar_failure_can_wait(Status status)
{
    return status == STATUS_ERROR || status == STATUS_TOO_BIG || status == STATUS_MISMATCH;
}
