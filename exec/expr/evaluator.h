/*
 * Evaluating expressions over batches. An operator prepares an expression once, as it starts, and
 * each of its threads opens an Evaluator on the result.
 */
#pragma once

#include "exec/expr.h"
#include "exec/query.h"

typedef struct Evaluator Evaluator;

/*
 * Specialise for this run: parameters and uncorrelated subqueries become constants, constants fold,
 * conversions that cannot change anything go, and every node gets its domain. `columns` are the
 * domains of the input.
 */
Status expr_prepare(const Scope *scope, const Expr *expr, const Domain *columns,
                    MemoryContext *memory, const Expr **prepared, Error *err);

/* The value of an unprepared expression that names no column. Its bytes last as `memory` does. */
Status expr_evaluate_once(const Scope *scope, const Expr *expr, MemoryContext *memory, Value *value,
                          Error *err);

Status evaluator_open(const Scope *scope, const Expr *prepared, MemoryContext *memory,
                      Evaluator **evaluator);

/* One result for each row, valid until this evaluator's next call or the batch's end. */
Status evaluator_run(Evaluator *evaluator, const Batch *batch, Vector *result, Error *err);

/* List the rows for which the expression is true, in ascending order. */
Status evaluator_select(Evaluator *evaluator, const Batch *batch, uint32_t *selection,
                        uint32_t *nselected, Error *err);

/* The same for an operator's list of keys, arguments or columns. */
typedef struct ExprList {
    uint32_t count;
    const Expr **exprs; /* prepared */
    Domain *domains;
} ExprList;

typedef struct EvaluatorList {
    uint32_t count;
    Evaluator **evaluators;
    Vector *results;
} EvaluatorList;

Status expr_list_prepare(const Scope *scope, const Expr *const *exprs, uint32_t count,
                         const Domain *columns, MemoryContext *memory, ExprList *list, Error *err);
Status evaluator_list_open(const Scope *scope, const ExprList *exprs, MemoryContext *memory,
                           EvaluatorList *list);
Status evaluator_list_run(EvaluatorList *list, const Batch *batch, Error *err);

/* For a batch that the pipeline driver can offer again in shorter slices: see batch_sizer.h. */
Status evaluator_list_run_or_refuse(EvaluatorList *list, const Batch *batch, Error *err);
