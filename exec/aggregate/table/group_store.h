/*
 * One thread's groups: a hash table, and the partitions that it is evicted into when it is full.
 *
 * An evicted group may enter the table again, so partitions hold partial groups, and all the parts
 * of one group lie in the same partition. A worker has a store for the rows that it reads, and a
 * reader has one in which it merges a partition.
 */
#pragma once

#include "exec/aggregate/table/group_table.h"
#include "storage/rows/row_list.h"
#include "storage/rows/row_run.h"

typedef struct GroupPartition {
    RowList rows;
    RowList kept;   /* see group_store_keep() */
    RowRun spilled; /* see group_spill.h */
} GroupPartition;

typedef struct GroupStore {
    GroupTable table;
    MemoryContext *memory; /* an aset of the thread */
    MemoryContext *heap;   /* the strings of the table and the partitions; NULL if there are none */
    MemoryContext *lone_heap; /* or NULL; a part of the heap, for the only group's representative */
    RowPager pager;
    RowSpiller spiller;
    GroupPartition *partitions; /* NULL until the first eviction */
    RowCursor *cursors; /* by partition: the unused end of its last page, during an eviction */
    uint32_t partition_bits, npartitions;
    uint64_t spilled_bytes;
    MemoryContext *kept_heap, *kept_pages; /* of the partitions' kept rows */
    size_t kept_bytes;                     /* of those two; 0 if no rows are kept */

    /* Of the last rows that were looked up, which are at most `capacity`. */
    uint32_t capacity;
    uint64_t *hashes;
    uint32_t *groups;
} GroupStore;

/* `share_bytes` is what the store is meant to hold. The caller sets the table's seed. */
Status group_store_init(GroupStore *store, const GroupFormat *format, uint32_t capacity,
                        size_t share_bytes, uint32_t bits, MemoryContext *memory);

/* For an aggregate without keys. The group is `groups[0]`. */
Status group_store_add_only_group(GroupStore *store);

/* The partial groups in the table and the partitions. */
uint64_t group_store_count(const GroupStore *store);

/* All that its context holds, and room for the next batch and for evicting the table. */
size_t group_store_bytes(const GroupStore *store);

/* The part of that which a spill would free. */
size_t group_store_spillable_bytes(const GroupStore *store);

/* Whether the table must be evicted before it takes `nmore` rows, to stay within `max_bytes`. */
bool group_store_is_full(const GroupStore *store, uint32_t nmore, size_t max_bytes);

/*
 * group_table_find() and group_table_add() into `store->groups`. Unless `strings_last`, the long
 * strings of new groups are copied to the heap.
 */
Status group_store_find(GroupStore *store, Rows keys, bool strings_last);
Status group_store_add(GroupStore *store, Rows keys, bool strings_last);

/* Merge up to `capacity` partial groups into the table. */
Status group_store_merge(GroupStore *store, Rows rows, bool strings_last, Error *err);

/* Copy adjacent rows to their partitions. */
Status group_store_scatter(GroupStore *store, Rows rows);

/* Move the table to the partitions. Their lists can be read only after this. */
Status group_store_evict(GroupStore *store);

/* Empty the table, and free the strings and the partitions' rows, but for those that are kept. */
Status group_store_clear(GroupStore *store);

/* Evict the table, and set all the partitions' rows aside where they lie, so that spills pass them.
 */
Status group_store_keep(GroupStore *store);

/* In a store that has just been cleared, make any kept rows ordinary ones again. */
void group_store_stop_keeping(GroupStore *store);

static inline GroupTargets
group_store_targets(const GroupStore *store, const uint32_t *groups, uint32_t count)
{
    return (GroupTargets){.states = store->table.rows + store->table.format->states_offset,
                          .groups = groups,
                          .count = count,
                          .one_group = store->table.format->nkeys == 0,
                          .ngroups = store->table.ngroups,
                          .row_bytes = store->table.format->row_bytes,
                          .heap = store->heap};
}
