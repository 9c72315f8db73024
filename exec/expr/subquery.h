/* Subqueries as expressions: those that the planner has not turned into joins. */
#pragma once

#include "exec/expr/subquery_set.h"

typedef struct SubqueryResult {
    Value value;      /* of a scalar subquery or EXISTS */
    SubquerySet *set; /* for IN */
} SubqueryResult;

/* An uncorrelated subquery's result, which lasts as long as the statement. Any thread may ask. */
Status subquery_run_once(const Scope *scope, const Subquery *subquery,
                         const SubqueryResult **result, Error *err);

/* One thread's runs of a correlated subquery, and the answers that it remembers. */
typedef struct Subplan Subplan;

Status subplan_open(const Scope *scope, const Expr *expr, MemoryContext *memory, Subplan **opened);

/* The answer for one row's arguments. Its bytes are valid until the next call. */
Status subplan_answer(Subplan *subplan, const Value *args, Value *answer, Error *err);
