/*
 * A join whose build rows do not fit in memory: the Grace hash join.
 *
 * A pass that is spilling has written its build rows to disk by partition, and it writes its probe
 * rows by the same partitioning. Equal keys fall into the same partition, so each pair of a build
 * and a probe partition is a smaller join of its own. These wait on a stack, and a later pass takes
 * the top one and does one of three things:
 *
 *   - If its build rows fit, the pass builds a table of them and probes it with the probe rows.
 *     It takes further partitions along as far as they fit too.
 *   - If they do not fit, the pass spills again, under a new partitioning (repartitioning).
 *   - If that would not help, because the rows share one key, each pass builds one chunk of them
 *     and reads all the probe rows. A bit for each probe row remembers a match in earlier chunks.
 *
 * Say that 100 build rows fit, and the first pass leaves partitions of 40, 50 and 330. The second
 * pass joins the 40 and the 50. The third splits the 330 into 80 and 250, and the fourth joins the
 * 80. The 250 all have one key, so three more passes build 100, 100 and 50 of them.
 */
#pragma once

#include "exec/join/build.h"
#include "exec/join/table/paged_table.h"

typedef struct JoinSpilledPartition JoinSpilledPartition;

/* Zeroed memory, with a file, has nothing waiting. */
typedef struct JoinSpill {
    SpillFile *file;
    JoinSpilledPartition *waiting; /* the top of the stack */
    JoinSpilledPartition *current; /* what this pass reads; NULL in the first */
    uint32_t nblocks_left;         /* of its build rows, for later chunks */
    uint8_t **matched;             /* with chunks: by probe block, a bit for each row; else NULL */
    MemoryContext *matched_memory;

    /* The probe blocks of `current`, as morsels. */
    uint32_t blocks_per_morsel;
    uint64_t nmorsels;
    _Atomic uint64_t next_morsel; /* any reader adds to it */
} JoinSpill;

/* End the pass. If rows are waiting, begin the next in its place and run its build phase. */
Status join_spill_next_pass(JoinSpill *spill, JoinPass *pass, bool *has_pass, Error *err);

/* In place of later passes: move the build rows that the first has spilled into a paged table. */
Status join_spill_into_paged_table(JoinPass *pass, JoinPagedTable **table, Error *err);

static inline bool
join_spill_has_more_chunks(const JoinSpill *spill)
{
    return spill->nblocks_left > 0;
}

/* One thread's means of reading the probe rows of a later pass. */
typedef struct JoinSpillReader {
    Batch batch;
    JoinSpill *spill;
    const JoinSpec *spec;
    uint64_t next_block, end_block; /* the rest of its morsel */
    RowSpiller spiller;
    LoadedBlock block;  /* the one before `next_block` */
    uint32_t first_row; /* of the batch, in the block */
    VectorBuffer *column_buffers;
} JoinSpillReader;

Status join_spill_reader_open(JoinSpillReader *self, JoinSpill *spill, const JoinSpec *spec,
                              MemoryContext *memory);

/* Fill `batch`, which has no rows at the end of the pass. */
Status join_spill_read(JoinSpillReader *self, Error *err);

/* Carry the flags of the batch's rows from chunk to chunk. Without chunks these do nothing. */
void join_spill_recall_matches(const JoinSpillReader *self, uint8_t *matched);
void join_spill_remember_matches(const JoinSpillReader *self, const uint8_t *matched);
