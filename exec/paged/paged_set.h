/*
 * Sets of rows of Values that may be larger than memory. Rows are equal as under DISTINCT: NULL
 * equals NULL, and 1 equals 1.0. The caller hashes them, and checks the store.
 *
 * A set that is asked while it grows is a hash table, in which each addition may cost a page. One
 * that is filled first is a sorted index, which is built by reading and writing in order.
 */
#pragma once

#include "exec/paged/paged_index.h"
#include "storage/value/value.h"

typedef struct GrowingSet {
    uint32_t ncolumns;
    PagedArray rows;
    PagedArray slots, old_slots; /* PagedEntries: a row's hash, and its offset plus one, or 0 */
    uint32_t slot_bits;
    uint64_t count;
} GrowingSet;

typedef struct FixedSet {
    uint32_t ncolumns;
    PagedArray rows;  /* some may be equal */
    PagedIndex index; /* their hashes and offsets */
} FixedSet;

/* The struct must stay where it is, as must that of a FixedSet. */
void growing_set_init(GrowingSet *set, uint32_t ncolumns, PagedStore *store);

/* Returns whether the row is new. */
bool growing_set_add(GrowingSet *set, const Value *row, uint64_t hash);

void fixed_set_init(FixedSet *set, uint32_t ncolumns, PagedStore *store);
void fixed_set_add(FixedSet *set, const Value *row, uint64_t hash);

/* After the last addition, and before the first question. */
Status fixed_set_finish(FixedSet *set, Error *err);

bool fixed_set_has(FixedSet *set, const Value *row, uint64_t hash);
