/*
 * A set of rows of Values that is filled before it is asked, and may be larger than memory. Rows
 * are equal as under DISTINCT: NULL equals NULL, and 1 equals 1.0. The caller hashes them, and
 * checks the store. It is a sorted index, which is built by reading and writing in order.
 */
#pragma once

#include "exec/paged/paged_index.h"
#include "storage/value/value.h"

typedef struct FixedSet {
    uint32_t ncolumns;
    PagedArray rows;  /* some may be equal */
    PagedIndex index; /* their hashes and offsets */
} FixedSet;

/* The struct must stay where it is. */
void fixed_set_init(FixedSet *set, uint32_t ncolumns, PagedStore *store);
void fixed_set_add(FixedSet *set, const Value *row, uint64_t hash);

/* After the last addition, and before the first question. */
Status fixed_set_finish(FixedSet *set, Error *err);

bool fixed_set_has(FixedSet *set, const Value *row, uint64_t hash);
