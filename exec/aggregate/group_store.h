/*
 * One thread's groups: a hash table, and the partitions that it is evicted into when it is full.
 *
 * An evicted group may enter the table again, so partitions hold partial groups, and all the parts
 * of one group lie in the same partition. Spilling moves every partition to disk. The same store
 * takes an operator's input and, with another seed, merges a partition; if that does not fit
 * either, it is thereby partitioned again.
 */
#pragma once

#include "exec/aggregate/group_table.h"
#include "storage/rows/row_list.h"
#include "storage/rows/row_run.h"

typedef struct Partition {
    RowList rows;
    RowRun spilled; /* a first block of no rows holds the RowBlocks that came before it */
} Partition;

static inline void
run_free_blocks(RowRun *run, MemoryContext *memory)
{
    context_free(memory, run->blocks, next_power_of_two(run->nblocks) * sizeof *run->blocks);
    run->blocks = NULL;
    run->nblocks = 0;
}

typedef struct GroupStore {
    GroupTable table;
    MemoryContext *memory; /* an aset of the thread */
    MemoryContext *heap;   /* the strings of the table and the partitions; NULL if there are none */
    MemoryContext *shown;  /* or NULL; a part of the heap: see group_store_shown_heap() */
    RowPager pager;
    RowSpiller spiller;
    Partition *partitions; /* NULL until the first eviction */
    RowRoom *rooms;        /* by partition; an eviction returns them */
    uint32_t partition_bits;
    uint64_t spilled_bytes;

    /* Room for `capacity` rows at a time. */
    uint32_t capacity;
    uint64_t *hashes;
    uint32_t *groups;
} GroupStore;

/* `share_bytes` is what the store is meant to hold. The caller sets the table's seed. */
Status group_store_init(GroupStore *store, const GroupFormat *format, uint32_t capacity,
                        size_t share_bytes, uint32_t bits, MemoryContext *memory);

uint32_t group_store_partition_bits(const GroupFormat *format, size_t share_bytes,
                                    uint64_t expected_rows);

/* All that its context holds, and room for the next batch and for evicting the table. */
size_t group_store_bytes(const GroupStore *store);

/* The part of that which a spill would free. */
size_t group_store_spillable_bytes(const GroupStore *store);

/* Whether the table must be evicted before it takes `nmore` rows, to stay within `max_bytes`. */
bool group_store_is_full(const GroupStore *store, uint32_t nmore, size_t max_bytes);

/* group_table_find() and group_table_add() into `store->groups`, with the strings seen to. */
Status group_store_find(GroupStore *store, Rows keys, bool strings_last);
Status group_store_add(GroupStore *store, Rows keys, bool strings_last);

/*
 * Where to copy the strings of the rows that groups are about to show. A lone group never spills,
 * so this frees those of the row that it showed before.
 */
Status group_store_shown_heap(GroupStore *store, MemoryContext **heap);

/* Merge up to `capacity` partial groups into the table. */
Status group_store_merge(GroupStore *store, Rows rows, bool strings_last, Error *err);

/* Copy adjacent rows to their partitions. */
Status group_store_scatter(GroupStore *store, Rows rows);

/* Move the table to the partitions. Their lists can be read only after this. */
Status group_store_evict(GroupStore *store);

/* Evict, write every partition to `file`, and free all but the table. */
Status group_store_spill(GroupStore *store, SpillFile *file, Error *err);

/* Empty the table, and free the strings and the partitions' rows. */
Status group_store_clear(GroupStore *store);

static inline Targets
group_store_targets(const GroupStore *store, uint32_t count)
{
    return (Targets){.states = store->table.rows + store->table.format->states_offset,
                     .groups = store->groups,
                     .count = count,
                     .ngroups = store->table.ngroups,
                     .row_bytes = store->table.format->row_bytes,
                     .heap = store->heap};
}
