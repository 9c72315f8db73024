/* Functions of numbers. Most give NULL for text that is no number; abs() and round() read 0. */
#include "exec/function/function.h"
#include "exec/function/printf.h"
#include "storage/value/decimal.h"

#include <math.h>

#define MAX_ROUND_PLACES 30
#define REAL_OR_NULL (MAY_BE_REAL | MAY_BE_NULL)

/* A number, or NULL. */
static Value
strict_number(Value value)
{
    Value number;

    if (!value_has_bytes(value))
        return value;
    if (value.type == TYPE_TEXT &&
        number_parse(value.bytes, strnlen(value.bytes, value.length), &number))
        return number;
    return value_null();
}

/* NaN, which every function here passes on and value_real() makes NULL, if it is no number. */
static double
strict_real(Value value)
{
    value = strict_number(value);
    return value.type == TYPE_NULL ? NAN : value_to_real(value);
}

static Status
call_abs(FunctionCall *call, Value *result)
{
    Value value = call->args[0];

    if (value.type != TYPE_INTEGER)
        *result = value_real(fabs(value_to_real(value)));
    else if (value.integer == INT64_MIN)
        return FAIL(call->err, STATUS_ERROR, "integer overflow");
    else
        *result = value_integer(value.integer < 0 ? -value.integer : value.integer);
    return STATUS_OK;
}

/* By way of the decimal digits, so round(2.675, 2) is 2.67, as that double is a little less. */
static double
round_to_places(double real, int32_t places)
{
    Decimal decimal;
    uint64_t significand = 0;
    double scale = decimal_to_real(1, places), scaled = fabs(real) * scale;
    int64_t nearest = scaled < 0x1p40 ? (int64_t)(scaled + 0.5) : 0;

    /* Well away from a half, the product's own rounding cannot matter. */
    if (fabs(scaled - (double)nearest) < 0.499 && places <= PRINTF_LONG_DIGITS)
        return copysign((double)nearest / scale, real);
    decimal_from_real(fabs(real), -places, PRINTF_LONG_DIGITS, &decimal);
    for (int32_t i = 0; i < decimal.ndigits; i++)
        significand = significand * 10 + (uint64_t)(decimal.digits[i] - '0');
    return copysign(decimal_to_real(significand, decimal.point - decimal.ndigits), real);
}

static double
round_real(double real, double places)
{
    if (!(fabs(real) <= 0x1p52))
        return real;
    if (places < 1)
        return (double)(int64_t)(real + (real < 0 ? -0.5 : 0.5));
    return round_to_places(real, (int32_t)MIN(places, MAX_ROUND_PLACES));
}

static Status
call_round(FunctionCall *call, Value *result)
{
    int64_t places = call->nargs > 1 ? value_to_integer(call->args[1]) : 0;

    *result = value_real(round_real(value_to_real(call->args[0]), (double)places));
    return STATUS_OK;
}

static bool
round_kernel(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
             Vector *result)
{
    const Vector no_places = {LAYOUT_REAL, SHAPE_CONSTANT, .reals = &(const double){0}};

    return kernel_map_pairs(round_real, args, call->nargs > 1 ? &args[1] : &no_places, nrows,
                            buffer, result);
}

static Status
call_sign(FunctionCall *call, Value *result)
{
    double real = strict_real(call->args[0]);

    if (!isnan(real))
        *result = value_integer((real > 0) - (real < 0));
    return STATUS_OK;
}

/* ceil, floor and trunc leave an INTEGER as it is. */
static Status
call_to_whole(FunctionCall *call, Value *result)
{
    *result = strict_number(call->args[0]);
    if (result->type == TYPE_REAL)
        *result = value_real(call->function->of_one(result->real));
    return STATUS_OK;
}

static Status
call_of_one(FunctionCall *call, Value *result)
{
    *result = value_real(call->function->of_one(strict_real(call->args[0])));
    return STATUS_OK;
}

static Status
call_of_two(FunctionCall *call, Value *result)
{
    double a = strict_real(call->args[0]), b = strict_real(call->args[1]);

    if (!isnan(a) && !isnan(b))
        *result = value_real(call->function->of_two(a, b));
    return STATUS_OK;
}

static bool
of_one_kernel(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
              Vector *result)
{
    return call->nargs == 1 && kernel_map(call->call.function->of_one, args, nrows, buffer, result);
}

static bool
of_two_kernel(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
              Vector *result)
{
    return kernel_map_pairs(call->call.function->of_two, &args[0], &args[1], nrows, buffer, result);
}

static bool
to_whole_kernel(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
                Vector *result)
{
    if (args->layout != LAYOUT_REAL || !of_one_kernel(call, args, nrows, buffer, result))
        return false;
    if (args->is_integer != NULL)
        result->is_integer = memcpy(buffer->is_integer, args->is_integer, nrows);
    return true;
}

/* The logarithm of 0 is NULL, not -Inf. */
static double
natural_log(double real)
{
    return real > 0 ? log(real) : NAN;
}

static double
decimal_log(double real)
{
    return real > 0 ? log10(real) : NAN;
}

static double
binary_log(double real)
{
    return real > 0 ? log2(real) : NAN;
}

/* log(B, X) is to the base B, which must be above 1. */
static Status
call_log(FunctionCall *call, Value *result)
{
    double base = strict_real(call->args[0]);

    if (call->nargs == 1)
        return call_of_one(call, result);
    if (base > 1)
        *result = value_real(natural_log(value_to_real(call->args[1])) / log(base));
    return STATUS_OK;
}

static Status
call_pi(FunctionCall *call, Value *result)
{
    (void)call;
    *result = value_real(M_PI);
    return STATUS_OK;
}

static double
to_degrees(double radians)
{
    return radians * (180 / M_PI);
}

static double
to_radians(double degrees)
{
    return degrees * (M_PI / 180);
}

#define OF_ONE 1, 1, REAL_OR_NULL, .call = call_of_one, .kernel = of_one_kernel
#define OF_TWO 2, 2, REAL_OR_NULL, .call = call_of_two, .kernel = of_two_kernel
#define TO_WHOLE                                                                         \
    1, 1, MAY_BE_NUMBER | MAY_BE_NULL, .call = call_to_whole, .kernel = to_whole_kernel, \
                                       .bound = BOUND_SAME_TYPE

const ScalarFunction math_functions[] = {
    {"abs", 1, 1, MAY_BE_NUMBER, .call = call_abs, .bound = BOUND_MAGNITUDE, .kernel = kernel_abs},
    {"round", 1, 2, MAY_BE_REAL, .call = call_round, .kernel = round_kernel},
    {"sign", 1, 1, MAY_BE_INTEGER | MAY_BE_NULL, .call = call_sign},
    {"ceil", TO_WHOLE, .of_one = ceil},
    {"ceiling", TO_WHOLE, .of_one = ceil},
    {"floor", TO_WHOLE, .of_one = floor},
    {"trunc", TO_WHOLE, .of_one = trunc},
    {"ln", OF_ONE, .of_one = natural_log},
    {"log", 1, 2, REAL_OR_NULL, .call = call_log, .kernel = of_one_kernel, .of_one = decimal_log},
    {"log10", OF_ONE, .of_one = decimal_log},
    {"log2", OF_ONE, .of_one = binary_log},
    {"exp", OF_ONE, .of_one = exp},
    {"sqrt", OF_ONE, .of_one = sqrt},
    {"pow", OF_TWO, .of_two = pow},
    {"power", OF_TWO, .of_two = pow},
    {"mod", OF_TWO, .of_two = fmod},
    {"pi", 0, 0, MAY_BE_REAL, .call = call_pi},
    {"degrees", OF_ONE, .of_one = to_degrees},
    {"radians", OF_ONE, .of_one = to_radians},
    {"sin", OF_ONE, .of_one = sin},
    {"cos", OF_ONE, .of_one = cos},
    {"tan", OF_ONE, .of_one = tan},
    {"asin", OF_ONE, .of_one = asin},
    {"acos", OF_ONE, .of_one = acos},
    {"atan", OF_ONE, .of_one = atan},
    {"atan2", OF_TWO, .of_two = atan2},
    {"sinh", OF_ONE, .of_one = sinh},
    {"cosh", OF_ONE, .of_one = cosh},
    {"tanh", OF_ONE, .of_one = tanh},
    {"asinh", OF_ONE, .of_one = asinh},
    {"acosh", OF_ONE, .of_one = acosh},
    {"atanh", OF_ONE, .of_one = atanh},
    {0},
};
