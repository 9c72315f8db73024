/*
 * sum, total and avg.
 *
 * Integers are added exactly and apart from REALs, so a sum overflows only if its final value does.
 * SQLite also fails when a running sum does, which depends on the order of the rows.
 */
#include "exec/aggregate/functions/states.h"

/*
 * Add a value or, with a `sign` of -1, take it out. Only text that is wholly an integer adds as
 * one: sum('3') is 3, but sum('3x') is 3.0. As in SQLite, a sum that has seen a REAL stays one:
 * over 0.5, 1 and 2, frames of one row give 0.5, 1.0 and 2.0.
 */
static ALWAYS_INLINE void
sum_add(SumState *sum, Value value, int sign)
{
    Value number;

    if (value.type == TYPE_NULL)
        return;
    if (value.type == TYPE_TEXT && number_parse(value.bytes, value.length, &number))
        value = number;
    sum->count += sign;
    if (value.type == TYPE_INTEGER) {
        sum->integers += (WideSum)sign * value.integer;
    } else {
        real_sum_add(&sum->reals,
                     sign * (value.type == TYPE_REAL ? value.real : value_to_real(value)));
        sum->is_real = true;
    }
}

static Status
sum_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    (void)context;
    (void)position;
    sum_add(state, args[0], 1);
    return STATUS_OK;
}

static void
sum_inverse(const AggregateContext *context, void *state, const Value *args)
{
    (void)context;
    sum_add(state, args[0], -1);
}

static Status
sum_merge(const AggregateContext *context, void *state, const void *from)
{
    SumState *sum = state;
    const SumState *other = from;

    (void)context;
    sum->integers += other->integers;
    real_sum_merge(&sum->reals, other->reals);
    sum->count += other->count;
    sum->is_real |= other->is_real;
    return STATUS_OK;
}

static double
sum_as_real(const SumState *state)
{
    RealSum total = state->reals;
    WideSum rest = state->integers;

    if (rest == 0)
        return real_sum_value(total);
    while (rest > MAX_EXACT_INTEGER || rest < -MAX_EXACT_INTEGER) {
        double part = (double)rest;

        real_sum_add(&total, part);
        rest -= (WideSum)part;
    }
    real_sum_add(&total, (double)(int64_t)rest);
    return real_sum_value(total);
}

static Status
sum_final(const AggregateContext *context, void *state, Value *result)
{
    const SumState *sum = state;
    SumVariant variant = context->call->function->variant;

    if (sum->count == 0 && variant != SUM_TOTAL)
        *result = value_null();
    else if (variant == SUM_AVERAGE)
        *result = value_real(sum_as_real(sum) / (double)sum->count);
    else if (variant == SUM_TOTAL || sum->is_real)
        *result = value_real(sum_as_real(sum));
    else if (sum->integers >= INT64_MIN && sum->integers <= INT64_MAX)
        *result = value_integer((int64_t)sum->integers);
    else
        return FAIL(context->err, STATUS_ERROR, "integer overflow");
    return STATUS_OK;
}

static int64_t
multiply_saturating(int64_t value, uint64_t count)
{
    int64_t product;

    if (__builtin_mul_overflow(value, count, &product))
        return value < 0 ? INT64_MIN : INT64_MAX;
    return product;
}

/* Infinities of both signs add up to NULL, as do no rows. */
Domain
sum_domain(Domain argument, uint64_t max_rows)
{
    Domain sum = domain_of_types(MAY_BE_NULL | (argument.types & MAY_BE_NUMBER));

    if (argument.types & MAY_BE_STRING)
        return domain_of_types(MAY_BE_NULL | MAY_BE_NUMBER);
    if (argument.types & MAY_BE_INTEGER) {
        sum.min = MIN(argument.min, multiply_saturating(argument.min, max_rows));
        sum.max = MAX(argument.max, multiply_saturating(argument.max, max_rows));
    }
    return sum;
}

static const AggregateMethods sum_methods = {
    .state_bytes = sizeof(SumState),
    .step = sum_step,
    .inverse = sum_inverse,
    .merge = sum_merge,
    .final = sum_final,
};

static const Value zero = {.type = TYPE_REAL, .real = 0};

const AggregateFunction sum_aggregates[] = {
    {"sum", 1, 1, &sum_methods, .domain = sum_domain, .reduction = REDUCE_SUM,
     .variant = SUM_PLAIN},
    {"total", 1, 1, &sum_methods, MAY_BE_REAL | MAY_BE_NULL, .empty_result = &zero,
     .reduction = REDUCE_SUM, .variant = SUM_TOTAL},
    {"avg", 1, 1, &sum_methods, MAY_BE_REAL | MAY_BE_NULL, .reduction = REDUCE_SUM,
     .variant = SUM_AVERAGE},
    {0},
};
