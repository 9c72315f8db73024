/*
 * A group's representative: the one input row whose values the group gives for its bare columns.
 * It also settles how a key is spelt where equal keys can differ, as 1 and 1.0 do.
 *
 * SQLite takes the first row of the group or, beside a min or max, the row with the extreme.
 * Workers see rows in any order. So the tail of a group's row keeps, with those values, their row's
 * rank (its position in the input), and both are replaced when an earlier row turns up.
 */
#pragma once

#include "exec/aggregate/table/group_store.h"

/* One thread's working memory. */
typedef struct RepresentativeScratch {
    uint32_t *rows;   /* the rows of a batch that now represent groups */
    uint8_t **groups; /* the group of each of those rows */
    VectorBuffer taken, converted;
} RepresentativeScratch;

Status representative_scratch_init(RepresentativeScratch *scratch, uint32_t capacity,
                                   MemoryContext *memory);

/* Offer each row of the input to its group, after the group's states have been updated. */
Status representatives_update(GroupStore *store, const GroupInput *input,
                              const GroupTargets *targets, RepresentativeScratch *scratch);

/* Offer the representatives of partial groups to `store->groups`, after merging the states. */
Status representatives_merge(GroupStore *store, Rows partial, bool strings_last);
