/* Making, comparing and rewriting logical expressions. */
#include "engine/logical/expression.h"

#include "exec/row_value/packed_row.h"

#define MAX_HASHED_BYTES 32

Expr *
expr_new(MemoryContext *memory, ExprKind kind, uint32_t nargs)
{
    Expr *expr = context_alloc_zero(memory, sizeof *expr + nargs * sizeof(Expr *));

    if (expr != NULL) {
        expr->kind = kind;
        expr->nargs = nargs;
        expr->args = (const Expr **)(expr + 1);
    }
    return expr;
}

const Expr *
expr_constant(MemoryContext *memory, Value value)
{
    Expr *expr = expr_new(memory, EXPR_CONSTANT, 0);

    if (expr != NULL)
        expr->constant = value;
    return expr;
}

Expr *
expr_unary(MemoryContext *memory, ExprKind kind, const Expr *operand)
{
    Expr *expr = operand != NULL ? expr_new(memory, kind, 1) : NULL;

    if (expr != NULL)
        expr->args[0] = operand;
    return expr;
}

Expr *
expr_binary(MemoryContext *memory, ExprKind kind, const Expr *left, const Expr *right)
{
    Expr *expr = left != NULL && right != NULL ? expr_new(memory, kind, 2) : NULL;

    if (expr != NULL) {
        expr->args[0] = left;
        expr->args[1] = right;
    }
    return expr;
}

const Expr *
expr_compare(MemoryContext *memory, Comparison comparison, const Expr *left, const Expr *right)
{
    Expr *expr = expr_binary(memory, EXPR_COMPARE, left, right);

    if (expr != NULL)
        expr->comparison = comparison;
    return expr;
}

const Expr *
expr_not(MemoryContext *memory, const Expr *operand)
{
    static const Comparison opposites[] = {
        [COMPARE_EQUAL] = COMPARE_NOT_EQUAL,    [COMPARE_NOT_EQUAL] = COMPARE_EQUAL,
        [COMPARE_LESS] = COMPARE_GREATER_EQUAL, [COMPARE_GREATER_EQUAL] = COMPARE_LESS,
        [COMPARE_GREATER] = COMPARE_LESS_EQUAL, [COMPARE_LESS_EQUAL] = COMPARE_GREATER,
        [COMPARE_IS] = COMPARE_IS_NOT,          [COMPARE_IS_NOT] = COMPARE_IS,
    };

    if (operand == NULL || operand->kind != EXPR_COMPARE)
        return expr_unary(memory, EXPR_NOT, operand);
    return expr_compare(memory, opposites[operand->comparison], operand->args[0], operand->args[1]);
}

const Expr *
expr_connect(MemoryContext *memory, ExprKind kind, Exprs conditions)
{
    Expr *expr;

    assert(conditions.count > 0);
    if (conditions.count == 1)
        return conditions.items[0];
    expr = expr_new(memory, kind, conditions.count);
    if (expr != NULL)
        memcpy(expr->args, conditions.items, conditions.count * sizeof *expr->args);
    return expr;
}

const Expr *
expr_choice(MemoryContext *memory, const Expr *condition, const Expr *chosen, const Expr *otherwise)
{
    bool has_operands = condition != NULL && chosen != NULL && otherwise != NULL;
    Expr *choice = has_operands ? expr_new(memory, EXPR_CASE, 3) : NULL;

    if (choice != NULL) {
        choice->args[0] = condition;
        choice->args[1] = chosen;
        choice->args[2] = otherwise;
    }
    return choice;
}

const Expr *
expr_call(MemoryContext *memory, const ScalarFunction *function, Exprs args)
{
    Expr *call = expr_new(memory, EXPR_FUNCTION, args.count);

    if (call != NULL) {
        call->call.function = function;
        memcpy(call->args, args.items, args.count * sizeof *call->args);
    }
    return call;
}

const Expr *
expr_row_field(MemoryContext *memory, const Expr *row, uint32_t index)
{
    Expr *call =
        expr_binary(memory, EXPR_FUNCTION, row, expr_constant(memory, value_integer(index)));

    if (call != NULL)
        call->call.function = &row_field_function;
    return call;
}

const Expr *
expr_affinity(MemoryContext *memory, const Expr *expr, Affinity affinity)
{
    Expr *converted = expr_unary(memory, EXPR_AFFINITY, expr);

    if (converted != NULL)
        converted->affinity = affinity;
    return converted;
}

const Expr *
expr_collated(MemoryContext *memory, const Expr *expr, Collation collation)
{
    Expr *key;

    if (collation == COLLATE_BINARY)
        return expr;
    key = expr_unary(memory, EXPR_COLLATION_KEY, expr);
    if (key != NULL)
        key->collation = collation;
    return key;
}

static bool
constants_identical(Value a, Value b)
{
    if (a.type != b.type)
        return false;
    if (value_has_bytes(a))
        return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
    return a.type == TYPE_NULL || a.integer == b.integer;
}

/* An expression's form says which EXPR_LET a value belongs to, so their numbers are ignored. */
static bool
details_equal(const Expr *a, const Expr *b)
{
    switch (a->kind) {
    case EXPR_CONSTANT:
        return constants_identical(a->constant, b->constant);
    case EXPR_COLUMN:
        return a == b;
    case EXPR_PARAMETER:
        return a->parameter == b->parameter;
    case EXPR_ARITHMETIC:
        return a->arithmetic == b->arithmetic;
    case EXPR_COMPARE:
        return a->comparison == b->comparison;
    case EXPR_CAST:
    case EXPR_AFFINITY:
        return a->affinity == b->affinity;
    case EXPR_COLLATION_KEY:
        return a->collation == b->collation;
    case EXPR_FUNCTION:
        return a->call.function == b->call.function && a->call.collation == b->call.collation;
    case EXPR_SUBQUERY:
        return nested_of(a)->syntax == nested_of(b)->syntax;
    default:
        return true;
    }
}

bool
expr_equal(const Expr *a, const Expr *b)
{
    if (a == b)
        return true;
    return a != NULL && b != NULL && a->kind == b->kind && details_equal(a, b) &&
           exprs_equal((Exprs){a->args, a->nargs}, (Exprs){b->args, b->nargs});
}

bool
exprs_equal(Exprs a, Exprs b)
{
    if (a.count != b.count)
        return false;
    for (uint32_t i = 0; i < a.count; i++)
        if (!expr_equal(a.items[i], b.items[i]))
            return false;
    return true;
}

uint32_t
exprs_find(Exprs exprs, const Expr *sought)
{
    for (uint32_t i = 0; i < exprs.count; i++)
        if (expr_equal(exprs.items[i], sought))
            return i;
    return NO_COLUMN;
}

bool
exprs_name_column(Exprs exprs, const LogicalColumn *column)
{
    for (uint32_t i = 0; i < exprs.count; i++)
        if (exprs.items[i] == &column->expr ||
            exprs_name_column((Exprs){exprs.items[i]->args, exprs.items[i]->nargs}, column))
            return true;
    return false;
}

static uint32_t
mix(uint64_t a, uint64_t b)
{
    return (uint32_t)(((a * 31 + b) * 0x9e3779b97f4a7c15U) >> 32);
}

uint32_t
expr_hash(const Expr *expr)
{
    uint64_t detail;

    if (expr == NULL)
        return 0;
    detail =
        expr->kind == EXPR_COLUMN ? (uintptr_t)expr : exprs_hash((Exprs){expr->args, expr->nargs});
    if (expr->kind == EXPR_SUBQUERY)
        detail += (uintptr_t)nested_of(expr)->syntax;
    if (expr->kind == EXPR_CONSTANT && expr->constant.type <= TYPE_REAL)
        detail = (uint64_t)expr->constant.integer;
    if (expr->kind == EXPR_CONSTANT && value_has_bytes(expr->constant))
        for (uint32_t i = 0; i < MIN(expr->constant.length, MAX_HASHED_BYTES); i++)
            detail = mix(detail, (uint8_t)expr->constant.bytes[i]);
    return mix(detail, expr->kind);
}

uint32_t
exprs_hash(Exprs exprs)
{
    uint32_t hash = 0;

    for (uint32_t i = 0; i < exprs.count; i++)
        hash = mix(hash, expr_hash(exprs.items[i]));
    return hash;
}

static uint32_t
own_traits(const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_COLUMN:
        return column_of(expr)->source != NULL ? HAS_LOCAL_COLUMN : HAS_OUTER_COLUMN;
    case EXPR_PARAMETER:
        return HAS_PARAMETER;
    case EXPR_FUNCTION:
        return expr->call.function->is_volatile ? HAS_VOLATILE : 0;
    case EXPR_SUBQUERY:
        return HAS_SUBQUERY | (expr->subquery->is_volatile ? HAS_VOLATILE : 0);
    default:
        return 0;
    }
}

uint32_t
expr_traits(const Expr *expr)
{
    return expr != NULL ? own_traits(expr) | exprs_traits((Exprs){expr->args, expr->nargs}) : 0;
}

uint32_t
exprs_traits(Exprs exprs)
{
    uint32_t traits = 0;

    for (uint32_t i = 0; i < exprs.count; i++)
        traits |= expr_traits(exprs.items[i]);
    return traits;
}

size_t
expr_size(const Expr *expr)
{
    size_t size = 1;

    for (uint32_t i = 0; i < expr->nargs; i++)
        size += expr_size(expr->args[i]);
    return size;
}

static Expr *
copy_node(MemoryContext *memory, const Expr *expr)
{
    Expr *copy = expr_new(memory, expr->kind, expr->nargs);

    if (copy != NULL) {
        const Expr **args = copy->args;

        *copy = *expr;
        copy->args = memcpy(args, expr->args, expr->nargs * sizeof *args);
    }
    return copy;
}

Status
expr_rewrite(MemoryContext *memory, const Expr **expr, Rewriter rewriter, void *state)
{
    const Expr *original = *expr, *replacement = NULL;
    Expr *copy = NULL;

    if (original == NULL)
        return STATUS_OK;
    TRY(rewriter(state, original, &replacement));
    if (replacement != NULL) {
        *expr = replacement;
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < original->nargs; i++) {
        const Expr *arg = original->args[i];

        TRY(expr_rewrite(memory, &arg, rewriter, state));
        if (arg == original->args[i])
            continue;
        if (copy == NULL)
            TRY_ALLOC(copy, copy_node(memory, original));
        copy->args[i] = arg;
        *expr = copy;
    }
    return STATUS_OK;
}

Status
exprs_rewrite(MemoryContext *memory, Exprs exprs, Rewriter rewriter, void *state)
{
    for (uint32_t i = 0; i < exprs.count; i++)
        TRY(expr_rewrite(memory, &exprs.items[i], rewriter, state));
    return STATUS_OK;
}

Status
node_rewrite(MemoryContext *memory, const LogicalNode *node, Rewriter rewriter, void *state)
{
    for (uint32_t i = 0; i < node_count_expr_lists(node); i++)
        TRY(exprs_rewrite(memory, node_expr_list(node, i), rewriter, state));
    return STATUS_OK;
}

static Status
substitute_column(void *state, const Expr *expr, const Expr **replacement)
{
    (void)state;
    if (expr->kind == EXPR_COLUMN)
        *replacement = column_of(expr)->replacement;
    return STATUS_OK;
}

Status
expr_substitute(MemoryContext *memory, const Expr **expr)
{
    return expr_rewrite(memory, expr, substitute_column, NULL);
}
