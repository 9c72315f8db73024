/* A sort for few things: dictionary entries, runs of rows, patches, a handful of groups. */
#pragma once

#include "shm/context.h"

typedef bool (*ComesBefore)(const void *items, uint32_t a, uint32_t b);

/* List the numbers below `count` in the order of their items, keeping that of equal ones. */
Status order_items(const void *items, uint32_t count, ComesBefore before, MemoryContext *memory,
                   uint32_t **order);
