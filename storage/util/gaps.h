/*
 * The free space of a file, for spill files and for the database file: a sorted list of gaps, which
 * merge when they touch. The caller provides the array, and locks.
 */
#pragma once

#include "shm/base/compiler.h"

typedef struct Gap {
    uint64_t offset, end;
} Gap;

typedef struct GapList {
    Gap *items;
    uint32_t count, capacity;
} GapList;

/* False, and nothing changes, if the gap touches no other and the array is full. */
bool gaps_add(GapList *gaps, Gap gap);

/* The index of the first gap of at least this size, or `count`. */
uint32_t gaps_first_fit(const GapList *gaps, uint64_t size_bytes);

/* Use the front of a gap, or all of it if it is no larger. Returns its offset. */
uint64_t gaps_take(GapList *gaps, uint32_t index, uint64_t size_bytes);
