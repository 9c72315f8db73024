/*
 * Shared blocks: the reference-counted pieces of the catalogue and of tables, which their versions
 * have in common. Each is a lasting DSM segment, so whichever thread drops the last reference can
 * free it.
 */
#pragma once

#include "shm/dsm/dsm.h"

/* The first member of whatever the block holds. */
typedef struct SharedBlock {
    DsmSegment *memory;
    _Atomic uint32_t references;
    void (*finish)(void *block); /* releases what the block refers to; or NULL */
} SharedBlock;

/* The first `zeroed_bytes` are zero. NULL when memory is refused. */
void *block_create(Dsm *dsm, size_t size_bytes, size_t zeroed_bytes, void (*finish)(void *));

/* These three allow NULL. */
void *block_retain(void *block);
void block_release(void *block);
size_t block_size_bytes(const void *block);

static inline bool
block_is_shared(const void *block)
{
    return atomic_load_explicit(&((const SharedBlock *)block)->references, memory_order_acquire) >
           1;
}

/* A list that holds a reference to each item. NULL is an empty list, and items may be NULL. */
typedef struct SharedBlockList {
    SharedBlock block;
    uint32_t count;
    void *items[];
} SharedBlockList;

static inline uint32_t
block_list_count(const SharedBlockList *list)
{
    return list != NULL ? list->count : 0;
}

/* Make *list the caller's alone, with `count` items: new ones are NULL, surplus ones released. */
Status block_list_own(Dsm *dsm, SharedBlockList **list, uint32_t count);

/* Put an item in an owned list, which takes over the caller's reference. */
void block_list_set(SharedBlockList *list, uint32_t index, void *item);
