/* Writing sorted rows, with a fence for each block. */
#include "exec/sort/run.h"

#define MIN_BATCH_ROWS 1024
#define MAX_BATCH_ROWS 8192

uint32_t
run_batch_rows(const RunFormat *format)
{
    uint32_t block_rows = MAX(format->block_bytes / format->layout->row_bytes, 1);

    return MIN((uint32_t)divide_up(MIN_BATCH_ROWS, block_rows) * block_rows, MAX_BATCH_ROWS);
}

Status
run_append(SortRun *run, const RunFormat *format, Rows rows, MemoryContext *memory, Error *err)
{
    RowSpiller spiller = run_spiller(format, memory);
    uint32_t nfences = run->rows.nblocks, first = 0;

    TRY(row_run_write(&run->rows, &spiller, rows, err));
    while (nfences < run->rows.nblocks) {
        const RowBlock *block = &run->rows.blocks[nfences];
        uint64_t fence = key_word(&format->code, run->common_bits, rows_get(&rows, first));

        run->max_block_bytes = MAX(run->max_block_bytes, block->place.size_bytes);
        first += block->nrows;
        TRY_APPEND(run->fences, nfences, fence, memory);
    }
    return STATUS_OK;
}

size_t
run_index_bytes(const SortRun *run)
{
    return 2 * sizeof *run +
           next_power_of_two(run->rows.nblocks) * (sizeof(RowBlock) + sizeof *run->fences);
}
