/* SQLite's rules of affinity and collation. */
#include "engine/binder/operand.h"

static bool
is_numeric(Affinity affinity)
{
    return affinity >= AFFINITY_NUMERIC;
}

uint32_t
affinity_types(Affinity affinity)
{
    if (is_numeric(affinity))
        return MAY_BE_NUMBER | MAY_BE_BLOB;
    return affinity == AFFINITY_TEXT ? MAY_BE_STRING : MAY_BE_NUMBER | MAY_BE_STRING;
}

void
operand_inherit_collation(Operand *result, const Operand *from)
{
    if (result->strength != COLLATION_EXPLICIT && from->strength == COLLATION_EXPLICIT) {
        result->strength = COLLATION_EXPLICIT;
        result->collation = from->collation;
    }
}

OperandConversion
conversion_between(const Operand *left, const Operand *right)
{
    OperandConversion conversion = {AFFINITY_NONE,
                                    (right->strength > left->strength ? right : left)->collation};

    if (is_numeric(left->affinity) || is_numeric(right->affinity))
        conversion.affinity = AFFINITY_NUMERIC;
    else if (left->affinity == AFFINITY_NONE || right->affinity == AFFINITY_NONE)
        conversion.affinity = MAX(left->affinity, right->affinity);
    return conversion;
}

static const Expr *
convert_constant(MemoryContext *memory, const Expr *constant, Affinity affinity)
{
    NumberText room;
    Value value = value_apply_affinity(constant->constant, affinity, &room);

    if (value.type == constant->constant.type)
        return constant;
    if (value_has_bytes(value) &&
        (value.bytes = context_copy(memory, value.bytes, value.length)) == NULL)
        return NULL;
    return expr_constant(memory, value);
}

const Expr *
operand_convert(MemoryContext *memory, const Operand *operand, OperandConversion conversion)
{
    static const uint8_t changed_types[] = {
        [AFFINITY_TEXT] = MAY_BE_NUMBER,
        [AFFINITY_NUMERIC] = MAY_BE_TEXT,
        [AFFINITY_REAL] = MAY_BE_TEXT | MAY_BE_INTEGER,
    };
    const Expr *expr = operand->expr;
    uint32_t changed = changed_types[conversion.affinity];

    if (operand->affinity == AFFINITY_REAL)
        changed &= ~(uint32_t)MAY_BE_INTEGER;
    if ((operand->types & changed) != 0)
        expr = (expr->kind == EXPR_CONSTANT ? convert_constant
                                            : expr_affinity)(memory, expr, conversion.affinity);
    return expr_collated(memory, expr, conversion.collation);
}

const Expr *
operand_compare(MemoryContext *memory, Comparison comparison, const Operand *left,
                const Operand *right)
{
    OperandConversion conversion = conversion_between(left, right);

    return expr_compare(memory, comparison, operand_convert(memory, left, conversion),
                        operand_convert(memory, right, conversion));
}

/* The first affinity holds, unless some term could yield a value that it would have converted. */
void
operand_unite(Operand *column, const Operand *next)
{
    if (column->affinity == AFFINITY_NONE)
        column->affinity = next->affinity;
    column->types |= next->types;
    if (column->affinity >= AFFINITY_TEXT &&
        (column->types & ~affinity_types(column->affinity)) != 0)
        column->affinity = AFFINITY_BLOB;
    if (column->strength == COLLATION_ABSENT) {
        column->strength = next->strength;
        column->collation = next->collation;
    }
}
