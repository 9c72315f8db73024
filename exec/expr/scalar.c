/* Applying one node of an expression to single values. */
#include "exec/expr/scalar.h"

#include "storage/value/ascii.h"

static Status
convert(const Expr *expr, Value value, MemoryContext *memory, Value *result)
{
    NumberText room;

    *result = expr->kind == EXPR_CAST ? value_cast(value, expr->affinity, &room)
                                      : value_apply_affinity(value, expr->affinity, &room);
    return value_has_bytes(value) ? STATUS_OK : value_keep(result, memory);
}

static Status
collation_key(Collation collation, Value value, MemoryContext *memory, Value *key)
{
    char *lowered;
    size_t ncompared;

    *key = value;
    if (value.type != TYPE_TEXT || collation == COLLATE_BINARY)
        return STATUS_OK;
    if (collation == COLLATE_RTRIM) {
        while (key->length > 0 && key->bytes[key->length - 1] == ' ')
            key->length--;
        return STATUS_OK;
    }
    TRY_ALLOC(lowered, context_alloc(memory, value.length));
    ncompared = strnlen(value.bytes, value.length);
    for (size_t i = 0; i < ncompared; i++)
        lowered[i] = ascii_lower(value.bytes[i]);
    memset(lowered + ncompared, 0, value.length - ncompared);
    key->bytes = lowered;
    return STATUS_OK;
}

Status
scalar_apply(const Expr *expr, FunctionCall *call, Value *result)
{
    const Value *args = call->args;

    switch (expr->kind) {
    case EXPR_ARITHMETIC:
        *result = value_arithmetic(expr->arithmetic, args[0], args[1]);
        return STATUS_OK;
    case EXPR_COMPARE:
        *result = truth_to_value(truth_of_comparison(expr->comparison, args[0], args[1]));
        return STATUS_OK;
    case EXPR_NOT:
        *result = truth_to_value(TRUTH_TRUE - truth_of_value(args[0]));
        return STATUS_OK;
    case EXPR_IS_NULL:
        *result = value_integer(args[0].type == TYPE_NULL);
        return STATUS_OK;
    case EXPR_IS_TRUE:
        *result = value_integer(value_is_true(args[0]));
        return STATUS_OK;
    case EXPR_CAST:
    case EXPR_AFFINITY:
        return convert(expr, args[0], call->memory, result);
    case EXPR_COLLATION_KEY:
        return collation_key(expr->collation, args[0], call->memory, result);
    default:
        assert(expr->kind == EXPR_FUNCTION);
        call->function = expr->call.function;
        call->collation = expr->call.collation;
        return function_invoke(call, result);
    }
}
