/* Rows of Values in a paged array, known by their offsets. No row is ever whole in a buffer. */
#pragma once

#include "exec/paged/paged_array.h"
#include "storage/value/value.h"

void paged_values_append(PagedArray *rows, const Value *row, uint32_t ncolumns);

/* As under DISTINCT: NULL equals NULL, and 1 equals 1.0. */
bool paged_values_equal(PagedArray *rows, uint64_t offset, const Value *row, uint32_t ncolumns);
