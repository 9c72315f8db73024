/* Finding the calls that can raise an error, and bounding the integers that could overflow. */
#include "engine/planner/rewrite/can_fail.h"

#include "engine/planner/estimate/estimate.h"
#include "exec/aggregate/functions/aggregate_function.h"
#include "exec/function/function.h"
#include "storage/table/table.h"

#include <math.h>

/* Fifty nested views of x + x make an expression too large to follow. */
#define MAX_FOLLOWED_EXPRS 1000

/* For a count, a length, a rowid, or a column of a file that does not tell its range. */
#define ORDINARY_MAGNITUDE 0x1p31

/* How the names begin of the functions that refuse some values, apart from abs(). */
static const char *const FAILING_PREFIXES[] = {"json", "->", "regexp", "unistr", "strptime"};

static double magnitude(const Expr *expr, uint32_t *budget);

static double
greatest_magnitude(Exprs exprs, uint32_t *budget)
{
    double most = 0;

    for (uint32_t i = 0; i < exprs.count; i++)
        most = fmax(most, magnitude(exprs.items[i], budget));
    return most;
}

/* A sum is taken at its argument's, since a sum of sums adds each row of the tables just once. */
static double
column_magnitude(const LogicalColumn *column, uint32_t *budget)
{
    const LogicalNode *source = column->source;
    double min, max;

    if (source == NULL || source->kind == NODE_WORK_TABLE)
        return INFINITY;
    if (source->kind == NODE_STORED)
        return magnitude(&source->stored->outputs.items[column->index]->expr, budget);
    if (source->kind == NODE_SCAN && source->scan.data != NULL) {
        Domain domain = table_column_domain(source->scan.data, column->index);
        double spelt = domain.types & MAY_BE_STRING ? pow(10, domain.max_length) : 0;

        return domain.types & MAY_BE_INTEGER
                   ? fmax(spelt, fmax(-(double)domain.min, (double)domain.max))
                   : spelt;
    }
    if (source->kind == NODE_SOURCE && estimate_integer_range(column, &min, &max))
        return fmax(-min, max);
    if (column->inputs.count == 0 || (column->call != NULL && column->call->nargs == 0))
        return ORDINARY_MAGNITUDE;
    return greatest_magnitude(column->inputs, budget);
}

/* Of the integers that the expression can be, or spell. It may be NULL. */
static double
magnitude(const Expr *expr, uint32_t *budget)
{
    if (expr == NULL)
        return 0;
    if (*budget == 0)
        return INFINITY;
    --*budget;
    switch (expr->kind) {
    case EXPR_CONSTANT:
        return expr->constant.type == TYPE_REAL || expr->constant.type == TYPE_NULL
                   ? 0
                   : fabs(value_to_real(expr->constant));
    case EXPR_COLUMN:
        return column_magnitude(column_of(expr), budget);
    case EXPR_ARITHMETIC: {
        double left = magnitude(expr->args[0], budget), right = magnitude(expr->args[1], budget);

        if (expr->arithmetic == ARITHMETIC_MULTIPLY)
            return left == 0 || right == 0 ? 0 : left * right;
        return expr->arithmetic < ARITHMETIC_SHIFT_LEFT ? left + right : INFINITY;
    }
    case EXPR_FUNCTION:
        if (expr->call.function->bound == BOUND_TRUTH ||
            expr->call.function->bound == BOUND_POSITION)
            return ORDINARY_MAGNITUDE;
        if (expr->call.function->bound < BOUND_AN_ARGUMENT)
            return expr->call.function->result_types & (MAY_BE_INTEGER | MAY_BE_STRING) ? INFINITY
                                                                                        : 0;
        return greatest_magnitude((Exprs){expr->args, expr->nargs}, budget);
    case EXPR_CASE:
    case EXPR_COALESCE:
        return greatest_magnitude((Exprs){expr->args, expr->nargs}, budget);
    case EXPR_CAST:
        return expr->affinity == AFFINITY_REAL ? 0 : INFINITY;
    case EXPR_LET:
        return magnitude(expr->args[1], budget);
    default:
        return (expr->kind >= EXPR_COMPARE && expr->kind <= EXPR_IS_TRUE) ||
                       expr->kind == EXPR_IN_LIST
                   ? 1
                   : INFINITY;
    }
}

static bool
can_overflow(const Expr *expr, double nrows)
{
    uint32_t budget = MAX_FOLLOWED_EXPRS;

    return magnitude(expr, &budget) * nrows >= 0x1p63;
}

static bool
function_can_fail(const Expr *call)
{
    const ScalarFunction *function = call->call.function;

    for (size_t i = 0; i < LENGTH_OF(FAILING_PREFIXES); i++)
        if (strncmp(function->name, FAILING_PREFIXES[i], strlen(FAILING_PREFIXES[i])) == 0)
            return true;
    return function->is_from_host ||
           (function->bound == BOUND_MAGNITUDE && can_overflow(call->args[0], 1));
}

static bool
exprs_can_fail(Exprs exprs)
{
    for (uint32_t i = 0; i < exprs.count; i++) {
        const Expr *expr = exprs.items[i];

        if (expr == NULL)
            continue;
        if ((expr->kind == EXPR_FUNCTION && function_can_fail(expr)) ||
            (expr->kind == EXPR_SUBQUERY && tree_can_fail(nested_of(expr)->root)) ||
            exprs_can_fail((Exprs){expr->args, expr->nargs}))
            return true;
    }
    return false;
}

static bool
aggregate_can_fail(const LogicalColumn *column)
{
    const AggregateFunction *function = column->call != NULL ? column->call->aggregate : NULL;

    if (function == NULL)
        return false;
    if (strcmp(function->name, "sum") == 0)
        return can_overflow(column->inputs.items[0], estimate_largest_source(column->source));
    return function->makes_json || function->reduction == REDUCE_PERCENTILE;
}

bool
tree_can_fail(const LogicalNode *node)
{
    bool can_fail = node_is_lateral(node);

    for (uint32_t i = 0; i < node->columns.count && !can_fail; i++)
        can_fail = aggregate_can_fail(node->columns.items[i]);
    for (uint32_t i = 0; i < node_count_expr_lists(node) && !can_fail; i++)
        can_fail = exprs_can_fail(node_expr_list(node, i));
    for (uint32_t i = 0; i < node->ninputs && !can_fail; i++)
        can_fail = tree_can_fail(node->inputs[i]);
    return can_fail;
}
