/* Reading a grouper's groups, which merges its partitions: see grouper.h. */
#include "exec/aggregate/grouper.h"

#include "storage/vector/hash.h"

/* Only groups whose key words are equal stay together this long; they are merged regardless. */
#define MAX_DEPTH 16

/* Two groups' states can take a few pages, and parting those would never end in a fit. */
#define MIN_SPILLED_BYTES (48 * KIB)

static bool
reader_must_spill(const GroupReader *reader)
{
    const GroupStore *store = &reader->store;
    size_t share_bytes = reader->grouper->share_bytes;

    /* A single group cannot be split, however much it holds. */
    if (store->table.ngroups <= 1 && store->pager.memory == NULL)
        return false;
    return group_store_bytes(store) > share_bytes &&
           group_store_spillable_bytes(store) > MAX(share_bytes / 8, MIN_SPILLED_BYTES);
}

static Status
reader_merge_rows(GroupReader *reader, uint8_t *first, uint32_t nrows, bool strings_last,
                  Error *err)
{
    const Grouper *grouper = reader->grouper;
    GroupStore *store = &reader->store;

    for (uint32_t done = 0; done < nrows; done += store->capacity) {
        Rows rows = rows_from(&grouper->format.tail, first + (size_t)done * store->pager.row_bytes,
                              MIN(store->capacity, nrows - done));

        if (reader->depth < MAX_DEPTH) {
            if (group_store_is_full(store, rows.count, grouper->share_bytes / 2))
                TRY(group_store_evict(store));
            if (reader_must_spill(reader))
                TRY(group_store_spill(store, grouper->file, err));
        }
        TRY(group_store_merge(store, rows, strings_last, err));
    }
    return query_check(grouper->op->query, err);
}

static Status
reader_merge_block(GroupReader *reader, const RowBlock *block, Error *err)
{
    GroupStore *store = &reader->store;
    uint8_t *buffer;

    TRY_ALLOC(buffer, context_alloc(store->memory, block->place.size_bytes));
    TRY(row_block_load(block, &store->spiller, buffer, err));
    spill_discard(store->spiller.file, &block->place);
    TRY(reader_merge_rows(reader, buffer, block->nrows, false, err));
    context_free(store->memory, buffer, block->place.size_bytes);
    return STATUS_OK;
}

static Status
reader_merge_run(GroupReader *reader, const RowRun *run, Error *err)
{
    MemoryContext *memory = reader->store.memory;
    SpillFile *file = reader->store.spiller.file = reader->grouper->file;
    RowBlock *blocks = run->blocks;
    size_t nblocks = run->nblocks;

    while (nblocks > 0) {
        RowBlock first = blocks[0];

        for (size_t b = first.nrows == 0; b < nblocks; b++)
            TRY(reader_merge_block(reader, &blocks[b], err));
        if (blocks != run->blocks)
            context_free(memory, blocks, nblocks * sizeof *blocks);
        if (first.nrows > 0)
            break;
        nblocks = first.place.size_bytes / sizeof *blocks;
        TRY_NEW_DIRTY(blocks, nblocks, memory);
        TRY(spill_read(file, &first.place, blocks, memory, err));
        spill_discard(file, &first.place);
    }
    return STATUS_OK;
}

/* The groups of a partition agree in the top bits of their last hash, so each depth has its own. */
static Status
reader_begin(GroupReader *reader, uint32_t depth)
{
    const Grouper *grouper = reader->grouper;
    GroupStore *store = &reader->store;

    if (store->memory == NULL) {
        uint32_t bits = group_store_partition_bits(&grouper->format, grouper->share_bytes,
                                                   grouper->max_groups / grouper->npartitions);
        MemoryContext *memory;

        TRY_ALLOC(memory, context_create(reader->parent, CONTEXT_ASET, "merged groups"));
        TRY(group_store_init(store, &grouper->format, grouper->capacity, grouper->share_bytes, bits,
                             memory));
    } else {
        TRY(group_store_clear(store));
    }
    store->table.seed = hash_word(depth, grouper->op->query->hash_seed);
    reader->depth = depth;
    return STATUS_OK;
}

/* Either the table holds the finished groups, or their parts are left for later. */
static Status
reader_end(GroupReader *reader, Error *err)
{
    GroupStore *store = &reader->store;
    size_t npartitions = (size_t)1 << store->partition_bits;

    if (store->partitions != NULL) {
        TRY(group_store_spill(store, reader->grouper->file, err));
        for (size_t p = 0; p < npartitions; p++) {
            PendingRun *pending;

            if (store->partitions[p].spilled.nrows == 0)
                continue;
            TRY_NEW(pending, store->memory);
            *pending =
                (PendingRun){store->partitions[p].spilled, reader->depth + 1, reader->pending};
            reader->pending = pending;
        }
        context_free(store->memory, store->partitions, npartitions * sizeof *store->partitions);
        store->partitions = NULL;
    }
    reader->table = &store->table;
    reader->next = 0;
    reader->end = store->table.ngroups;
    return STATUS_OK;
}

static Status
reader_merge_pending(GroupReader *reader, Error *err)
{
    PendingRun *pending = reader->pending;
    MemoryContext *memory = reader->store.memory;

    reader->pending = pending->next;
    atomic_fetch_add_explicit(&reader->grouper->nbatches, 1, memory_order_relaxed);
    TRY(reader_begin(reader, pending->depth));
    TRY(reader_merge_run(reader, &pending->run, err));
    run_free_blocks(&pending->run, memory);
    context_free(memory, pending, sizeof *pending);
    return reader_end(reader, err);
}

static Status
reader_merge_partition(GroupReader *reader, uint64_t index, Error *err)
{
    Grouper *grouper = reader->grouper;
    bool was_spilled = false;

    TRY(reader_begin(reader, 1));
    for (uint32_t w = 0; w < grouper->nworkers; w++) {
        const GroupStore *store = grouper_store(grouper, w);

        if (store == NULL || store->partitions == NULL)
            continue;
        was_spilled |= store->partitions[index].spilled.nrows > 0;
        TRY(reader_merge_run(reader, &store->partitions[index].spilled, err));
        for (RowPage *page = store->partitions[index].rows.first; page != NULL; page = page->next) {
            row_page_prefetch_next(page, store->pager.row_bytes);
            TRY(reader_merge_rows(reader, page->rows, page->nrows, true, err));
        }
    }
    atomic_fetch_add_explicit(&grouper->nbatches, was_spilled, memory_order_relaxed);
    return reader_end(reader, err);
}

Status
group_reader_next(GroupReader *reader, Rows *rows, Error *err)
{
    Grouper *grouper = reader->grouper;
    uint64_t morsel_size = grouper->op->query->settings.morsel_size;

    while (reader->next == reader->end) {
        uint64_t morsel;

        if (reader->pending != NULL) {
            TRY(reader_merge_pending(reader, err));
            continue;
        }
        morsel = atomic_fetch_add_explicit(&grouper->next_morsel, 1, memory_order_relaxed);
        if (morsel >= grouper->nmorsels) {
            *rows = (Rows){0};
            return STATUS_OK;
        }
        reader->morsel = morsel;
        if (grouper->merged == NULL) {
            TRY(reader_merge_partition(reader, morsel, err));
        } else {
            reader->table = grouper->merged;
            reader->next = morsel * morsel_size;
            reader->end = MIN(reader->next + morsel_size, grouper->merged->ngroups);
        }
    }
    *rows = group_table_rows(reader->table, reader->next,
                             MIN(grouper->capacity, reader->end - reader->next));
    reader->next += rows->count;
    return STATUS_OK;
}
