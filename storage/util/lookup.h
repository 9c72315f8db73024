/*
 * Finds the items of somebody else's array by a hash, so that binding 2,000 columns does not
 * compare each with each. Item i is the i-th that was added. Zeroed memory is an empty Lookup.
 *
 *     for (LookupScan scan = {.hash = hash}; lookup_next(lookup, &scan);)
 *         if (matches(items[scan.item]))
 */
#pragma once

#include "shm/context.h"

typedef struct Lookup {
    uint32_t *hashes;
    uint32_t count;
    uint32_t mask;
    uint32_t *slots; /* an item's number plus one; NULL while there are few */
} Lookup;

typedef struct LookupScan {
    uint32_t hash;
    uint32_t nvisited;
    uint32_t item;
} LookupScan;

Status lookup_add(MemoryContext *memory, Lookup *lookup, uint32_t hash);

/* The next item with the hash, oldest first. */
bool lookup_next(const Lookup *lookup, LookupScan *scan);
