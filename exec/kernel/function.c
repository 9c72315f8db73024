/* Kernels of the functions that take numbers, or choose among their arguments. */
#include "exec/kernel/kernels.h"

#include <math.h>

bool
kernel_abs(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
           Vector *result)
{
    uint64_t all_bits = 0;

    (void)call;
    if (args->layout > LAYOUT_REAL)
        return false;
    *result = (Vector){.layout = args->layout, .data = buffer->data};
    if (args->nulls != NULL)
        result->nulls = memcpy(buffer->nulls, args->nulls, nrows);
    if (args->layout == LAYOUT_REAL) {
        if (args->is_integer != NULL)
            result->is_integer = memcpy(buffer->is_integer, args->is_integer, nrows);
        for (uint32_t i = 0; i < nrows; i++)
            buffer->reals[i] = fabs(args->reals[i]);
        return true;
    }
    for (uint32_t i = 0; i < nrows; i++) {
        uint64_t sign = (uint64_t)(args->integers[i] >> 63);
        uint64_t magnitude = ((uint64_t)args->integers[i] ^ sign) - sign;

        buffer->integers[i] = (int64_t)magnitude;
        all_bits |= magnitude;
    }
    return all_bits <= INT64_MAX;
}

static ALWAYS_INLINE bool
is_set(const uint8_t *flags, size_t entry)
{
    return flags != NULL && flags[entry];
}

static ALWAYS_INLINE double
real_at(const Vector *numbers, size_t entry)
{
    return numbers->layout == LAYOUT_REAL ? numbers->reals[entry]
                                          : (double)numbers->integers[entry];
}

/* Either `of_one` or `of_two` is NULL. */
static ALWAYS_INLINE Vector
map_loop(double (*of_one)(double), double (*of_two)(double, double), Vector a, Vector b,
         size_t nrows, VectorBuffer buffer)
{
    size_t a_step = a.shape == SHAPE_FLAT, b_step = b.shape == SHAPE_FLAT;
    bool any_null = false;

    for (size_t i = 0; i < nrows; i++) {
        double real = NAN;

        if (!is_set(a.nulls, i * a_step) && !is_set(b.nulls, i * b_step))
            real = of_one != NULL ? of_one(real_at(&a, i * a_step))
                                  : of_two(real_at(&a, i * a_step), real_at(&b, i * b_step));
        buffer.reals[i] = isnan(real) ? 0 : real;
        any_null |= buffer.nulls[i] = isnan(real);
    }
    return (Vector){LAYOUT_REAL, .data = buffer.data, .nulls = any_null ? buffer.nulls : NULL};
}

bool
kernel_map(double (*function)(double), const Vector *a, uint32_t nrows, VectorBuffer *buffer,
           Vector *result)
{
    assert(function != NULL);
    if (a->layout > LAYOUT_REAL)
        return false;
    *result = map_loop(function, NULL, *a, (Vector){0}, nrows, *buffer);
    return true;
}

bool
kernel_map_pairs(double (*function)(double, double), const Vector *a, const Vector *b,
                 uint32_t nrows, VectorBuffer *buffer, Vector *result)
{
    if (a->layout > LAYOUT_REAL || b->layout > LAYOUT_REAL)
        return false;
    *result = map_loop(NULL, function, *a, *b, nrows, *buffer);
    return true;
}

bool
kernel_nullif(const Expr *call, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
              Vector *result)
{
    Truth *restrict nulls = buffer->nulls;

    if (args->shape != SHAPE_FLAT || call->call.collation != COLLATE_BINARY ||
        !kernel_compare(COMPARE_EQUAL, &args[0], &args[1], nrows, nulls))
        return false;
    truths_map(nulls, nrows, 0, 0, 1);
    if (args->nulls != NULL)
        truths_combine(nulls, args->nulls, nrows, true);
    memcpy(buffer->data, args->data, nrows * layout_entry_bytes(args->layout));
    if (layout_is_string(args->layout)) {
        for (uint32_t i = 0; i < nrows; i++)
            buffer->strings[i] = nulls[i] ? (String){0} : buffer->strings[i];
    }
    *result = (Vector){args->layout, .data = buffer->data, .nulls = nulls};
    if (args->is_integer != NULL)
        result->is_integer = memcpy(buffer->is_integer, args->is_integer, nrows);
    return true;
}

bool
kernel_choose(Comparison takes_second, const Vector *args, uint32_t nrows, VectorBuffer *buffer,
              Vector *result)
{
    const Vector a = args[0], b = args[1];
    size_t a_step = a.shape == SHAPE_FLAT, b_step = b.shape == SHAPE_FLAT;
    Truth *restrict truths = buffer->nulls;
    char *restrict out = buffer->data;

    if (a.layout > LAYOUT_REAL || !kernel_compare(takes_second, &a, &b, nrows, truths))
        return false;
    *result = (Vector){a.layout, .data = buffer->data};
    for (size_t i = 0; i < nrows; i++) {
        uint64_t first = load_unsigned(a.integers + i * a_step, 8);
        uint64_t second = load_unsigned(b.integers + i * b_step, 8);

        store_unsigned(out + i * 8,
                       first ^ ((first ^ second) & -(uint64_t)(truths[i] / TRUTH_TRUE)), 8);
    }
    if (a.is_integer != NULL || b.is_integer != NULL) {
        for (size_t i = 0; i < nrows; i++)
            buffer->is_integer[i] = (is_set(b.is_integer, i * b_step) & (truths[i] / TRUTH_TRUE)) |
                                    (is_set(a.is_integer, i * a_step) & ~(truths[i] / TRUTH_TRUE));
        result->is_integer = buffer->is_integer;
    }
    if (a.nulls != NULL || b.nulls != NULL) {
        truths_map(truths, nrows, 0, 1, 0);
        result->nulls = truths;
    }
    return true;
}
