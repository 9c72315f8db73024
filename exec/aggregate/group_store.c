/* Merging into a store's table, evicting it to partitions, and spilling those. */
#include "exec/aggregate/group_store.h"

/* Past 256 partitions, writing to all of them at once misses the cache more and more. */
#define MIN_PARTITION_BITS 3
#define USUAL_PARTITION_BITS 8
#define MAX_PARTITION_BITS 11

#define MIN_BLOCK_BYTES (8 * KIB)
#define USUAL_BLOCK_BYTES (64 * KIB)
#define MAX_BLOCK_BYTES (256 * KIB)
#define MAX_PAGE_BYTES (64 * KIB)

/* With this many blocks, a run's list of them goes to disk too. */
#define MAX_LISTED_BLOCKS 16

/*
 * A spill writes a block for each partition, so more partitions mean smaller blocks. That is still
 * better than a partition whose table outgrows the share, and which is written a second time.
 */
uint32_t
group_store_partition_bits(const GroupFormat *format, size_t share_bytes, uint64_t expected_rows)
{
    uint32_t usual = MIN(bit_width(share_bytes / USUAL_BLOCK_BYTES / 2), USUAL_PARTITION_BITS);
    uint32_t most = MIN(bit_width(share_bytes / MIN_BLOCK_BYTES / 2), MAX_PARTITION_BITS);
    uint32_t needed = bit_width(expected_rows / (share_bytes / 4 / (format->row_bytes + 8) + 1));

    return MAX(MIN(MAX(usual, needed), most), MIN_PARTITION_BITS);
}

/* States free the values that they replace; nothing else is freed before the rest. */
static Status
store_renew_heap(GroupStore *store)
{
    const GroupFormat *format = store->table.format;

    context_delete(store->heap);
    store->heap = store->shown = NULL;
    if (format->strings.has_long_cells)
        TRY_ALLOC(store->heap,
                  context_create(store->memory, format->holds_values ? CONTEXT_ASET : CONTEXT_BUMP,
                                 "group strings"));
    return STATUS_OK;
}

Status
group_store_init(GroupStore *store, const GroupFormat *format, uint32_t capacity,
                 size_t share_bytes, uint32_t bits, MemoryContext *memory)
{
    *store = (GroupStore){
        .table = {.format = format, .memory = memory},
        .memory = memory,
        .pager = {.row_bytes = format->row_bytes,
                  .max_page_bytes =
                      MIN(next_power_of_two(share_bytes >> bits) / 16, MAX_PAGE_BYTES),
                  .staggers = true},
        .spiller = {.layout = &format->strings,
                    .memory = memory,
                    .block_bytes = MIN(share_bytes / 8, MAX_BLOCK_BYTES)},
        .partition_bits = bits,
        .capacity = capacity,
    };
    TRY_NEW_DIRTY(store->hashes, capacity, memory);
    TRY_NEW_DIRTY(store->groups, capacity, memory);
    return store_renew_heap(store);
}

/* Lists double as they grow, and in one batch all of them may. */
static size_t
store_growth_bytes(const GroupStore *store)
{
    return store->table.format->holds_lists ? context_bytes(store->heap) : 0;
}

size_t
group_store_bytes(const GroupStore *store)
{
    return context_bytes(store->memory) + store_growth_bytes(store) +
           (size_t)store->table.capacity * store->pager.row_bytes;
}

size_t
group_store_spillable_bytes(const GroupStore *store)
{
    return (store->heap != NULL ? context_bytes(store->heap) : 0) + store_growth_bytes(store) +
           (store->pager.memory != NULL ? context_bytes(store->pager.memory) : 0);
}

bool
group_store_is_full(const GroupStore *store, uint32_t nmore, size_t max_bytes)
{
    const GroupTable *table = &store->table;

    if (table->ngroups + nmore < table->capacity || table->ngroups <= 1)
        return false;
    return table->ngroups + nmore >= GROUP_TABLE_MAX_GROUPS ||
           group_table_bytes_after(table, nmore) > MIN(max_bytes, GROUP_TABLE_MAX_BYTES);
}

static Status
store_keep_strings(GroupStore *store, uint32_t first)
{
    const GroupTable *table = &store->table;

    return rows_copy_strings(&table->format->tail,
                             group_table_rows(table, first, table->ngroups - first), store->heap);
}

Status
group_store_find(GroupStore *store, Rows keys, bool strings_last)
{
    uint32_t nbefore = store->table.ngroups;

    group_table_find(&store->table, keys, store->hashes, store->groups);
    return strings_last ? STATUS_OK : store_keep_strings(store, nbefore);
}

Status
group_store_add(GroupStore *store, Rows keys, bool strings_last)
{
    uint32_t nbefore = store->table.ngroups;

    group_table_add(&store->table, keys, store->groups);
    return strings_last ? STATUS_OK : store_keep_strings(store, nbefore);
}

Status
group_store_shown_heap(GroupStore *store, MemoryContext **heap)
{
    const GroupFormat *format = store->table.format;

    *heap = store->heap;
    if (format->anchor == NULL || !format->tail.has_long_cells || store->table.ngroups > 1 ||
        store->partitions != NULL)
        return STATUS_OK;
    if (store->shown == NULL)
        TRY_ALLOC(store->shown, context_create(store->heap, CONTEXT_BUMP, "shown row"));
    context_reset(store->shown);
    *heap = store->shown;
    return STATUS_OK;
}

/* Give the groups the tails of those partial groups that they pick. */
static Status
store_merge_tails(GroupStore *store, Rows rows, bool strings_last)
{
    const GroupFormat *format = store->table.format;

    for (uint32_t i = 0; i < rows.count; i++) {
        const uint8_t *row = rows.first + i * rows.stride;
        uint8_t *group = store->table.rows + store->groups[i];

        if (!group_picks(format, group, group_position(format, row)))
            continue;
        copy_words(group + format->tail_offset, row + format->tail_offset,
                   format->row_bytes - format->tail_offset);
        if (!strings_last && format->tail.has_long_cells)
            TRY(rows_copy_strings(&format->tail, rows_from(&format->tail, group, 1), store->heap));
    }
    return STATUS_OK;
}

Status
group_store_merge(GroupStore *store, Rows rows, bool strings_last, Error *err)
{
    const GroupFormat *format = store->table.format;
    Targets targets;

    TRY(group_table_reserve(&store->table, rows.count));
    TRY(group_store_find(store, rows, strings_last));
    targets = group_store_targets(store, rows.count);
    TRY(accumulators_merge(&format->accumulators, rows.first + format->states_offset, rows.stride,
                           &targets, err));
    return format->has_position ? store_merge_tails(store, rows, strings_last) : STATUS_OK;
}

static ALWAYS_INLINE Status
scatter_loop(GroupStore *store, Rows rows, size_t row_bytes)
{
    const uint64_t *hashes = store->hashes;
    RowRoom *rooms = store->rooms;
    uint32_t shift = 64 - store->partition_bits;

    for (size_t i = 0; i < rows.count; i++) {
        RowRoom *room = &rooms[hashes[i] >> shift];
        uint8_t *row;

        if (UNLIKELY(room->next == room->end))
            TRY(row_list_take_room(&store->partitions[room - rooms].rows, &store->pager, 1, room));
        row = room->next;
        room->next = row + row_bytes;
        __builtin_prefetch(row + 2 * CACHE_LINE_BYTES, 1);
        copy_words(row, rows.first + i * row_bytes, row_bytes);
    }
    return STATUS_OK;
}

Status
group_store_scatter(GroupStore *store, Rows rows)
{
    if (store->partitions == NULL)
        TRY_NEW_ARRAY(store->partitions, (size_t)1 << store->partition_bits, store->memory);
    if (store->rooms == NULL)
        TRY_NEW_ARRAY(store->rooms, (size_t)1 << store->partition_bits, store->memory);
    if (store->pager.memory == NULL)
        TRY_ALLOC(store->pager.memory,
                  context_create(store->memory, CONTEXT_BUMP, "group partitions"));
    group_table_hash(&store->table, rows, store->hashes);
    if (rows.stride == 8)
        return scatter_loop(store, rows, 8);
    if (rows.stride == 16)
        return scatter_loop(store, rows, 16);
    return scatter_loop(store, rows, rows.stride);
}

Status
group_store_evict(GroupStore *store)
{
    GroupTable *table = &store->table;

    for (uint32_t first = 0; first < table->ngroups; first += store->capacity) {
        uint32_t count = MIN(store->capacity, table->ngroups - first);

        TRY(group_store_scatter(store, group_table_rows(table, first, count)));
    }
    group_table_clear(table);
    for (size_t p = 0; store->partitions != NULL && p < (size_t)1 << store->partition_bits; p++)
        row_list_return_room(&store->partitions[p].rows, &store->pager, &store->rooms[p]);
    return STATUS_OK;
}

static Status
run_write(RowRun *run, const RowSpiller *spiller, Rows rows, Error *err)
{
    RowBlock list = {.nrows = 0};

    TRY(row_run_write(run, spiller, rows, err));
    if (run->nblocks < MAX_LISTED_BLOCKS)
        return STATUS_OK;
    TRY(spill_write(spiller->file, run->blocks, run->nblocks * sizeof *run->blocks, spiller->memory,
                    &list.place, err));
    run_free_blocks(run, spiller->memory);
    TRY_APPEND(run->blocks, run->nblocks, list, spiller->memory);
    return STATUS_OK;
}

Status
group_store_spill(GroupStore *store, SpillFile *file, Error *err)
{
    uint32_t capacity = store->spiller.block_bytes / store->pager.row_bytes;
    uint8_t *staged;

    TRY(group_store_evict(store));
    if (store->partitions == NULL)
        return STATUS_OK;
    store->spiller.file = file;
    TRY_NEW_DIRTY(staged, store->spiller.block_bytes, store->memory);
    for (size_t p = 0; p < (size_t)1 << store->partition_bits; p++) {
        Partition *partition = &store->partitions[p];
        uint64_t bytes_before = partition->spilled.size_bytes;

        while (partition->rows.first != NULL)
            TRY(run_write(&partition->spilled, &store->spiller,
                          row_list_pop(&partition->rows, &store->pager, staged, capacity), err));
        store->spilled_bytes += partition->spilled.size_bytes - bytes_before;
    }
    context_free(store->memory, staged, store->spiller.block_bytes);
    return group_store_clear(store);
}

Status
group_store_clear(GroupStore *store)
{
    group_table_clear(&store->table);
    context_delete(store->pager.memory);
    store->pager.memory = NULL;
    return store_renew_heap(store);
}
