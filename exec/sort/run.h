/* Sorted runs in a spill file. */
#pragma once

#include "exec/sort/chunks.h"
#include "exec/sort/key_code.h"
#include "storage/rows/row_run.h"

/* Zeroed memory is an empty run. Its lists lie in the memory of the spiller that wrote it. */
typedef struct SortRun {
    RowRun rows;
    uint64_t common_bits; /* all rows agree before this position; set before any is added */
    uint64_t *fences;     /* of each block: the word there of its first row */
    size_t max_block_bytes;
} SortRun;

/* What the runs of one sort have in common. */
typedef struct RunFormat {
    SpillFile *file;
    const RowLayout *layout;
    KeyCode code; /* rows that tie in this keep the order of their runs */
    uint32_t block_bytes;
} RunFormat;

static inline RowSpiller
run_spiller(const RunFormat *format, MemoryContext *memory)
{
    return (RowSpiller){format->file, format->layout, memory, format->block_bytes};
}

/* How many rows to append at a time, so that blocks are full. */
uint32_t run_batch_rows(const RunFormat *format);

Status run_append(SortRun *run, const RunFormat *format, Rows rows, MemoryContext *memory,
                  Error *err);

/* What the lists take. */
size_t run_index_bytes(const SortRun *run);
