/*
 * The file's free space. It is not recorded anywhere: it is what lies between the blocks that the
 * metadata names, so it cannot disagree with them, and a crash leaks none.
 */
#include "storage/disk/disk.h"
#include "storage/util/merge_sort.h"

static bool
block_precedes(const void *unused, const void *a, const void *b)
{
    (void)unused;
    return (*(Stored *const *)a)->extent.offset < (*(Stored *const *)b)->extent.offset;
}

Status
space_list_blocks(Store *store, MemoryContext *memory, Stored ***blocks, uint32_t *count)
{
    *count = 0;
    TRY_NEW_DIRTY(*blocks, store->nlive + store->nlive / 2, memory); /* with room for the sort */
    for (Link *link = store->all.next; link != &store->all; link = link->next) {
        if (((Stored *)link)->epoch == store->epoch)
            (*blocks)[(*count)++] = (Stored *)link;
    }
    merge_sort(*blocks, *count, sizeof **blocks, block_precedes, NULL, *blocks + *count);
    return STATUS_OK;
}

static Status
add_gap(Store *store, Gap gap)
{
    GapList *gaps = &store->space.gaps;

    while (!gaps_add(gaps, gap)) {
        uint32_t capacity = MAX(2 * gaps->capacity, 16);
        Gap *items;

        TRY_ALLOC(items, context_resize(store->memory, gaps->items, gaps->capacity * sizeof gap,
                                        capacity * sizeof gap));
        *gaps = (GapList){items, gaps->count, capacity};
    }
    return STATUS_OK;
}

static Status
find_gaps(Store *store, uint64_t file_bytes, MemoryContext *scratch)
{
    Space *space = &store->space;
    Stored **blocks;
    uint32_t count;

    TRY(space_list_blocks(store, scratch, &blocks, &count));
    space->gaps.count = 0;
    space->end = DATA_AT;
    for (uint32_t i = 0; i < count; i++) {
        Extent extent = blocks[i]->extent;

        if (extent.offset < space->end)
            return STATUS_CORRUPT;
        if (extent.offset > space->end)
            TRY(add_gap(store, (Gap){space->end, extent.offset}));
        space->end = extent_end(extent);
    }
    file_bytes = align_up(file_bytes, BLOCK_ALIGNMENT);
    if (file_bytes > space->end)
        TRY(add_gap(store, (Gap){space->end, file_bytes}));
    space->end = MAX(space->end, file_bytes);
    return STATUS_OK;
}

Status
space_survey(Store *store, uint64_t file_bytes)
{
    MemoryContext *scratch;
    Status status;

    TRY_ALLOC(scratch, context_create(store->memory, CONTEXT_BUMP, "free space"));
    status = find_gaps(store, file_bytes, scratch);
    context_delete(scratch);
    store->space.is_known = status == STATUS_OK;
    return status;
}

bool
space_gaps_are_free(const Store *store)
{
    return store->nlive_earlier == 0 && !store->has_damaged_table;
}

/* The gap that a block should go in, or the number of gaps. One at the end of the file can grow. */
static uint32_t
choose_gap(const Store *store, uint64_t size_bytes)
{
    const GapList *gaps = &store->space.gaps;

    if (!store->space.may_reuse || !space_gaps_are_free(store))
        return gaps->count;
    uint32_t index = gaps_first_fit(gaps, size_bytes);

    if (index == gaps->count && index > 0 && gaps->items[index - 1].end == store->space.end)
        return index - 1;
    return index;
}

uint64_t
space_find(const Store *store, uint64_t size_bytes)
{
    const Space *space = &store->space;
    uint32_t index = choose_gap(store, size_bytes);

    return index < space->gaps.count ? space->gaps.items[index].offset : space->end;
}

uint64_t
space_take(Store *store, uint64_t size_bytes)
{
    Space *space = &store->space;
    uint32_t index = choose_gap(store, size_bytes);
    uint64_t taken_bytes = align_up(size_bytes, BLOCK_ALIGNMENT);
    uint64_t offset =
        index < space->gaps.count ? gaps_take(&space->gaps, index, taken_bytes) : space->end;

    space->end = MAX(space->end, offset + taken_bytes);
    return offset;
}

void
space_give(Store *store, Extent extent)
{
    if (store->space.is_known)
        store->space.is_known =
            add_gap(store, (Gap){extent.offset, extent_end(extent)}) == STATUS_OK;
}
