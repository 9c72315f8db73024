/*
 * The bounded sort, or top-N: a sort with a LIMIT rejects most rows before it stores them.
 *
 * It keeps no heap. A worker stores rows until it has twice the N that are wanted, sorts them, and
 * keeps the first N (prune_tuples() in sink.c). The last of those is its cutoff, and a later row
 * matters only if it comes strictly before that, which is tested a vector at a time. The
 * strings of the tuples that are dropped are freed as it goes (tuple_store.h).
 *
 * The fast path shared_cutoff: the workers also share their tightest cutoff on the first key with
 * each other and with the scan beneath (cutoff.h).
 */
#pragma once

#include "exec/sort/cutoff.h"
#include "exec/sort/tuple_format.h"

typedef struct TopN TopN;

/* Make the filter that shows `shared` to the input, or NULL. */
Status top_n_make_filter(const SortRequest *request, SharedCutoff *shared, MemoryContext *memory,
                         const RuntimeFilter **filter);

/* For one worker, which wants `nwanted` rows. `shared` may be NULL. */
Status top_n_open(const TupleFormat *format, uint64_t nwanted, SharedCutoff *shared,
                  uint32_t batch_rows, MemoryContext *memory, TopN **opened);

Status top_n_set_cutoff(TopN *top, const uint8_t *tuple);

/* List the rows that may matter, in ascending order, and return their number. */
uint32_t top_n_select(TopN *top, const Vector *keys, uint32_t nrows, uint32_t *selection);
