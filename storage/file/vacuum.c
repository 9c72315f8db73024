/*
 * Shortening the file. Blocks are copied from its end into gaps and the copies synced; only then do
 * the Stored point to them, and the old places are kept until a commit has named the new ones.
 */
#include "storage/file/metadata.h"

/* A pass frees the places that the next one fills, and the metadata lags one behind. */
#define MAX_PASSES 4

typedef struct Move {
    Stored *block;
    Stored *place; /* of the copy, and after the exchange that of the original */
} Move;

typedef struct VacuumPass {
    Store *store;
    Cancel cancel;
    Error *err;
    MemoryContext *memory;
    Move *moves;
    uint32_t nmoves;
} VacuumPass;

static void
release_moves(void *argument)
{
    VacuumPass *pass = argument;

    for (uint32_t i = 0; i < pass->nmoves; i++) {
        stored_release(pass->moves[i].block);
        stored_release(pass->moves[i].place);
    }
}

/* Take a reference, unless another thread is just dropping the last one. */
static bool
try_retain(Stored *stored)
{
    uint32_t count = atomic_load(&stored->references);

    while (count > 0 && !atomic_compare_exchange_weak(&stored->references, &count, count + 1))
        continue;
    return count > 0;
}

/* Under the lock. Last first. */
static Status
list_moves(VacuumPass *pass)
{
    Stored **blocks;
    uint32_t count;

    TRY(space_list_blocks(pass->store, pass->memory, &blocks, &count));
    TRY_NEW_ARRAY(pass->moves, count, pass->memory);
    while (count-- > 0) {
        if (!blocks[count]->is_metadata && try_retain(blocks[count]))
            pass->moves[pass->nmoves++].block = blocks[count];
    }
    return STATUS_OK;
}

/* The bytes go as they are, so damage stays as visible as it was. */
static Status
copy_if_better(VacuumPass *pass, Move *move)
{
    Store *store = pass->store;
    Extent extent = move->block->extent;
    uint64_t from = extent.offset, to;
    uint8_t *bytes;
    size_t nread;

    pthread_mutex_lock(&store->lock);
    to = space_find(store, extent.stored_bytes);
    pthread_mutex_unlock(&store->lock);
    if (to > from)
        return STATUS_OK;
    extent.offset = 0;
    TRY(stored_create(store, extent, &move->place));
    TRY_NEW_DIRTY(bytes, extent.stored_bytes, pass->memory);
    TRY(disk_read(store, bytes, extent.stored_bytes, from, &nread));
    if (nread < extent.stored_bytes)
        return disk_note_damage(store, move->block);
    TRY(disk_write(store, bytes, nread, move->place->extent.offset));
    context_free(pass->memory, bytes, extent.stored_bytes);
    return STATUS_OK;
}

static Status
exchange_places(Store *store, Move *move)
{
    Stored *place = move->place;
    Extent original = move->block->extent;

    if (place == NULL)
        return STATUS_OK;
    place->is_metadata = true; /* never to be moved itself */
    TRY(store_retire(store, &move->place));
    pthread_mutex_lock(&store->lock);
    move->block->extent = place->extent;
    place->extent = original;
    pthread_mutex_unlock(&store->lock);
    return STATUS_OK;
}

static Status
move_blocks(VacuumPass *pass)
{
    Store *store = pass->store;
    Status status;

    TRY(context_defer(pass->memory, release_moves, pass));
    pthread_mutex_lock(&store->lock);
    status = list_moves(pass);
    pthread_mutex_unlock(&store->lock);
    TRY(status);
    for (uint32_t i = 0; i < pass->nmoves; i++) {
        TRY(cancel_check(pass->cancel, pass->err));
        TRY(copy_if_better(pass, &pass->moves[i]));
    }
    TRY(disk_sync(store));
    store->metadata_is_void = true;
    for (uint32_t i = 0; i < pass->nmoves; i++)
        TRY(exchange_places(store, &pass->moves[i]));
    return STATUS_OK;
}

static bool
has_room_to_gain(Store *store)
{
    uint64_t free_bytes = 0;
    bool has_room;

    pthread_mutex_lock(&store->lock);
    for (uint32_t i = 0; i < store->space.gaps.count; i++)
        free_bytes += store->space.gaps.items[i].end - store->space.gaps.items[i].offset;
    has_room = space_find(store, 1) < store->space.end && free_bytes > store->space.end / 32;
    pthread_mutex_unlock(&store->lock);
    return has_room;
}

Status
store_vacuum(Store *store, Cancel cancel, Error *err)
{
    store_shorten(store, 0);
    for (uint32_t i = 0; i < MAX_PASSES && has_room_to_gain(store); i++) {
        StoreContents contents = store->root->contents;
        VacuumPass pass = {.store = store, .cancel = cancel, .err = err};
        Status status;

        TRY_ALLOC(pass.memory, context_create_root(store->dsm, DSM_QUERY, CONTEXT_ASET, "vacuum"));
        status = move_blocks(&pass);
        context_delete(pass.memory);
        TRY(store_report(store, status, err));
        TRY(store_commit(store, &contents, err));
        store_shorten(store, 0);
    }
    return STATUS_OK;
}
