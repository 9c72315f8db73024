/*
 * The expressions that an aggregate evaluates for each row: its keys, its bare columns, then what
 * its calls take.
 *
 * Each FILTER is evaluated first, and once, into a column that is NULL where it fails. The call's
 * arguments become `CASE WHEN that column THEN argument END`, so they are not evaluated for those
 * rows, and most functions need no more, since they ignore a NULL. The others read the column too.
 */
#pragma once

#include "exec/aggregate/states/accumulators.h"
#include "exec/expr/evaluator.h"
#include "exec/operator.h"

static inline bool
call_is_distinct(const AggregateCall *call)
{
    return call->distinct && !aggregate_is_extreme(call->function);
}

/* Where a call's columns are in AggregateInputs.exprs. Each is NO_COLUMN if it has none. */
typedef struct CallColumns {
    uint32_t first; /* of call_value_count() values; calls with one equal argument share it */
    uint32_t filter;
    uint32_t collation_key; /* what DISTINCT compares, if that is not the argument itself */
} CallColumns;

typedef struct AggregateInputs {
    ExprList filters; /* over the input's columns */
    ExprList exprs;   /* over the input's columns followed by the filters' results */
    CallColumns *calls;
    uint32_t ninput_columns;
} AggregateInputs;

Status aggregate_inputs_prepare(AggregateInputs *inputs, const Operator *op, const Operator *input,
                                Error *err);

/* The domain of a call's first argument. It has no types if there is none. */
static inline Domain
aggregate_inputs_argument(const AggregateInputs *inputs, uint32_t call)
{
    uint32_t first = inputs->calls[call].first;

    return first != NO_COLUMN ? inputs->exprs.domains[first] : (Domain){0};
}

/* One thread's means of evaluating them. */
typedef struct InputEvaluator {
    const AggregateInputs *inputs;
    EvaluatorList filters, exprs;
    Vector *columns; /* the input's, and the filters' results */
    bool may_repeat_filters;
} InputEvaluator;

Status input_evaluator_open(InputEvaluator *evaluator, const AggregateInputs *inputs,
                            const Scope *scope, MemoryContext *memory);

/* The results are in `evaluator->exprs.results`. */
Status input_evaluator_run(InputEvaluator *evaluator, const Batch *batch, Error *err);
