/*
 * The bounded sort, or top-N: a sort with a LIMIT rejects most rows before it stores them.
 *
 * It keeps no heap. A worker stores rows until it has twice the N that are wanted, sorts them, and
 * keeps the first N (prune_tuples() in sink.c). The last of those is its cutoff, and a later row
 * matters only if it comes strictly before that, which is tested a vector at a time. The
 * strings of the tuples that are dropped are freed as it goes (tuple_store.h).
 *
 * The fast path shared_cutoff: if the first key is an integer, the workers also share their
 * tightest bound on it with each other and, as a run-time filter, with the scan beneath.
 */
#pragma once

#include "exec/sort/tuple_format.h"

typedef struct TopN TopN;

/* Set `shared` to pass every row, and make the filter that shows it to the input, or NULL. */
Status top_n_make_filter(const SortRequest *request, LiveBounds *shared, MemoryContext *memory,
                         const RuntimeFilter **filter);

/* Whether a range of integers, which NULL is outside, can stand for a cutoff on the first key. */
bool top_n_can_share(const TupleFormat *format);

/* For one worker, which wants `nwanted` rows. `shared` may be NULL. */
Status top_n_open(const TupleFormat *format, uint64_t nwanted, LiveBounds *shared,
                  uint32_t batch_rows, MemoryContext *memory, TopN **opened);

Status top_n_set_cutoff(TopN *top, const uint8_t *tuple);

/* List the rows that may matter, in ascending order, and return their number. */
uint32_t top_n_select(TopN *top, const Vector *keys, uint32_t nrows, uint32_t *selection);
