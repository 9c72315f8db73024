/*
 * Arithmetic on numeric vectors.
 *
 * The loops compute every row, NULL or not, and only note whether some row was unusual. A mix of
 * INTEGERs and REALs is computed in doubles: a sum or product of two integers is exact there while
 * it stays below 2^53, and the few rows that do not are redone by the scalar rule.
 */
#include "exec/kernel/kernels.h"

#include <math.h>

/* Which operand is constant, if either. */
typedef enum Operands { BOTH_FLAT, LEFT_CONSTANT, RIGHT_CONSTANT } Operands;

/* Returns whether every result is a number below 2^53, and no product is -0.0. */
static ALWAYS_INLINE bool
real_loop(Arithmetic operation, Operands operands, double *restrict out, const double *a,
          const double *b, size_t count)
{
    uint64_t unusual = 0;

    for (size_t i = 0; i < count; i++) {
        double x = a[operands == LEFT_CONSTANT ? 0 : i], y = b[operands == RIGHT_CONSTANT ? 0 : i];

        out[i] = operation == ARITHMETIC_ADD        ? x + y
                 : operation == ARITHMETIC_SUBTRACT ? x - y
                 : operation == ARITHMETIC_MULTIPLY ? x * y
                                                    : x / y;
        unusual |= real_bits(0x1p53) - 1 - (real_bits(out[i]) & INT64_MAX);
        /* This keeps the sign bit only if no other is set, so it finds a product of -0.0. */
        if (operation == ARITHMETIC_MULTIPLY)
            unusual |= real_bits(out[i]) & -real_bits(out[i]);
    }
    return unusual >> 63 == 0;
}

/* Returns whether no row overflowed. */
static ALWAYS_INLINE bool
sum_loop(Arithmetic operation, Operands operands, int64_t *restrict out, const int64_t *a,
         const int64_t *b, size_t count)
{
    uint64_t overflowed = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t x = (uint64_t)a[operands == LEFT_CONSTANT ? 0 : i];
        uint64_t y = (uint64_t)b[operands == RIGHT_CONSTANT ? 0 : i];
        uint64_t sum = operation == ARITHMETIC_ADD ? x + y : x - y;

        out[i] = (int64_t)sum;
        overflowed |= (x ^ sum) & (operation == ARITHMETIC_ADD ? y ^ sum : x ^ y);
    }
    return overflowed >> 63 == 0;
}

static ALWAYS_INLINE bool
loop_of(bool reals, Arithmetic operation, Operands operands, void *out, const void *a,
        const void *b, size_t count)
{
    return reals ? real_loop(operation, operands, out, a, b, count)
                 : sum_loop(operation, operands, out, a, b, count);
}

/* An operation that commutes has its constant on the right. */
static ALWAYS_INLINE bool
loop_by_shape(bool reals, Arithmetic operation, void *out, const Vector *a, const Vector *b,
              size_t count)
{
    if (b->shape == SHAPE_CONSTANT)
        return loop_of(reals, operation, RIGHT_CONSTANT, out, a->data, b->data, count);
    if (a->shape == SHAPE_CONSTANT &&
        (operation == ARITHMETIC_SUBTRACT || operation == ARITHMETIC_DIVIDE))
        return loop_of(reals, operation, LEFT_CONSTANT, out, a->data, b->data, count);
    return loop_of(reals, operation, BOTH_FLAT, out, a->data, b->data, count);
}

static ALWAYS_INLINE bool
loop_by_operation(Arithmetic operation, void *out, const Vector *a, const Vector *b, size_t count)
{
    bool reals = a->layout == LAYOUT_REAL;

    switch (operation) {
    case ARITHMETIC_ADD:
        return reals ? loop_by_shape(true, ARITHMETIC_ADD, out, a, b, count)
                     : loop_by_shape(false, ARITHMETIC_ADD, out, a, b, count);
    case ARITHMETIC_SUBTRACT:
        return reals ? loop_by_shape(true, ARITHMETIC_SUBTRACT, out, a, b, count)
                     : loop_by_shape(false, ARITHMETIC_SUBTRACT, out, a, b, count);
    case ARITHMETIC_MULTIPLY:
        return loop_by_shape(true, ARITHMETIC_MULTIPLY, out, a, b, count);
    default:
        return loop_by_shape(true, ARITHMETIC_DIVIDE, out, a, b, count);
    }
}

SIMD_KERNEL(bool, compute_in_lanes,
            (Arithmetic operation, void *out, const Vector *a, const Vector *b, size_t count),
            (operation, out, a, b, count), loop_by_operation(operation, out, a, b, count))

static bool
multiply_integers(int64_t *restrict out, const int64_t *a, const int64_t *b, size_t b_step,
                  size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (UNLIKELY(__builtin_mul_overflow(a[i], b[i * b_step], &out[i])))
            return false;
    return true;
}

/* By multiplication (Granlund and Montgomery, PLDI 1994), for a divisor above 1. */
static void
divide_by_constant(bool remainder, int64_t *restrict out, const int64_t *a, uint64_t divisor,
                   size_t count)
{
    uint32_t shift = bit_width(divisor - 1) - 1;
    uint64_t inverse = (uint64_t)((((unsigned __int128)1 << (64 + shift)) - 1) / divisor) + 1;

    for (size_t i = 0; i < count; i++) {
        uint64_t sign = (uint64_t)(a[i] >> 63), magnitude = ((uint64_t)a[i] ^ sign) - sign;
        uint64_t quotient = (uint64_t)((unsigned __int128)magnitude * inverse >> 64) >> shift;

        out[i] = (int64_t)(((remainder ? magnitude - quotient * divisor : quotient) ^ sign) - sign);
    }
}

/* The flag of a row, of a vector that may have no flags. */
static bool
flag_at(const Vector *vector, const uint8_t *flags, uint32_t row)
{
    return flags != NULL && flags[vector_entry(vector, row)];
}

/* Redo one row by the scalar rule. False if its result does not fit the vector's layout. */
static bool
redo_row(Arithmetic operation, const Vector *a, const Vector *b, uint32_t row, uint32_t nrows,
         VectorBuffer *buffer, Vector *result)
{
    Value value = value_arithmetic(operation, vector_value(a, row), vector_value(b, row));

    if (value.type == TYPE_NULL) {
        if (result->nulls == NULL)
            result->nulls = memset(buffer->nulls, 0, nrows);
        buffer->nulls[row] = 1;
        buffer->integers[row] = 0;
        return true;
    }
    if (result->layout == LAYOUT_INTEGER) {
        buffer->integers[row] = value.integer;
        return value.type == TYPE_INTEGER;
    }
    buffer->reals[row] = value_to_real(value);
    if (value.type == TYPE_REAL)
        return !flag_at(result, result->is_integer, row);
    return value.integer >= -MAX_EXACT_INTEGER && value.integer <= MAX_EXACT_INTEGER;
}

/* The operations that have no vector instruction, with their usual case inline. */
static bool
compute_integer_rows(Arithmetic operation, const Vector *a, const Vector *b, uint32_t nrows,
                     VectorBuffer *buffer, Vector *result)
{
    size_t a_step = a->shape == SHAPE_FLAT, b_step = b->shape == SHAPE_FLAT;
    int64_t *out = buffer->integers;

    for (uint32_t i = 0; i < nrows; i++) {
        int64_t x = a->integers[i * a_step], y = b->integers[i * b_step];

        if (operation == ARITHMETIC_DIVIDE && y > 0)
            out[i] = x / y;
        else if (operation == ARITHMETIC_REMAINDER && y > 0)
            out[i] = x % y;
        else if (operation == ARITHMETIC_BIT_AND)
            out[i] = x & y;
        else if (operation == ARITHMETIC_BIT_OR)
            out[i] = x | y;
        else if (operation == ARITHMETIC_SHIFT_LEFT && (uint64_t)y < 64)
            out[i] = (int64_t)((uint64_t)x << y);
        else if (operation == ARITHMETIC_SHIFT_RIGHT && (uint64_t)y < 64)
            out[i] = x >> y;
        else if (!redo_row(operation, a, b, i, nrows, buffer, result))
            return false;
    }
    return true;
}

static bool
compute_integers(Arithmetic operation, const Vector *a, const Vector *b, uint32_t nrows,
                 VectorBuffer *buffer, Vector *result)
{
    if (operation <= ARITHMETIC_SUBTRACT)
        return compute_in_lanes(operation, buffer->data, a, b, nrows);
    if (operation == ARITHMETIC_MULTIPLY)
        return multiply_integers(buffer->integers, a->integers, b->integers, b->shape == SHAPE_FLAT,
                                 nrows);
    if (operation > ARITHMETIC_REMAINDER || b->shape == SHAPE_FLAT || b->integers[0] <= 1)
        return compute_integer_rows(operation, a, b, nrows, buffer, result);
    divide_by_constant(operation == ARITHMETIC_REMAINDER, buffer->integers, a->integers,
                       (uint64_t)b->integers[0], nrows);
    return true;
}

static bool
compute_reals(Arithmetic operation, const Vector *a, const Vector *b, uint32_t nrows,
              VectorBuffer *buffer, Vector *result)
{
    const uint8_t *truncated = operation == ARITHMETIC_DIVIDE ? result->is_integer : NULL;

    if (operation > ARITHMETIC_DIVIDE)
        return false;
    if (compute_in_lanes(operation, buffer->data, a, b, nrows) && truncated == NULL)
        return true;
    for (uint32_t i = 0; i < nrows; i++) {
        bool is_integer = flag_at(result, result->is_integer, i);
        double limit = !is_integer ? INFINITY : truncated != NULL ? 0 : 0x1p53;

        buffer->reals[i] += is_integer ? 0.0 : -0.0; /* the INTEGER 0 has no sign */
        if (!(fabs(buffer->reals[i]) < limit) &&
            !redo_row(operation, a, b, i, nrows, buffer, result))
            return false;
    }
    return true;
}

/* The rows that are flagged in `both` vectors, or else in either; NULL if plainly none is. */
static const uint8_t *
combine_flags(const Vector *a, const uint8_t *a_flags, const Vector *b, const uint8_t *b_flags,
              bool both, uint32_t nrows, uint8_t *restrict out)
{
    bool a_is_uniform = a_flags == NULL || a->shape == SHAPE_CONSTANT;
    const uint8_t *others = a_is_uniform ? b_flags : a_flags;

    if (!a_is_uniform && b_flags != NULL && b->shape != SHAPE_CONSTANT) {
        for (uint32_t i = 0; i < nrows; i++)
            out[i] = both ? a_flags[i] & b_flags[i] : a_flags[i] | b_flags[i];
        return out;
    }
    if ((a_is_uniform ? flag_at(a, a_flags, 0) : flag_at(b, b_flags, 0)) != both)
        return both ? NULL : memset(out, 1, nrows);
    if (a_is_uniform && (others == NULL || b->shape == SHAPE_CONSTANT))
        return flag_at(b, others, 0) ? memset(out, 1, nrows) : NULL;
    return memcpy(out, others, nrows);
}

bool
kernel_arithmetic(Arithmetic operation, const Vector *a, const Vector *b, uint32_t nrows,
                  VectorBuffer *buffer, Vector *result)
{
    assert(a->shape != SHAPE_CONSTANT || b->shape != SHAPE_CONSTANT);
    if (a->layout != b->layout || a->layout > LAYOUT_REAL)
        return false;
    if (a->shape == SHAPE_CONSTANT &&
        (operation == ARITHMETIC_ADD || operation == ARITHMETIC_MULTIPLY)) {
        const Vector *constant = a;

        a = b;
        b = constant;
    }
    *result = (Vector){.layout = a->layout, .data = buffer->data};
    result->nulls = combine_flags(a, a->nulls, b, b->nulls, false, nrows, buffer->nulls);
    if (a->layout == LAYOUT_INTEGER)
        return compute_integers(operation, a, b, nrows, buffer, result);
    result->is_integer =
        combine_flags(a, a->is_integer, b, b->is_integer, true, nrows, buffer->is_integer);
    return compute_reals(operation, a, b, nrows, buffer, result);
}
