/*
 * The expressions that an aggregate evaluates for each row: its keys, its bare columns, then what
 * its calls take. A FILTER becomes a CASE that makes the arguments NULL, which every function
 * ignores. Only the choice of a row for bare columns must tell such a NULL from a real one.
 */
#pragma once

#include "exec/aggregate/accumulator.h"
#include "exec/expr/evaluator.h"
#include "exec/operator.h"

static inline bool
call_is_extreme(const AggregateCall *call)
{
    return aggregate_is_extreme(call->function);
}

static inline bool
call_is_distinct(const AggregateCall *call)
{
    return call->distinct && !call_is_extreme(call);
}

/*
 * firsts[c] is where the values of call c start in `list`, or NO_COLUMN for count(*). Calls share
 * equal arguments. A DISTINCT call under a collation has its key just before its values.
 * Where there are bare columns, a filtered min or max is followed by a column that is NULL unless
 * its filter passes.
 */
Status aggregate_inputs_prepare(const Operator *op, const Domain *columns, ExprList *list,
                                uint32_t *firsts, Error *err);
