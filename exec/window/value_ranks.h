/*
 * A changing subset of some numbers that are known in advance, with its k-th smallest in
 * logarithmic time. The numbers are sorted once, and each rank has a bit that says whether it is
 * present. A Fenwick tree counts the set bits of each word. The bits and the tree are reached at
 * random, but take a hundredth of the room, so they stay in memory long after the rest has spilled.
 */
#pragma once

#include "exec/paged/paged_index.h"

typedef struct ValueRanks {
    PagedIndex by_rank; /* each number, as a word with the same order, and its slot */
    PagedIndex by_slot; /* each slot and its rank */
    uint64_t nnumbers;  /* the empty slots have the ranks after these */

    PagedArray bits;
    PagedArray tree; /* node i, from 1, counts the bits of the i & -i words below word i */
    uint64_t nwords, npresent;
} ValueRanks;

void value_ranks_init(ValueRanks *ranks, PagedStore *store);

/* After a clear the caller fills the slots in order, and sorts them. Then none is present. */
void value_ranks_clear(ValueRanks *ranks);
void value_ranks_add(ValueRanks *ranks, Value number); /* NULL leaves the slot empty */
Status value_ranks_sort(ValueRanks *ranks, Error *err);

/* `change` is 1 as the slot joins the subset, and -1 as it leaves. An empty slot does neither. */
void value_ranks_update(ValueRanks *ranks, uint64_t slot, int change);

/* `k` counts from 0, and is below `npresent`. */
double value_ranks_select(ValueRanks *ranks, uint64_t k);
