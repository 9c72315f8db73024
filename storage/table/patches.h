/*
 * Patches: updated values that have not been encoded into their segments yet.
 */
#pragma once

#include "storage/vector/vector.h"

#define POSITION_BITS 48

typedef struct Patch {
    uint64_t cell; /* the column above the position */
    Value value;
} Patch;

typedef struct Patches {
    MemoryContext *memory, *bytes;
    size_t limit_bytes; /* beyond which they are applied without waiting */
    Patch *items;
    uint32_t count;
    uint32_t nslots;
    uint32_t *slots; /* a hash table of indexes plus one */
} Patches;

static inline uint64_t
cell_of(uint64_t position, uint32_t column)
{
    return (uint64_t)column << POSITION_BITS | position;
}

/* Even after a failure, `*patches` is the caller's to delete. */
Status patches_create(Dsm *dsm, size_t limit_bytes, Patches **patches);
void patches_delete(Patches *patches); /* NULL is allowed */
Status patches_add(Patches *patches, Patch patch);

/* NULL if the value has not been updated. */
const Value *patches_find(const Patches *patches, uint64_t position, uint32_t column);
