/*
 * Arrays of three-valued truths, one byte a row: what conditions yield inside the evaluator. Bytes
 * let AND, OR and NOT work on 32 rows at once, and become a selection or a vector only at the end.
 */
#pragma once

#include "exec/expr.h"

/* Ordered so that AND is the minimum, OR the maximum, and NOT the distance from TRUTH_TRUE. */
enum { TRUTH_FALSE, TRUTH_UNKNOWN, TRUTH_TRUE };
typedef uint8_t Truth;

static inline Truth
truth_of(bool holds)
{
    return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

static inline Truth
truth_of_value(Value value)
{
    return value.type == TYPE_NULL ? TRUTH_UNKNOWN : truth_of(value_is_true(value));
}

static inline Value
truth_to_value(Truth truth)
{
    return truth == TRUTH_UNKNOWN ? value_null() : value_integer(truth == TRUTH_TRUE);
}

/* The outcomes of value_compare() for which a comparison holds. */
enum { ACCEPT_LESS = 1, ACCEPT_EQUAL = 2, ACCEPT_GREATER = 4 };

static inline uint32_t
comparison_accepts(Comparison comparison)
{
    static const uint8_t ACCEPTED[] = {
        [COMPARE_EQUAL] = ACCEPT_EQUAL,     [COMPARE_NOT_EQUAL] = ACCEPT_LESS | ACCEPT_GREATER,
        [COMPARE_LESS] = ACCEPT_LESS,       [COMPARE_LESS_EQUAL] = ACCEPT_LESS | ACCEPT_EQUAL,
        [COMPARE_GREATER] = ACCEPT_GREATER, [COMPARE_GREATER_EQUAL] = ACCEPT_GREATER | ACCEPT_EQUAL,
        [COMPARE_IS] = ACCEPT_EQUAL,        [COMPARE_IS_NOT] = ACCEPT_LESS | ACCEPT_GREATER,
    };

    return ACCEPTED[comparison];
}

static inline Truth
truth_of_order(uint32_t accepts, int order)
{
    return truth_of(accepts >> (1 + (order > 0) - (order < 0)) & 1);
}

Truth truth_of_comparison(Comparison comparison, Value a, Value b);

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
