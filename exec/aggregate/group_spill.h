/*
 * Partial groups on disk.
 *
 * To spill, a thread evicts its table and appends each of its partitions to that partition's run in
 * the spill file. The reader of a partition merges those runs just as it does the rows that stayed
 * in memory. If the partition has too many groups for the reader, the reader's own store spills,
 * and since it hashes with another seed, that splits the partition into smaller ones. They are
 * pending until the reader comes to them, one at a time, and may be split again.
 */
#pragma once

#include "exec/aggregate/hash_aggregation.h"

struct PendingPartition {
    RowRun run;
    uint32_t depth;
    PendingPartition *next;
};

/* Evict the table, write every partition to `file`, and free all but the empty table. */
Status group_spill_store(GroupStore *store, SpillFile *file, Error *err);

/* Merge a run into the reader's table, and give its space on disk back. */
Status group_spill_merge(GroupReader *reader, const RowRun *run, Error *err);

/* Spill the rest of a reader's store that has overflowed, and make its partitions pending. */
Status group_spill_postpone(GroupReader *reader, Error *err);

/* Merge the first pending partition into the reader's table, and take it off the list. */
Status group_spill_merge_pending(GroupReader *reader, Error *err);
