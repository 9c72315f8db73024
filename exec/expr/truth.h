/*
 * Arrays of three-valued truths, one byte a row: what conditions yield inside the evaluator. Bytes
 * let AND, OR and NOT work on 32 rows at once, and become a selection or a vector only at the end.
 */
#pragma once

#include "exec/expr/scalar.h"

/* A set of truths: bit t stands for the truth t. */
enum {
    WHERE_FALSE = 1 << TRUTH_FALSE,
    WHERE_UNKNOWN = 1 << TRUTH_UNKNOWN,
    WHERE_TRUE = 1 << TRUTH_TRUE,
};

/* List, in ascending order, the rows whose truth is one of `where`. */
uint32_t truths_select(const Truth *truths, uint32_t nrows, uint32_t where, uint32_t *selection);
uint32_t truths_count(const Truth *truths, uint32_t nrows, Truth wanted);

void truths_map(Truth *truths, uint32_t nrows, Truth if_false, Truth if_unknown, Truth if_true);

/* `truths` OR `others` if `any`, else AND. */
void truths_combine(Truth *truths, const Truth *others, uint32_t nrows, bool any);

/* Make the rows unknown where the vector, which is not tagged, is NULL. */
void truths_mark_nulls(Truth *truths, const Vector *vector, uint32_t nrows);

void truths_of_vector(const Vector *vector, uint32_t nrows, Truth *truths);
void truths_of_is_null(const Vector *vector, uint32_t nrows, Truth *truths);

/* `truths` may be `buffer->nulls`. */
Vector truths_to_vector(const Truth *truths, uint32_t nrows, VectorBuffer *buffer);
