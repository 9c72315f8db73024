/* A constant pattern of LIKE or GLOB, compiled for matching many strings. */
#pragma once

#include "exec/function/function.h"

typedef struct Pattern Pattern;

/* NULL unless the prepared `call` is a LIKE or GLOB with a constant, valid pattern. */
Status pattern_compile(const Expr *call, MemoryContext *memory, const Pattern **compiled);

Status pattern_test_vector(const Pattern *pattern, const Vector *texts, uint32_t nrows,
                           const Query *query, Truth *truths, Error *err);
