/*
 * SQLite's rules of affinity and collation. Both depend on how an expression is written: a column
 * has an affinity, and +column has none. So an Operand carries them beside the expression while it
 * is bound. They end up as explicit conversions of a comparison's operands, and no later stage sees
 * them.
 */
#pragma once

#include "engine/logical/expression.h"

typedef enum CollationStrength {
    COLLATION_ABSENT,
    COLLATION_OF_COLUMN,
    COLLATION_EXPLICIT,
} CollationStrength;

typedef struct Operand {
    const Expr *expr;
    Affinity affinity;
    bool keeps_numbers; /* SQLite's FLEXNUM: a numeric affinity that leaves 1.0 and 1 as they are */
    Collation collation; /* COLLATE_BINARY if absent */
    CollationStrength strength;

    /*
     * The types that the expression can have, as a TypeSet without NULL. Text that a numeric
     * affinity has left as it was does not count, because no comparison would convert it either.
     */
    uint32_t types;
    const char *declared_type; /* if it is a table's column */
} Operand;

/* How both sides of a comparison are converted. */
typedef struct OperandConversion {
    Affinity affinity;
    Collation collation;
} OperandConversion;

/* What a column, or a CAST, of this affinity can hold. */
uint32_t affinity_types(Affinity affinity);

/* Let `result` take over the first COLLATE among the operands that it is computed from. */
void operand_inherit_collation(Operand *result, const Operand *from);

OperandConversion conversion_between(const Operand *left, const Operand *right);
const Expr *operand_convert(MemoryContext *memory, const Operand *operand,
                            OperandConversion conversion);
const Expr *operand_compare(MemoryContext *memory, Comparison comparison, const Operand *left,
                            const Operand *right);

/* What to group or sort on. */
static inline const Expr *
operand_key(MemoryContext *memory, const Operand *operand)
{
    return expr_collated(memory, operand->expr, operand->collation);
}

/* Widen the description of a compound's column with that of its next term. */
void operand_unite(Operand *column, const Operand *next);
