/*
 * Rows in a spill file, in the order they were written.
 *
 * A block holds whole rows, headers included, followed by the bytes of their long strings. Loading
 * a block points the rows at whole strings again, so they are used just as before they left. Blocks
 * load independently, from any thread.
 */
#pragma once

#include "storage/rows/row_layout.h"
#include "storage/spill/spill.h"

typedef struct RowBlock {
    SpillBlock place;
    uint32_t nrows;
    uint32_t size_bytes; /* once it is loaded */
} RowBlock;

/* Zeroed memory is an empty run. */
typedef struct RowRun {
    RowBlock *blocks;
    uint32_t nblocks;
    uint64_t nrows;
    uint64_t size_bytes; /* of all blocks, loaded */
} RowRun;

/* One thread's means of writing and loading runs. */
typedef struct RowSpiller {
    SpillFile *file;
    const RowLayout *layout;
    MemoryContext *memory; /* an aset, for buffers and the runs' lists of blocks */
    uint32_t block_bytes;  /* a block is cut at this size, but holds at least one row */
} RowSpiller;

/* Append the rows as one or more new blocks; pass many at a time. */
Status row_run_write(RowRun *run, const RowSpiller *spiller, Rows rows, Error *err);

/* Free the run's list of blocks, which lies in `memory`. The blocks stay in the file. */
void row_run_free_list(RowRun *run, MemoryContext *memory);

/* A block in memory, where its rows are adjacent. Zeroed memory is no block. */
typedef struct LoadedBlock {
    Rows rows;
    size_t size_bytes;
} LoadedBlock;

/* Load a block into the spiller's memory, in place of the one that `loaded` has. */
Status row_block_load(const RowBlock *block, const RowSpiller *spiller, LoadedBlock *loaded,
                      Error *err);
void row_block_unload(LoadedBlock *loaded, MemoryContext *memory);
