/*
 * A changing subset of some numbers that are known in advance, with its k-th smallest in
 * logarithmic time: the numbers are sorted once, and a Fenwick tree counts the ranks present.
 */
#pragma once

#include "exec/sort/in_memory/radix.h"

typedef struct ValueRanks {
    size_t count;
    double *values; /* by slot */
    size_t *ranks;  /* by slot */
    double *sorted; /* by rank */
    size_t *tree;   /* node i, from 1, counts the present among the i & -i ranks below i */
    size_t npresent;
} ValueRanks;

/* The caller then fills `values` and calls value_ranks_sort(), after which none is present. */
Status value_ranks_init(ValueRanks *ranks, size_t count, MemoryContext *memory);
Status value_ranks_sort(ValueRanks *ranks, MemoryContext *memory);

/* `change` is 1 as the slot joins the subset, and -1 as it leaves. */
void value_ranks_update(ValueRanks *ranks, size_t slot, int change);

/* `k` counts from 0, and is below `npresent`. */
double value_ranks_select(const ValueRanks *ranks, size_t k);
