/*
 * The fast path top_n_per_group: a sort drops rows that cannot be among the first few of their
 * group, as in `row_number() OVER (PARTITION BY g ORDER BY v) <= 3`.
 *
 * Each worker has a direct-mapped cache of groups. For each it holds the best `max_rank` words that
 * follow the group's part of the normalised key, and a row whose word is worse than all of those is
 * dropped. A group that loses its slot starts afresh, which only keeps more rows.
 */
#pragma once

#include "exec/sort/tuple_format.h"

typedef struct GroupTopN GroupTopN;

bool group_top_n_suits(const SortRequest *request, const TupleFormat *format);

/* For one worker, which has `share_bytes` for this and its tuples. */
Status group_top_n_open(const SortRequest *request, const TupleFormat *format,
                        double estimated_rows, size_t share_bytes, uint32_t batch_rows,
                        MemoryContext *memory, GroupTopN **opened);

/* The size of the cache, and whether it drops enough rows to be worth asking. NULL is allowed. */
size_t group_top_n_bytes(const GroupTopN *top);
bool group_top_n_pays(const GroupTopN *top);

/* List those of the `*nrows` rows that stay, in ascending order, and set their number. */
Status group_top_n_select(GroupTopN *top, const Vector *keys, VectorBuffer *scratch,
                          uint32_t *nrows, uint32_t *selection);
