/* Reference-counted blocks, and copy-on-write lists of them. */
#include "storage/util/shared_block.h"

#include "shm/context.h"

void *
block_create(Dsm *dsm, size_t size_bytes, size_t zeroed_bytes, void (*finish)(void *))
{
    DsmSegment *memory = dsm_create(dsm, DSM_LASTING, size_bytes);
    SharedBlock *block;

    if (memory == NULL)
        return NULL;
    block = dsm_address(memory);
    memset(block, 0, zeroed_bytes);
    block->memory = memory;
    block->finish = finish;
    atomic_init(&block->references, 1);
    return block;
}

void *
block_retain(void *block)
{
    if (block != NULL)
        atomic_fetch_add_explicit(&((SharedBlock *)block)->references, 1, memory_order_relaxed);
    return block;
}

void
block_release(void *block)
{
    SharedBlock *head = block;

    if (head == NULL || atomic_fetch_sub_explicit(&head->references, 1, memory_order_acq_rel) > 1)
        return;
    if (head->finish != NULL)
        head->finish(head);
    dsm_detach(head->memory);
}

size_t
block_size_bytes(const void *block)
{
    return block != NULL ? dsm_size(((const SharedBlock *)block)->memory) : 0;
}

static void
release_items_from(SharedBlockList *list, uint32_t first)
{
    while (list->count > first)
        block_release(list->items[--list->count]);
}

static void
finish_list(void *list)
{
    release_items_from(list, 0);
}

Status
block_list_own(Dsm *dsm, SharedBlockList **list, uint32_t count)
{
    SharedBlockList *owned = *list;
    size_t needed_bytes = sizeof *owned + count * sizeof(void *);

    if (owned == NULL || block_is_shared(owned) || block_size_bytes(owned) < needed_bytes) {
        TRY_ALLOC(owned, block_create(dsm, 2 * needed_bytes, sizeof *owned, finish_list));
        owned->count = MIN(count, block_list_count(*list));
        for (uint32_t i = 0; i < owned->count; i++)
            owned->items[i] = block_retain((*list)->items[i]);
        block_release(*list);
        *list = owned;
    }
    release_items_from(owned, count);
    while (owned->count < count)
        owned->items[owned->count++] = NULL;
    return STATUS_OK;
}

void
block_list_set(SharedBlockList *list, uint32_t index, void *item)
{
    block_release(list->items[index]);
    list->items[index] = item;
}
