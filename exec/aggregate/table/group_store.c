/* Finding and merging groups in a store's table, and evicting it: see group_store.h. */
#include "exec/aggregate/table/group_store.h"

#include "exec/aggregate/table/representative.h"

/* Every partition has a last page that is part empty. Together they get a part of the share. */
#define PAGE_FRACTION 16
#define MAX_PAGE_BYTES (64 * KIB)

/* A spilled block is put together in memory, and compressed there. */
#define BLOCK_FRACTION 8
#define MAX_BLOCK_BYTES (256 * KIB)

/* States free the values that they replace; nothing else is freed before the rest. */
static Status
store_renew_heap(GroupStore *store)
{
    const GroupFormat *format = store->table.format;

    context_delete(store->heap);
    store->heap = store->lone_heap = NULL;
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
                      MIN(next_power_of_two(share_bytes >> bits) / PAGE_FRACTION, MAX_PAGE_BYTES),
                  .staggers = true},
        .spiller = {.layout = &format->strings,
                    .memory = memory,
                    .block_bytes = MIN(share_bytes / BLOCK_FRACTION, MAX_BLOCK_BYTES)},
        .partition_bits = bits,
        .npartitions = 1U << bits,
        .capacity = capacity,
    };
    TRY_NEW_DIRTY(store->hashes, capacity, memory);
    TRY_NEW_DIRTY(store->groups, capacity, memory);
    return store_renew_heap(store);
}

uint64_t
group_store_count(const GroupStore *store)
{
    uint64_t count = store->table.ngroups;

    if (store->partitions == NULL)
        return count;
    for (uint32_t p = 0; p < store->npartitions; p++) {
        const GroupPartition *partition = &store->partitions[p];

        count += partition->rows.nrows + partition->kept.nrows + partition->spilled.nrows;
    }
    return count;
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
group_store_add_only_group(GroupStore *store)
{
    Rows key = {.count = 1};

    TRY_NEW_ARRAY(key.first, store->table.format->row_bytes, store->memory);
    TRY(group_table_reserve(&store->table, 1));
    return group_store_find(store, key, true);
}

Status
group_store_merge(GroupStore *store, Rows rows, bool strings_last, Error *err)
{
    const GroupFormat *format = store->table.format;
    GroupTargets targets;

    TRY(group_table_reserve(&store->table, rows.count));
    TRY(group_store_find(store, rows, strings_last));
    targets = group_store_targets(store, store->groups, rows.count);
    TRY(accumulators_merge(&format->accumulators, group_rows_states(format, rows), &targets, err));
    return format->has_representative ? representatives_merge(store, rows, strings_last)
                                      : STATUS_OK;
}

static ALWAYS_INLINE Status
scatter_loop(GroupStore *store, Rows rows, size_t row_bytes)
{
    const uint64_t *hashes = store->hashes;
    RowCursor *cursors = store->cursors;
    uint32_t shift = 64 - store->partition_bits;

    for (size_t i = 0; i < rows.count; i++) {
        size_t p = hashes[i] >> shift;
        uint8_t *row;

        TRY(row_cursor_add(&cursors[p], &store->partitions[p].rows, &store->pager, row_bytes,
                           &row));
        __builtin_prefetch(row + 2 * CACHE_LINE_BYTES, 1);
        copy_words(row, rows.first + i * row_bytes, row_bytes);
    }
    return STATUS_OK;
}

Status
group_store_scatter(GroupStore *store, Rows rows)
{
    if (store->partitions == NULL)
        TRY_NEW_ARRAY(store->partitions, store->npartitions, store->memory);
    if (store->cursors == NULL)
        TRY_NEW_ARRAY(store->cursors, store->npartitions, store->memory);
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
    if (store->partitions == NULL)
        return STATUS_OK;
    for (uint32_t p = 0; p < store->npartitions; p++)
        row_cursor_close(&store->cursors[p], &store->partitions[p].rows, &store->pager);
    return STATUS_OK;
}

Status
group_store_clear(GroupStore *store)
{
    group_table_clear(&store->table);
    context_delete(store->pager.memory);
    store->pager.memory = NULL;
    return store_renew_heap(store);
}

static void
swap_kept_rows(GroupStore *store)
{
    MemoryContext *heap = store->heap, *pages = store->pager.memory;

    store->heap = store->kept_heap;
    store->pager.memory = store->kept_pages;
    store->kept_heap = heap;
    store->kept_pages = pages;
    for (uint32_t p = 0; p < store->npartitions; p++) {
        GroupPartition *partition = &store->partitions[p];
        RowList rows = partition->rows;

        partition->rows = partition->kept;
        partition->kept = rows;
    }
}

Status
group_store_keep(GroupStore *store)
{
    assert(store->partitions != NULL && store->kept_bytes == 0);
    TRY(group_store_evict(store));
    store->kept_bytes = group_store_spillable_bytes(store);
    swap_kept_rows(store);
    return store_renew_heap(store);
}

void
group_store_stop_keeping(GroupStore *store)
{
    if (store->kept_bytes > 0)
        swap_kept_rows(store);
    store->kept_bytes = 0;
}
