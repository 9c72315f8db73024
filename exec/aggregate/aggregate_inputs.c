/* Listing and evaluating the expressions of an aggregate: see aggregate_inputs.h. */
#include "exec/aggregate/aggregate_inputs.h"

#include "exec/expr/repeatable.h"

typedef struct InputLists {
    const Expr **exprs, **filters;
    uint32_t nexprs, nfilters;
    uint32_t ninput_columns;
    MemoryContext *memory;
} InputLists;

static const Expr null_expr = {.kind = EXPR_CONSTANT, .constant = {.type = TYPE_NULL}};
static const Expr one_expr = {.kind = EXPR_CONSTANT,
                              .constant = {.type = TYPE_INTEGER, .integer = 1}};

static Status
add_expr(InputLists *lists, const Expr *expr)
{
    TRY_APPEND(lists->exprs, lists->nexprs, expr, lists->memory);
    return STATUS_OK;
}

static Status
make_expr(Expr outer, const Expr *const *args, MemoryContext *memory, const Expr **expr)
{
    TRY_ALLOC(outer.args, context_copy(memory, (const void *)args, outer.nargs * sizeof *args));
    TRY_ALLOC(*expr, context_copy(memory, &outer, sizeof outer));
    return STATUS_OK;
}

/* CASE WHEN condition THEN value END */
static Status
make_case(const Expr *condition, const Expr *value, MemoryContext *memory, const Expr **expr)
{
    return make_expr((Expr){.kind = EXPR_CASE, .nargs = 3},
                     (const Expr *[]){condition, value, &null_expr}, memory, expr);
}

/* List the filter, and set *passes to the column that will hold its result. */
static Status
add_filter(InputLists *lists, const Expr *filter, const Expr **passes)
{
    Expr column = {.kind = EXPR_COLUMN, .column.index = lists->ninput_columns + lists->nfilters};

    TRY(make_case(filter, &one_expr, lists->memory, &filter));
    TRY_APPEND(lists->filters, lists->nfilters, filter, lists->memory);
    TRY_ALLOC(*passes, context_copy(lists->memory, &column, sizeof column));
    return STATUS_OK;
}

/* Where the expression is listed already, or else where it would be added. */
static uint32_t
find_expr(const InputLists *lists, const Expr *sought)
{
    for (uint32_t i = 0; i < lists->nexprs; i++) {
        const Expr *expr = lists->exprs[i];

        if (expr == sought || (expr->kind == EXPR_COLUMN && sought->kind == EXPR_COLUMN &&
                               expr->column.index == sought->column.index))
            return i;
    }
    return lists->nexprs;
}

static Status
add_call(InputLists *lists, const AggregateCall *call, CallColumns *columns)
{
    uint32_t nvalues = call_value_count(call);
    const Expr *passes = NULL, *key;

    *columns = (CallColumns){NO_COLUMN, NO_COLUMN, NO_COLUMN};
    if (call->filter != NULL) {
        columns->filter = lists->nexprs;
        TRY(add_filter(lists, call->filter, &passes));
        TRY(add_expr(lists, passes));
    }
    for (uint32_t v = 0; v < nvalues; v++) {
        const Expr *value = v < call->nargs ? call->args[v] : call->order[v - call->nargs].expr;

        if (passes != NULL && (v == 0 || value->kind != EXPR_CONSTANT))
            TRY(make_case(passes, value, lists->memory, &value));
        if (v == 0)
            columns->first = nvalues == 1 ? find_expr(lists, value) : lists->nexprs;
        if (columns->first + v == lists->nexprs)
            TRY(add_expr(lists, value));
    }
    if (!call_is_distinct(call) || call->collation == COLLATE_BINARY)
        return STATUS_OK;
    columns->collation_key = lists->nexprs;
    TRY(make_expr((Expr){.kind = EXPR_COLLATION_KEY, .nargs = 1, .collation = call->collation},
                  &lists->exprs[columns->first], lists->memory, &key));
    return add_expr(lists, key);
}

Status
aggregate_inputs_prepare(AggregateInputs *inputs, const Operator *op, const Operator *input,
                         Error *err)
{
    const AggregatePlan *plan = (const AggregatePlan *)op->plan;
    uint32_t ncolumns = input->plan->ncolumns;
    InputLists lists = {.ninput_columns = ncolumns, .memory = op->memory};
    Domain *domains;

    inputs->ninput_columns = ncolumns;
    TRY_NEW_DIRTY(inputs->calls, plan->ncalls, op->memory);
    for (uint32_t k = 0; k < plan->nkeys; k++)
        TRY(add_expr(&lists, plan->keys[k]));
    for (uint32_t b = 0; b < plan->nbare; b++)
        TRY(add_expr(&lists, plan->bare[b]));
    for (uint32_t c = 0; c < plan->ncalls; c++)
        TRY(add_call(&lists, &plan->calls[c], &inputs->calls[c]));

    TRY(expr_list_prepare(op->scope, lists.filters, lists.nfilters, input->domains, op->memory,
                          &inputs->filters, err));
    TRY_NEW_DIRTY(domains, ncolumns + lists.nfilters, op->memory);
    for (uint32_t c = 0; c < ncolumns + lists.nfilters; c++)
        domains[c] = c < ncolumns ? input->domains[c] : inputs->filters.domains[c - ncolumns];
    return expr_list_prepare(op->scope, lists.exprs, lists.nexprs, domains, op->memory,
                             &inputs->exprs, err);
}

Status
input_evaluator_open(InputEvaluator *evaluator, const AggregateInputs *inputs, const Scope *scope,
                     MemoryContext *memory)
{
    evaluator->inputs = inputs;
    evaluator->may_repeat_filters = true;
    for (uint32_t i = 0; i < inputs->filters.count; i++)
        evaluator->may_repeat_filters &= expr_is_repeatable(inputs->filters.exprs[i]);
    TRY_NEW_DIRTY(evaluator->columns, inputs->ninput_columns + inputs->filters.count, memory);
    TRY(evaluator_list_open(scope, &inputs->filters, memory, &evaluator->filters));
    return evaluator_list_open(scope, &inputs->exprs, memory, &evaluator->exprs);
}

Status
input_evaluator_run(InputEvaluator *evaluator, const Batch *batch, Error *err)
{
    uint32_t ncolumns = evaluator->inputs->ninput_columns;
    Batch extended = *batch;

    if (evaluator->filters.count > 0) {
        TRY(evaluator_list_run_or_refuse(&evaluator->filters, batch, err));
        extended.columns = evaluator->columns;
        extended.ncolumns = ncolumns + evaluator->filters.count;
        for (uint32_t c = 0; c < extended.ncolumns; c++)
            extended.columns[c] =
                c < ncolumns ? batch->columns[c] : evaluator->filters.results[c - ncolumns];
    }

    /* If the batch were refused now, its rows would come through the filters a second time. */
    if (!evaluator->may_repeat_filters)
        return evaluator_list_run(&evaluator->exprs, &extended, err);
    return evaluator_list_run_or_refuse(&evaluator->exprs, &extended, err);
}
