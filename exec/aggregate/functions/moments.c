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

#define BLOCK_ROWS 256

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

static ALWAYS_INLINE RealSum
pair_difference(double a, double b)
{
    RealSum difference = {a, 0};

    real_sum_add(&difference, -b);
    return difference;
}

static ALWAYS_INLINE RealSum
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
static ALWAYS_INLINE RealSum
moments_add(Moments *moments, int64_t count, double real)
{
    RealSum deviation;

    if (count == 0)
        moments->origin = real;
    deviation = pair_difference(real, moments->origin);
    real_sum_merge(&moments->sum, deviation);
    real_sum_merge(&moments->squares, pair_multiply(deviation, deviation));
    return deviation;
}

static ALWAYS_INLINE void
correlation_add(CorrelationState *both, double x, double y)
{
    real_sum_merge(&both->products, pair_multiply(moments_add(&both->x, both->count, x),
                                                  moments_add(&both->y, both->count, y)));
    both->count++;
}

/* False for NULL. */
static ALWAYS_INLINE bool
read_number(const Vector *numbers, uint32_t row, double *real)
{
    uint32_t entry = vector_entry(numbers, row);

    *real =
        numbers->layout == LAYOUT_REAL ? numbers->reals[entry] : (double)numbers->integers[entry];
    return numbers->nulls == NULL || !numbers->nulls[entry];
}

/* The rows that are not NULL are listed first, since a test for each would be mispredicted. */
static ALWAYS_INLINE void
numbers_loop(uint8_t *states, const uint32_t *groups, uint32_t row_mask, const Vector *args,
             uint32_t nrows, bool has_two)
{
    const Vector first = args[0], second = args[has_two];
    double x[BLOCK_ROWS], y[BLOCK_ROWS];
    uint32_t offsets[BLOCK_ROWS];

    for (uint32_t row = 0; row < nrows;) {
        uint32_t count = 0;

        for (uint32_t end = MIN(row + BLOCK_ROWS, nrows); row < end; row++) {
            bool has_x = read_number(&first, row, &x[count]);
            bool has_y = !has_two || read_number(&second, row, &y[count]);

            offsets[count] = groups[row & row_mask];
            count += has_x & has_y;
        }
        for (uint32_t i = 0; i < count; i++) {
            VarianceState *variance = (VarianceState *)(states + offsets[i]);

            if (has_two)
                correlation_add((CorrelationState *)(states + offsets[i]), x[i], y[i]);
            else
                (void)moments_add(&variance->x, variance->count++, x[i]);
        }
    }
}

SIMD_KERNEL(void, variance_step_numbers,
            (uint8_t * states, const uint32_t *groups, uint32_t row_mask, const Vector *args,
             uint32_t nrows),
            (states, groups, row_mask, args, nrows),
            numbers_loop(states, groups, row_mask, args, nrows, false))

SIMD_KERNEL(void, correlation_step_numbers,
            (uint8_t * states, const uint32_t *groups, uint32_t row_mask, const Vector *args,
             uint32_t nrows),
            (states, groups, row_mask, args, nrows),
            numbers_loop(states, groups, row_mask, args, nrows, true))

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
        (void)moments_add(&variance->x, variance->count++, value_to_real(args[0]));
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
    .step_numbers = variance_step_numbers,
    .merge = variance_merge,
    .final = variance_final,
};

static Status
correlation_step(const AggregateContext *context, void *state, const Value *args, uint64_t position)
{
    (void)context;
    (void)position;
    if (args[0].type != TYPE_NULL && args[1].type != TYPE_NULL)
        correlation_add(state, value_to_real(args[0]), value_to_real(args[1]));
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
    .step_numbers = correlation_step_numbers,
    .merge = correlation_merge,
    .final = correlation_final,
};
