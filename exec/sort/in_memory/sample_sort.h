/* The sample sort, for callers outside the Sort operator. */
#pragma once

#include "exec/sort/ordering.h"

/*
 * Sort adjacent rows, of which there is at least one, by these keys, on up to `nworkers` threads.
 * `rows` then describes the result, which lies in `memory`, an aset, or in the rows' old place.
 */
Status sort_rows(const Query *query, uint32_t nworkers, const KeyColumn *keys, uint32_t nkeys,
                 MemoryContext *memory, Rows *rows, Error *err);
