/* Listing the expressions that an aggregate evaluates. */
#include "exec/aggregate/aggregate_inputs.h"

#include "exec/aggregate/functions/host.h"
#include "exec/aggregate/row_contest.h"

typedef struct ExprArray {
    const Expr **items;
    uint32_t count;
    MemoryContext *memory;
} ExprArray;

static const Expr null_expr = {.kind = EXPR_CONSTANT, .constant = {.type = TYPE_NULL}};
static const Expr one_expr = {.kind = EXPR_CONSTANT,
                              .constant = {.type = TYPE_INTEGER, .integer = 1}};

static Status
exprs_add(ExprArray *exprs, const Expr *expr)
{
    TRY_APPEND(exprs->items, exprs->count, expr, exprs->memory);
    return STATUS_OK;
}

static Status
expr_wrap(Expr outer, const Expr *const *args, MemoryContext *memory, const Expr **expr)
{
    TRY_ALLOC(outer.args, context_copy(memory, (const void *)args, outer.nargs * sizeof *args));
    TRY_ALLOC(*expr, context_copy(memory, &outer, sizeof outer));
    return STATUS_OK;
}

static Status
expr_filtered(const AggregateCall *call, const Expr *value, MemoryContext *memory,
              const Expr **expr)
{
    return expr_wrap((Expr){.kind = EXPR_CASE, .nargs = 3},
                     (const Expr *[]){call->filter, value, &null_expr}, memory, expr);
}

/* The call's argument or ORDER BY key `index`, which is evaluated only where the filter passes. */
static Status
call_value(const AggregateCall *call, uint32_t index, MemoryContext *memory, const Expr **expr)
{
    if (call->nargs == 0)
        *expr = &one_expr;
    else
        *expr = index < call->nargs ? call->args[index] : call->order[index - call->nargs].expr;
    if (call->filter == NULL || (index > 0 && (*expr)->kind == EXPR_CONSTANT))
        return STATUS_OK;
    if (index == 0 && call->function->takes_null)
        TRY(expr_wrap((Expr){.kind = EXPR_FUNCTION,
                             .nargs = MIN(call->nargs, 1),
                             .call.function = &host_escape_function},
                      expr, memory, expr));
    return expr_filtered(call, *expr, memory, expr);
}

static bool
exprs_are_same(const Expr *a, const Expr *b)
{
    return a == b ||
           (a->kind == EXPR_COLUMN && b->kind == EXPR_COLUMN && a->column.index == b->column.index);
}

static Status
exprs_add_call(ExprArray *exprs, const AggregateCall *call, uint32_t *first)
{
    uint32_t nvalues = MAX(call_value_count(call), call->filter != NULL);

    *first = nvalues > 0 ? exprs->count : NO_COLUMN;
    for (uint32_t v = 0; v < nvalues; v++) {
        const Expr *value, *key;

        TRY(call_value(call, v, exprs->memory, &value));
        if (v == 0 && call_is_distinct(call) && call->collation != COLLATE_BINARY) {
            TRY(expr_wrap(
                (Expr){.kind = EXPR_COLLATION_KEY, .nargs = 1, .collation = call->collation},
                &value, exprs->memory, &key));
            TRY(exprs_add(exprs, key));
            ++*first;
        } else if (nvalues == 1) {
            for (*first = 0; *first < exprs->count; ++*first) {
                if (exprs_are_same(exprs->items[*first], value))
                    return STATUS_OK;
            }
        }
        TRY(exprs_add(exprs, value));
    }
    return STATUS_OK;
}

Status
aggregate_inputs_prepare(const Operator *op, const Domain *columns, ExprList *list,
                         uint32_t *firsts, Error *err)
{
    const AggregatePlan *plan = (const AggregatePlan *)op->plan;
    ExprArray exprs = {.memory = op->memory};

    for (uint32_t k = 0; k < plan->nkeys; k++)
        TRY(exprs_add(&exprs, plan->keys[k]));
    for (uint32_t b = 0; b < plan->nbare; b++)
        TRY(exprs_add(&exprs, plan->bare[b]));
    for (uint32_t c = 0; c < plan->ncalls; c++) {
        const AggregateCall *call = &plan->calls[c];
        const Expr *passes;

        TRY(exprs_add_call(&exprs, call, &firsts[c]));
        if (plan->nbare > 0 && call_is_extreme(call) && call->filter != NULL) {
            TRY(expr_filtered(call, &one_expr, op->memory, &passes));
            TRY(exprs_add(&exprs, passes));
        }
    }
    if (row_contest_is_needed(plan))
        TRY(exprs_add(&exprs, &one_expr)); /* a place for the contest's column */
    return expr_list_prepare(op->scope, exprs.items, exprs.count, columns, op->memory, list, err);
}
