/* Sorting the values that are to be the entries of a dictionary. */
#pragma once

#include "storage/vector/vector.h"

/* 1 and 1.0 are equal and yet two entries, as are 0.0 and -0.0: their spelling parts them. */
bool entry_comes_before(Value a, Value b);

/* List the numbers below `count` in the order of their values, which all suit `layout`. */
Status entries_order(const Value *values, uint32_t count, Layout layout, MemoryContext *memory,
                     uint32_t **order);
