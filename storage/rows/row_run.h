/*
 * Rows in a spill file, in the order they were written.
 *
 * A block holds whole rows, headers included, followed by the bytes of their long strings. Loading
 * a block points the rows at those bytes again, so they are used just as before they left. Blocks
 * load independently, from any thread.
 */
#pragma once

#include "storage/rows/row_layout.h"
#include "storage/spill/spill.h"

typedef struct RowBlock {
    SpillBlock place; /* place.size_bytes is what loading takes */
    uint32_t nrows;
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

/* Afterwards the block's rows are adjacent, at the start of `buffer`. */
Status row_block_load(const RowBlock *block, const RowSpiller *spiller, uint8_t *buffer,
                      Error *err);
