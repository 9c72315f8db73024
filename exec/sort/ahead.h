/*
 * Sorting an ordering's ranges ahead of its only reader.
 *
 * Ranges are sorted by whoever reads them, so one reader would do most of the sort alone. Instead
 * the other workers sort them in the background, first to last, while it hands on rows. If its next
 * range is not ready it takes one too, and so it waits only when all are in someone's hands.
 */
#pragma once

#include "exec/sort/ordering.h"

typedef struct SortAhead SortAhead;

/* The workers stop when `memory` goes, which must be before the ordering does. */
Status sort_ahead_start(Ordering *ordering, MemoryContext *memory, SortAhead **started);

/* Return once the ranks below `end` are sorted. */
Status sort_ahead_await(SortAhead *ahead, uint64_t end, Error *err);
