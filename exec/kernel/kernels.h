/*
 * Vector kernels for the common layouts. Each gives exactly what the scalar rule would, or returns
 * false and leaves the vector to it. Results are flat, and lie wholly in `buffer`.
 */
#pragma once

#include "exec/kernel/truth.h"

static ALWAYS_INLINE uint64_t
real_bits(double real)
{
    return load_unsigned(&real, sizeof real);
}

static ALWAYS_INLINE double
real_from_bits(uint64_t bits)
{
    double real;

    memcpy(&real, &bits, sizeof real);
    return real;
}

/*
 * The same values in LAYOUT_REAL, if a double holds each. `integers` is flat or constant, and keeps
 * its shape and its `nulls`.
 */
bool kernel_widen(const Vector *integers, uint32_t nrows, VectorBuffer *buffer, Vector *result);

bool kernel_convert(const Expr *conversion, const Vector *from, uint32_t nrows,
                    VectorBuffer *buffer, Vector *result);

bool kernel_arithmetic(Arithmetic operation, const Vector *a, const Vector *b, uint32_t nrows,
                       VectorBuffer *buffer, Vector *result);

bool kernel_compare(Comparison comparison, const Vector *a, const Vector *b, uint32_t nrows,
                    Truth *truths);

/*
 * A function on a vector of rows. The result is flat and lies in `buffer`; false leaves the rows to
 * the scalar definition. The arguments are flat or constant, and not all constant. Two numbers have
 * one layout wherever that loses nothing.
 */
#define MAX_KERNEL_ARGS 3
typedef bool FunctionKernel(const Expr *call, const Vector *args, uint32_t nrows,
                            VectorBuffer *buffer, Vector *result);

FunctionKernel kernel_abs, kernel_nullif;

/* Of two numbers, the second where `first takes_second second` holds; NULL if either is. */
bool kernel_choose(Comparison takes_second, const Vector *args, uint32_t nrows,
                   VectorBuffer *buffer, Vector *result);

/* A function of REALs on each row. NULL gives NULL, and so does a result that is NaN. */
bool kernel_map(double (*function)(double), const Vector *a, uint32_t nrows, VectorBuffer *buffer,
                Vector *result);
bool kernel_map_pairs(double (*function)(double, double), const Vector *a, const Vector *b,
                      uint32_t nrows, VectorBuffer *buffer, Vector *result);
