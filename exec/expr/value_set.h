/* The right side of IN: a set of values, built by one thread and then read by any. */
#pragma once

#include "exec/expr/scalar.h"

typedef struct ValueSet ValueSet;

Status value_set_create(uint32_t nexpected, uint64_t seed, MemoryContext *memory, ValueSet **set);

/* Without `copy`, the value's bytes must outlive the set. */
Status value_set_add(ValueSet *set, Value value, bool copy);

/* What adding so many values may allocate, their own bytes aside. */
size_t value_set_growth_bytes(const ValueSet *set, uint32_t nmore);

/* After the last addition, build what speeds up value_set_test_vector(). */
Status value_set_finish(ValueSet *set);

/* `value IN set`, with IN's rules for NULL. */
Truth value_set_test(const ValueSet *set, Value value);
void value_set_test_vector(const ValueSet *set, const Vector *values, uint32_t nrows,
                           bool fast_paths, Truth *truths);
