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
