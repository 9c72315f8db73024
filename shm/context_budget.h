/*
 * A tree of contexts can have a budget, by which code that knows nothing of queries sizes a buffer
 * or a cache. A query's tree has one, so that queries which start together do not each plan on the
 * whole limit. It refuses nothing.
 */
#pragma once

#include "shm/context.h"

void context_set_budget(MemoryContext *root, size_t budget_bytes);

/* What is free, but no more than the budget of the context's tree. */
size_t context_available_bytes(const MemoryContext *context);
