/* Arithmetic: integers overflow into REAL, and division by zero is NULL. */
#include "storage/value/value.h"

/* A negative distance shifts the other way. */
static int64_t
shift(int64_t bits, int64_t distance, bool left)
{
    if (distance < 0) {
        left = !left;
        distance = distance > -64 ? -distance : 64;
    }
    if (left)
        return distance >= 64 ? 0 : (int64_t)((uint64_t)bits << distance);
    return bits >> MIN(distance, 63);
}

/* False if the result is no integer, for overflow or a divisor of zero. */
static bool
integer_arithmetic(Arithmetic operation, int64_t a, int64_t b, int64_t *result)
{
    switch (operation) {
    case ARITHMETIC_ADD:
        return !__builtin_add_overflow(a, b, result);
    case ARITHMETIC_SUBTRACT:
        return !__builtin_sub_overflow(a, b, result);
    case ARITHMETIC_MULTIPLY:
        return !__builtin_mul_overflow(a, b, result);
    case ARITHMETIC_DIVIDE:
        if (b == 0 || (b == -1 && a == INT64_MIN))
            return false;
        *result = a / b;
        return true;
    case ARITHMETIC_REMAINDER:
        if (b == 0)
            return false;
        *result = b == -1 ? 0 : a % b;
        return true;
    case ARITHMETIC_BIT_AND:
        *result = a & b;
        return true;
    case ARITHMETIC_BIT_OR:
        *result = a | b;
        return true;
    default:
        *result = shift(a, b, operation == ARITHMETIC_SHIFT_LEFT);
        return true;
    }
}

static Value
real_arithmetic(Arithmetic operation, double a, double b)
{
    switch (operation) {
    case ARITHMETIC_ADD:
        return value_real(a + b);
    case ARITHMETIC_SUBTRACT:
        return value_real(a - b);
    case ARITHMETIC_MULTIPLY:
        return value_real(a * b);
    default:
        return b == 0 ? value_null() : value_real(a / b);
    }
}

/* From % on, the operators cast their operands to integers: 7.9 % 3.9 is 1.0. */
static Value
truncating_arithmetic(Arithmetic operation, Value a, Value b)
{
    int64_t result;

    if (!integer_arithmetic(operation, value_to_integer(a), value_to_integer(b), &result))
        return value_null();
    if (operation == ARITHMETIC_REMAINDER &&
        (value_to_number(a).type == TYPE_REAL || value_to_number(b).type == TYPE_REAL))
        return value_real((double)result);
    return value_integer(result);
}

Value
value_arithmetic(Arithmetic operation, Value a, Value b)
{
    int64_t result;

    if (a.type == TYPE_NULL || b.type == TYPE_NULL)
        return value_null();
    if (operation >= ARITHMETIC_REMAINDER)
        return truncating_arithmetic(operation, a, b);
    a = value_to_number(a);
    b = value_to_number(b);
    if (a.type == TYPE_INTEGER && b.type == TYPE_INTEGER &&
        integer_arithmetic(operation, a.integer, b.integer, &result))
        return value_integer(result);
    return real_arithmetic(operation, value_to_real(a), value_to_real(b));
}
