/*
 * expr_prepare(): copy an expression bottom up, simplifying each node once its operands are done.
 *
 * Nothing here raises an error that a row would not: a constant that fails to fold stays as it is,
 * for the evaluator to meet if a row ever reaches it.
 */
#include "exec/expr/evaluator.h"
#include "exec/expr/infer.h"
#include "exec/expr/scalar.h"
#include "exec/expr/subquery.h"
#include "exec/expr/value_set.h"
#include "exec/function/function.h"
#include "exec/function/pattern.h"

/* The parser allows 1,000 levels, which conversions and inlined views add to. */
#define MAX_DEPTH 4000

typedef struct LetBinding {
    const struct LetBinding *outer;
    uint32_t let;
    const Expr *value; /* prepared */
} LetBinding;

typedef struct Preparer {
    const Scope *scope;
    const Domain *columns;
    const LetBinding *bindings;
    uint32_t depth;
    MemoryContext *memory;
    Error *err;
} Preparer;

static Status prepare(Preparer *preparer, const Expr *expr, const Expr **prepared);

static bool
is_constant(const Expr *expr)
{
    return expr->kind == EXPR_CONSTANT;
}

static bool
is_null(const Expr *expr)
{
    return is_constant(expr) && expr->constant.type == TYPE_NULL;
}

static bool
is_leaf(const Expr *expr)
{
    return is_constant(expr) || expr->kind == EXPR_COLUMN || expr->kind == EXPR_LET_VALUE;
}

static bool
args_are_constant(const Expr *expr, uint32_t first)
{
    for (uint32_t i = first; i < expr->nargs; i++)
        if (!is_constant(expr->args[i]))
            return false;
    return true;
}

static void
become_constant(Expr *node, Value value)
{
    *node = (Expr){.kind = EXPR_CONSTANT, .constant = value, .domain = domain_of_value(value)};
}

/* Finish a node that stays. */
static Status
keep(Expr *node)
{
    node->domain = domain_uncoded(infer_domain(node));
    return STATUS_OK;
}

/* Let an operand take the node's place. */
static Status
become(Expr *node, const Expr *operand)
{
    *node = *operand;
    return STATUS_OK;
}

static Status
keep_if_failure_can_wait(Preparer *preparer, Expr *node, Status status)
{
    if (!scalar_failure_can_wait(status))
        return status;
    error_clear(preparer->err);
    return keep(node);
}

static Status
prepare_args(Preparer *preparer, const Expr *expr, Expr *node)
{
    for (uint32_t i = 0; i < expr->nargs; i++)
        TRY(prepare(preparer, expr->args[i], &node->args[i]));
    return STATUS_OK;
}

static NO_INLINE Status
fold(Preparer *preparer, Expr *node)
{
    Value few[4], result;
    FunctionCall call = {.args = few,
                         .nargs = node->nargs,
                         .memory = preparer->memory,
                         .query = preparer->scope->query,
                         .err = preparer->err};
    Status status;

    if (node->nargs > LENGTH_OF(few))
        TRY_NEW_DIRTY(call.args, node->nargs, preparer->memory);
    for (uint32_t i = 0; i < node->nargs; i++)
        call.args[i] = node->args[i]->constant;
    status = scalar_apply(node, &call, &result);
    if (status == STATUS_NO_MEMORY)
        return keep(node); /* no row may need this huge zeroblob() */
    if (status != STATUS_OK)
        return keep_if_failure_can_wait(preparer, node, status);
    become_constant(node, result);
    return STATUS_OK;
}

/* Numeric affinity turns 2.0 into 2, which no comparison can notice. */
static const Expr *
comparand(const Expr *expr)
{
    if (expr->kind == EXPR_AFFINITY &&
        (expr->affinity == AFFINITY_NUMERIC || expr->affinity == AFFINITY_INTEGER) &&
        !(expr->args[0]->domain.types & MAY_BE_TEXT))
        return expr->args[0];
    return expr;
}

static Status
simplify_comparison(Expr *node)
{
    const Expr *left = comparand(node->args[0]), *right = comparand(node->args[1]);
    bool swap = is_constant(left);

    node->args[swap] = left;
    node->args[!swap] = right;
    if (swap)
        node->comparison = comparison_mirrored(node->comparison);
    return keep(node);
}

/* A node that always evaluates all its operands. */
static Status
prepare_eager(Preparer *preparer, const Expr *expr, Expr *node)
{
    bool is_call = expr->kind == EXPR_FUNCTION;

    TRY(prepare_args(preparer, expr, node));
    if (is_call)
        node->call.pattern = NULL;
    if (args_are_constant(node, 0) && !(is_call && expr->call.function->is_volatile))
        return fold(preparer, node);
    switch (expr->kind) {
    case EXPR_COMPARE:
        return simplify_comparison(node);
    case EXPR_IS_NULL:
        if (!is_leaf(node->args[0]) || (node->args[0]->domain.types & MAY_BE_NULL))
            return keep(node);
        become_constant(node, value_integer(0));
        return STATUS_OK;
    case EXPR_CAST:
    case EXPR_AFFINITY:
    case EXPR_COLLATION_KEY:
        return infer_changes_nothing(node) ? become(node, node->args[0]) : keep(node);
    case EXPR_FUNCTION:
        TRY(pattern_compile(node, preparer->memory, &node->call.pattern));
        if (node->call.pattern != NULL &&
            !query_takes_path(preparer->scope->query, FAST_COMPILED_PATTERNS))
            node->call.pattern = NULL;
        return keep(node);
    default:
        return keep(node);
    }
}

/* Put the operands of nested nodes of the same kind in their place; there are `count` in all. */
static Status
flatten(Preparer *preparer, Expr *node, uint32_t count)
{
    const Expr **nested = node->args;
    uint32_t nnested = node->nargs;

    TRY_NEW_DIRTY(node->args, count, preparer->memory);
    node->nargs = 0;
    for (uint32_t i = 0; i < nnested; i++) {
        if (nested[i]->kind != node->kind)
            node->args[node->nargs++] = nested[i];
        else
            for (uint32_t j = 0; j < nested[i]->nargs; j++)
                node->args[node->nargs++] = nested[i]->args[j];
    }
    return STATUS_OK;
}

static bool
is_truth_value(Domain domain)
{
    return domain_within(domain, MAY_BE_INTEGER) && domain.min >= 0 && domain.max <= 1;
}

static Status
prepare_connective(Preparer *preparer, const Expr *expr, Expr *node)
{
    Truth decisive = truth_of(expr->kind == EXPR_OR);
    const Expr *neutral = NULL;
    uint32_t nflattened = 0;

    node->nargs = 0;
    for (uint32_t i = 0; i < expr->nargs; i++) {
        const Expr *arg;

        TRY(prepare(preparer, expr->args[i], &arg));
        if (is_constant(arg) && truth_of_value(arg->constant) == decisive) {
            become_constant(node, truth_to_value(decisive));
            return STATUS_OK;
        }
        if (is_constant(arg) && !is_null(arg)) {
            neutral = arg;
            continue;
        }
        node->args[node->nargs++] = arg;
        nflattened += arg->kind == node->kind ? arg->nargs : 1;
    }
    if (args_are_constant(node, 0)) {
        become_constant(node, node->nargs > 0 ? value_null() : value_integer(!decisive));
        return STATUS_OK;
    }
    if (node->nargs == 1 && is_truth_value(node->args[0]->domain))
        return become(node, node->args[0]);
    if (node->nargs == 1 && neutral != NULL)
        node->args[node->nargs++] = neutral; /* 5 AND 1 is 1, not 5 */
    else if (nflattened > node->nargs)
        TRY(flatten(preparer, node, nflattened));
    return keep(node);
}

static Status
prepare_case(Preparer *preparer, const Expr *expr, Expr *node)
{
    const Expr *otherwise = expr->args[expr->nargs - 1];

    node->nargs = 0;
    for (uint32_t i = 0; i + 1 < expr->nargs; i += 2) {
        const Expr *condition;

        TRY(prepare(preparer, expr->args[i], &condition));
        if (!is_constant(condition)) {
            node->args[node->nargs++] = condition;
            TRY(prepare(preparer, expr->args[i + 1], &node->args[node->nargs++]));
        } else if (value_is_true(condition->constant)) {
            otherwise = expr->args[i + 1];
            break;
        }
    }
    TRY(prepare(preparer, otherwise, &node->args[node->nargs++]));
    return node->nargs == 1 ? become(node, node->args[0]) : keep(node);
}

static Status
prepare_coalesce(Preparer *preparer, const Expr *expr, Expr *node)
{
    node->nargs = 0;
    for (uint32_t i = 0; i < expr->nargs; i++) {
        const Expr *arg;

        TRY(prepare(preparer, expr->args[i], &arg));
        if (!is_null(arg) || i + 1 == expr->nargs)
            node->args[node->nargs++] = arg;
        if (!(arg->domain.types & MAY_BE_NULL))
            break;
    }
    return node->nargs == 1 ? become(node, node->args[0]) : keep(node);
}

static Status
prepare_in_list(Preparer *preparer, const Expr *expr, Expr *node)
{
    ValueSet *set;

    TRY(prepare_args(preparer, expr, node));
    node->args[0] = comparand(node->args[0]);
    node->set = NULL;
    if (!args_are_constant(node, 1))
        return keep(node);
    TRY(value_set_create(node->nargs - 1, preparer->scope->query->hash_seed, preparer->memory,
                         &set));
    for (uint32_t i = 1; i < node->nargs; i++)
        TRY(value_set_add(set, node->args[i]->constant, false));
    if (is_constant(node->args[0])) {
        become_constant(node, truth_to_value(value_set_test(set, node->args[0]->constant)));
        return STATUS_OK;
    }
    node->set = set;
    TRY(value_set_finish(set));
    return keep(node);
}

/* An uncorrelated subquery runs now, while the statement's workers are free to help. */
static Status
prepare_subquery(Preparer *preparer, const Expr *expr, Expr *node)
{
    const SubqueryResult *result;
    Status status;

    TRY(prepare_args(preparer, expr, node));
    if (expr->subquery->ncorrelated > 0)
        return keep(node);
    status = subquery_run_once(preparer->scope, expr->subquery, &result, preparer->err);
    if (status != STATUS_OK)
        return keep_if_failure_can_wait(preparer, node, status);
    if (expr->subquery->kind != SUBQUERY_IN) {
        become_constant(node, result->value);
        return STATUS_OK;
    }
    if (!is_constant(node->args[0]))
        return keep(node);
    Vector left = {.layout = LAYOUT_TAGGED, .values = &node->args[0]->constant};
    Truth truth;

    TRY(subquery_set_test(result->set, &left, 1, false, &truth, preparer->err));
    become_constant(node, truth_to_value(truth));
    return STATUS_OK;
}

static Status
prepare_let(Preparer *preparer, const Expr *expr, Expr *node)
{
    LetBinding binding = {.outer = preparer->bindings, .let = expr->let};
    Status status;

    TRY(prepare(preparer, expr->args[0], &binding.value));
    node->args[0] = binding.value;
    preparer->bindings = &binding;
    status = prepare(preparer, expr->args[1], &node->args[1]);
    preparer->bindings = binding.outer;
    TRY(status);
    if (is_leaf(binding.value) || is_constant(node->args[1]))
        return become(node, node->args[1]);
    return keep(node);
}

static Status
prepare_let_value(const LetBinding *binding, Expr *node)
{
    while (binding != NULL && binding->let != node->let)
        binding = binding->outer;
    assert(binding != NULL);
    node->domain = binding->value->domain;
    return is_leaf(binding->value) ? become(node, binding->value) : STATUS_OK;
}

/* `node` starts as a copy of `expr`, with room for as many operands. */
static Status
prepare_node(Preparer *preparer, const Expr *expr, Expr *node)
{
    switch (expr->kind) {
    case EXPR_CONSTANT:
        become_constant(node, expr->constant);
        return STATUS_OK;
    case EXPR_PARAMETER:
        become_constant(node, preparer->scope->parameters[expr->parameter]);
        return STATUS_OK;
    case EXPR_COLUMN:
        node->domain = preparer->columns[expr->column.index];
        return STATUS_OK;
    case EXPR_AND:
    case EXPR_OR:
        return prepare_connective(preparer, expr, node);
    case EXPR_CASE:
        return prepare_case(preparer, expr, node);
    case EXPR_COALESCE:
        return prepare_coalesce(preparer, expr, node);
    case EXPR_IN_LIST:
        return prepare_in_list(preparer, expr, node);
    case EXPR_SUBQUERY:
        return prepare_subquery(preparer, expr, node);
    case EXPR_LET:
        return prepare_let(preparer, expr, node);
    case EXPR_LET_VALUE:
        return prepare_let_value(preparer->bindings, node);
    default:
        return prepare_eager(preparer, expr, node);
    }
}

static Status
prepare(Preparer *preparer, const Expr *expr, const Expr **prepared)
{
    Expr *node;

    if (++preparer->depth > MAX_DEPTH)
        return FAIL(preparer->err, STATUS_ERROR, "expression is nested more than %d deep",
                    MAX_DEPTH);
    TRY_ALLOC(node, context_alloc(preparer->memory, sizeof(Expr) + expr->nargs * sizeof(Expr *)));
    *node = *expr;
    node->args = (const Expr **)(node + 1);
    *prepared = node;
    TRY(prepare_node(preparer, expr, node));
    preparer->depth--;
    return STATUS_OK;
}

Status
expr_prepare(const Scope *scope, const Expr *expr, const Domain *columns, MemoryContext *memory,
             const Expr **prepared, Error *err)
{
    Preparer preparer = {.scope = scope, .columns = columns, .memory = memory, .err = err};

    return prepare(&preparer, expr, prepared);
}

Status
expr_list_prepare(const Scope *scope, const Expr *const *exprs, uint32_t count,
                  const Domain *columns, MemoryContext *memory, ExprList *list, Error *err)
{
    list->count = count;
    TRY_NEW_DIRTY(list->exprs, count, memory);
    TRY_NEW_DIRTY(list->domains, count, memory);
    for (uint32_t i = 0; i < count; i++) {
        TRY(expr_prepare(scope, exprs[i], columns, memory, &list->exprs[i], err));
        list->domains[i] = list->exprs[i]->domain;
    }
    return STATUS_OK;
}
