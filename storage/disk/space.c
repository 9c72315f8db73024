/*
 * The file's free space. It is not recorded anywhere: it is what lies between the blocks that the
 * metadata names, so it cannot disagree with them, and a crash leaks none.
 */
#include "storage/disk/disk.h"
#include "storage/util/merge_sort.h"

static bool
block_before(const void *blocks, uint32_t a, uint32_t b)
{
    return ((Stored *const *)blocks)[a]->extent.offset <
           ((Stored *const *)blocks)[b]->extent.offset;
}

Status
space_list_blocks(Store *store, MemoryContext *memory, Stored ***blocks, uint32_t *count)
{
    Stored **found;
    uint32_t *order;

    *count = 0;
    TRY_NEW_DIRTY(found, store->nlive, memory);
    TRY_NEW_DIRTY(*blocks, store->nlive, memory);
    for (Link *link = store->all.next; link != &store->all; link = link->next) {
        if (((Stored *)link)->epoch == store->epoch)
            found[(*count)++] = (Stored *)link;
    }
    TRY(order_items(found, *count, block_before, memory, &order));
    for (uint32_t i = 0; i < *count; i++)
        (*blocks)[i] = found[order[i]];
    return STATUS_OK;
}

static Status
insert_gap(Space *space, uint32_t index, Gap gap, MemoryContext *memory)
{
    if (space->ngaps == space->capacity) {
        uint32_t capacity = MAX(2 * space->capacity, 16);
        Gap *gaps;

        TRY_ALLOC(gaps, context_resize(memory, space->gaps, space->capacity * sizeof gap,
                                       capacity * sizeof gap));
        space->gaps = gaps;
        space->capacity = capacity;
    }
    memmove(&space->gaps[index + 1], &space->gaps[index], (space->ngaps++ - index) * sizeof gap);
    space->gaps[index] = gap;
    return STATUS_OK;
}

static void
remove_gap(Space *space, uint32_t index)
{
    memmove(&space->gaps[index], &space->gaps[index + 1], (--space->ngaps - index) * sizeof(Gap));
}

static Status
find_gaps(Store *store, uint64_t file_bytes, MemoryContext *scratch)
{
    Space *space = &store->space;
    Stored **blocks;
    uint32_t count;

    TRY(space_list_blocks(store, scratch, &blocks, &count));
    space->ngaps = 0;
    space->end = DATA_AT;
    for (uint32_t i = 0; i < count; i++) {
        Extent extent = blocks[i]->extent;

        if (extent.offset < space->end)
            return STATUS_CORRUPT;
        if (extent.offset > space->end)
            TRY(insert_gap(space, space->ngaps, (Gap){space->end, extent.offset}, store->memory));
        space->end = extent_end(extent);
    }
    file_bytes = align_up(file_bytes, BLOCK_ALIGNMENT);
    if (file_bytes > space->end)
        TRY(insert_gap(space, space->ngaps, (Gap){space->end, file_bytes}, store->memory));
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

/* A gap at the end of the file is as large as need be. */
static uint32_t
first_fit(const Store *store, uint64_t size_bytes)
{
    const Space *space = &store->space;
    uint32_t index = space->may_reuse && space_gaps_are_free(store) ? 0 : space->ngaps;

    while (index < space->ngaps && space->gaps[index].end < space->end &&
           space->gaps[index].end - space->gaps[index].offset < size_bytes)
        index++;
    return index;
}

uint64_t
space_find(const Store *store, uint64_t size_bytes)
{
    const Space *space = &store->space;
    uint32_t index = first_fit(store, size_bytes);

    return index < space->ngaps ? space->gaps[index].offset : space->end;
}

uint64_t
space_take(Store *store, uint64_t size_bytes)
{
    Space *space = &store->space;
    uint32_t index = first_fit(store, size_bytes);
    uint64_t offset = index < space->ngaps ? space->gaps[index].offset : space->end;
    uint64_t end = align_up(offset + size_bytes, BLOCK_ALIGNMENT);

    if (index < space->ngaps && end < space->gaps[index].end)
        space->gaps[index].offset = end;
    else if (index < space->ngaps)
        remove_gap(space, index);
    space->end = MAX(space->end, end);
    return offset;
}

void
space_give(Store *store, Extent extent)
{
    Space *space = &store->space;
    Gap gap = {extent.offset, extent_end(extent)};
    uint32_t index = 0;

    if (!space->is_known)
        return;
    for (uint32_t end = space->ngaps; index < end;) {
        uint32_t middle = (index + end) / 2;

        if (space->gaps[middle].offset < gap.offset)
            index = middle + 1;
        else
            end = middle;
    }
    if (index < space->ngaps && space->gaps[index].offset == gap.end) {
        gap.end = space->gaps[index].end;
        remove_gap(space, index);
    }
    if (index > 0 && space->gaps[index - 1].end == gap.offset)
        space->gaps[index - 1].end = gap.end;
    else if (insert_gap(space, index, gap, store->memory) != STATUS_OK)
        space->is_known = false;
}
