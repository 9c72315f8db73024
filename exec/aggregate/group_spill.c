/*
 * Writing partitions to disk, and merging them back: see group_spill.h.
 *
 * A run lists its blocks in memory, and with thousands of partitions those lists would themselves
 * outgrow a small allowance. So a long list is written to disk too, and the run starts a new list
 * whose first entry, a block of no rows, points to the old one.
 */
#include "exec/aggregate/group_spill.h"

#define MAX_LISTED_BLOCKS 16

static Status
run_write(RowRun *run, const RowSpiller *spiller, Rows rows, Error *err)
{
    RowBlock link = {.nrows = 0};

    TRY(row_run_write(run, spiller, rows, err));
    if (run->nblocks < MAX_LISTED_BLOCKS)
        return STATUS_OK;
    TRY(spill_write(spiller->file, run->blocks, run->nblocks * sizeof *run->blocks, spiller->memory,
                    &link.place, err));
    row_run_free_list(run, spiller->memory);
    TRY_APPEND(run->blocks, run->nblocks, link, spiller->memory);
    return STATUS_OK;
}

Status
group_spill_store(GroupStore *store, SpillFile *file, Error *err)
{
    uint32_t block_rows = store->spiller.block_bytes / store->pager.row_bytes;
    uint8_t *block; /* in which small pages are put together */

    TRY(group_store_evict(store));
    if (store->partitions == NULL)
        return STATUS_OK;
    store->spiller.file = file;
    TRY_NEW_DIRTY(block, store->spiller.block_bytes, store->memory);
    for (uint32_t p = 0; p < store->npartitions; p++) {
        GroupPartition *partition = &store->partitions[p];
        uint64_t bytes_before = partition->spilled.size_bytes;

        while (partition->rows.first != NULL)
            TRY(run_write(&partition->spilled, &store->spiller,
                          row_list_pop(&partition->rows, &store->pager, block, block_rows), err));
        store->spilled_bytes += partition->spilled.size_bytes - bytes_before;
    }
    context_free(store->memory, block, store->spiller.block_bytes);
    return group_store_clear(store);
}

static Status
merge_block(GroupReader *reader, const RowBlock *block, Error *err)
{
    GroupStore *store = &reader->store;
    LoadedBlock loaded = {0};

    TRY(row_block_load(block, &store->spiller, &loaded, err));
    spill_discard(store->spiller.file, &block->place);
    TRY(group_reader_merge(reader, loaded.rows, false, err));
    row_block_unload(&loaded, store->memory);
    return STATUS_OK;
}

Status
group_spill_merge(GroupReader *reader, const RowRun *run, Error *err)
{
    MemoryContext *memory = reader->store.memory;
    SpillFile *file = reader->aggregation->file;
    RowBlock *blocks = run->blocks;
    size_t nblocks = run->nblocks;

    reader->store.spiller.file = file;
    while (nblocks > 0) {
        RowBlock first = blocks[0];
        bool has_link = first.nrows == 0;

        for (size_t b = has_link ? 1 : 0; b < nblocks; b++)
            TRY(merge_block(reader, &blocks[b], err));
        if (blocks != run->blocks)
            context_free(memory, blocks, nblocks * sizeof *blocks);
        if (!has_link)
            break;
        nblocks = first.place.size_bytes / sizeof *blocks;
        TRY_NEW_DIRTY(blocks, nblocks, memory);
        TRY(spill_read(file, &first.place, blocks, memory, err));
        spill_discard(file, &first.place);
    }
    return STATUS_OK;
}

Status
group_spill_postpone(GroupReader *reader, Error *err)
{
    GroupStore *store = &reader->store;

    TRY(group_spill_store(store, reader->aggregation->file, err));
    for (uint32_t p = 0; p < store->npartitions; p++) {
        PendingPartition pending = {.run = store->partitions[p].spilled,
                                    .depth = reader->depth + 1,
                                    .next = reader->pending};

        if (pending.run.nrows > 0)
            TRY_ALLOC(reader->pending, context_copy(store->memory, &pending, sizeof pending));
    }
    context_free(store->memory, store->partitions, store->npartitions * sizeof *store->partitions);
    store->partitions = NULL;
    return STATUS_OK;
}

Status
group_spill_merge_pending(GroupReader *reader, Error *err)
{
    PendingPartition *pending = reader->pending;

    reader->pending = pending->next;
    atomic_fetch_add_explicit(&reader->aggregation->nbatches, 1, memory_order_relaxed);
    TRY(group_spill_merge(reader, &pending->run, err));
    row_run_free_list(&pending->run, reader->store.memory);
    context_free(reader->store.memory, pending, sizeof *pending);
    return STATUS_OK;
}
