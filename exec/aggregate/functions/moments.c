/*
 * Variance, standard deviation and correlation, with PostgreSQL's meaning. Text counts as the
 * number that it starts with, as in avg.
 *
 * A state sums the deviations from its first value, and their products, in pairs of doubles
 * (Dekker, 1971). The shift keeps a large mean from swamping the spread and makes the variance of
 * equal values exactly 0; the precision keeps the order of the rows from showing.
 */
#include "exec/aggregate/functions/states.h"

#include <math.h>

/* One variable. */
typedef struct Moments {
    double origin;
    RealSum sum, squares; /* of value - origin */
} Moments;

typedef struct VarianceState {
    int64_t count;
    Moments x;
} VarianceState;

typedef struct CorrelationState {
    int64_t count;
    Moments x, y;
    RealSum products;
} CorrelationState;

static RealSum
pair_add(RealSum a, RealSum b)
{
    real_sum_merge(&a, b);
    return a;
}

static RealSum
pair_difference(double a, double b)
{
    RealSum difference = {a, 0};

    real_sum_add(&difference, -b);
    return difference;
}

static RealSum
pair_multiply(RealSum a, RealSum b)
{
    double product = a.sum * b.sum;

    return (RealSum){product, fma(a.sum, b.sum, -product) + (a.sum * b.error + a.error * b.sum) +
                                  a.error * b.error};
}

static RealSum
pair_scale(RealSum a, int64_t count)
{
    return pair_multiply(a, (RealSum){(double)count, 0});
}

/* Returns the deviation. */
static RealSum
moments_add(Moments *moments, int64_t count, Value value)
{
    double real = value.type == TYPE_REAL ? value.real : value_to_real(value);
    RealSum deviation;

    if (count == 0)
        moments->origin = real;
    deviation = pair_difference(real, moments->origin);
    real_sum_merge(&moments->sum, deviation);
    real_sum_merge(&moments->squares, pair_multiply(deviation, deviation));
    return deviation;
}

/* The sum of (x + dx)(y + dy), from that of xy. */
static RealSum
products_shifted(RealSum products, int64_t count, RealSum x_sum, RealSum dx, RealSum y_sum,
                 RealSum dy)
{
    products = pair_add(products, pair_add(pair_multiply(x_sum, dy), pair_multiply(y_sum, dx)));
    return pair_add(products, pair_scale(pair_multiply(dx, dy), count));
}

/* Returns how far the other's origin lies from this one's. */
static RealSum
moments_merge(Moments *moments, const Moments *from, int64_t from_count)
{
    RealSum shift = pair_difference(from->origin, moments->origin);

    real_sum_merge(&moments->sum, pair_add(from->sum, pair_scale(shift, from_count)));
    real_sum_merge(&moments->squares,
                   products_shifted(from->squares, from_count, from->sum, shift, from->sum, shift));
    return shift;
}

/* The covariance times the square of the count; NaN if anything was infinite. */
static double
scaled_covariance(RealSum products, int64_t count, RealSum x_sum, RealSum y_sum)
{
    RealSum result =
        pair_add(pair_scale(products, count), pair_scale(pair_multiply(x_sum, y_sum), -1));

    return result.sum + result.error;
}

static double
scaled_variance(const Moments *moments, int64_t count)
{
    return scaled_covariance(moments->squares, count, moments->sum, moments->sum);
}

static Status
variance_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    VarianceState *variance = state;

    (void)context;
    (void)position;
    if (args[0].type != TYPE_NULL)
        (void)moments_add(&variance->x, variance->count++, args[0]);
    return STATUS_OK;
}

static Status
variance_merge(const AggregateContext *context, void *state, const void *from)
{
    VarianceState *variance = state;
    const VarianceState *other = from;

    (void)context;
    if (variance->count == 0) {
        *variance = *other;
    } else if (other->count > 0) {
        (void)moments_merge(&variance->x, &other->x, other->count);
        variance->count += other->count;
    }
    return STATUS_OK;
}

static Status
variance_final(const AggregateContext *context, void *state, Value *result)
{
    const VarianceState *variance = state;
    AggregateKind kind = context->call->function->kind;
    bool of_sample = kind == AGGREGATE_VAR_SAMP || kind == AGGREGATE_STDDEV_SAMP;
    double count = (double)variance->count, real;

    *result = value_null();
    if (variance->count <= of_sample)
        return STATUS_OK;
    real = scaled_variance(&variance->x, variance->count) / (count * (count - of_sample));
    if (kind == AGGREGATE_STDDEV_SAMP || kind == AGGREGATE_STDDEV_POP)
        real = sqrt(real);
    *result = value_real(real);
    return STATUS_OK;
}

const AggregateMethods variance_methods = {
    .state_bytes = sizeof(VarianceState),
    .step = variance_step,
    .merge = variance_merge,
    .final = variance_final,
};

static Status
correlation_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    CorrelationState *both = state;

    (void)context;
    (void)position;
    if (args[0].type == TYPE_NULL || args[1].type == TYPE_NULL)
        return STATUS_OK;
    real_sum_merge(&both->products, pair_multiply(moments_add(&both->x, both->count, args[0]),
                                                  moments_add(&both->y, both->count, args[1])));
    both->count++;
    return STATUS_OK;
}

static Status
correlation_merge(const AggregateContext *context, void *state, const void *from)
{
    CorrelationState *both = state;
    const CorrelationState *other = from;

    (void)context;
    if (both->count == 0) {
        *both = *other;
    } else if (other->count > 0) {
        RealSum dx = moments_merge(&both->x, &other->x, other->count);
        RealSum dy = moments_merge(&both->y, &other->y, other->count);

        real_sum_merge(&both->products, products_shifted(other->products, other->count,
                                                         other->x.sum, dx, other->y.sum, dy));
        both->count += other->count;
    }
    return STATUS_OK;
}

static Status
correlation_final(const AggregateContext *context, void *state, Value *result)
{
    const CorrelationState *both = state;
    double x = scaled_variance(&both->x, both->count), y = scaled_variance(&both->y, both->count);
    double spread = isnormal(x * y) ? sqrt(x * y) : sqrt(x) * sqrt(y);
    double real = scaled_covariance(both->products, both->count, both->x.sum, both->y.sum) / spread;

    (void)context;
    *result = x > 0 && y > 0 ? value_real(real > 1 ? 1 : real < -1 ? -1 : real) : value_null();
    return STATUS_OK;
}

const AggregateMethods correlation_methods = {
    .state_bytes = sizeof(CorrelationState),
    .step = correlation_step,
    .merge = correlation_merge,
    .final = correlation_final,
};
