/*
 * Stored blocks, and the cache of their payloads.
 *
 * The cache holds one reference to a payload and each reader another, so evicting is only letting
 * go: a payload in use lives on until its pin does. The cache keeps to a share of memory_limit, and
 * gives way further when queries have taken nearly all the rest.
 *
 * A dictionary that stays in memory lets scans skip groups and operators keep pointers to its
 * strings, so those first needed do, up to a smaller share. The others stay empty, and a pin gets a
 * filled copy from the cache.
 */
#include "storage/file/codec.h"
#include "storage/file/disk.h"
#include "storage/table/dictionary.h"
#include "storage/table/version.h"

#define CACHE_SHARE 4
#define CACHE_SHARE_UNDER_PRESSURE 16
#define RESIDENT_SHARE 8

static void
link_add(Link *list, Link *link)
{
    *link = (Link){list->next, list};
    list->next->previous = link;
    list->next = link;
}

static void
link_remove(Link *link)
{
    link->next->previous = link->previous;
    link->previous->next = link->next;
}

Status
stored_create(Store *store, Extent extent, Stored **created)
{
    Stored *stored;

    pthread_mutex_lock(&store->lock);
    stored = context_alloc_zero(store->memory, sizeof *stored);
    if (stored != NULL) {
        if (extent.offset == 0) {
            assert(store->is_current);
            extent.offset = space_take(store, extent.stored_bytes);
        }
        *stored =
            (Stored){.store = store, .references = 1, .epoch = store->epoch, .extent = extent};
        link_add(&store->all, &stored->all);
        store->nlive++;
    }
    pthread_mutex_unlock(&store->lock);
    *created = stored;
    return stored != NULL ? STATUS_OK : STATUS_NO_MEMORY;
}

Stored *
stored_retain(Stored *stored)
{
    if (stored != NULL)
        atomic_fetch_add_explicit(&stored->references, 1, memory_order_relaxed);
    return stored;
}

/* Under the lock. */
static void
evict(Stored *stored)
{
    if (stored->cached == NULL)
        return;
    link_remove(&stored->recent);
    stored->store->cached_bytes -= stored->cached_bytes;
    block_release(stored->cached);
    stored->cached = NULL;
}

void
stored_release(Stored *stored)
{
    Store *store;

    if (stored == NULL ||
        atomic_fetch_sub_explicit(&stored->references, 1, memory_order_acq_rel) > 1)
        return;
    store = stored->store;
    pthread_mutex_lock(&store->lock);
    evict(stored);
    link_remove(&stored->all);
    store->nlive--;
    store->resident_bytes -= stored->resident_bytes;
    if (stored->epoch == store->epoch)
        space_give(store, stored->extent);
    else
        store->nlive_earlier--;
    context_free(store->memory, stored, sizeof *stored);
    pthread_mutex_unlock(&store->lock);
}

static bool
cache_is_too_large(const Store *store, size_t limit_bytes, size_t more_bytes)
{
    bool is_pressed = dsm_available_bytes(store->dsm) < limit_bytes / 8 + more_bytes;

    return store->cached_bytes + more_bytes >
           limit_bytes / (is_pressed ? CACHE_SHARE_UNDER_PRESSURE : CACHE_SHARE);
}

static void
make_room(Store *store, size_t limit_bytes, size_t more_bytes)
{
    pthread_mutex_lock(&store->lock);
    while (store->cached_bytes > 0 && cache_is_too_large(store, limit_bytes, more_bytes))
        evict((Stored *)((char *)store->recent.previous - offsetof(Stored, recent)));
    pthread_mutex_unlock(&store->lock);
}

void
store_trim_cache(Store *store, size_t limit_bytes)
{
    make_room(store, limit_bytes, 0);
}

/* Make a payload the most recent, offering one if the cache has none. Returns a reference or NULL.
 */
static Block *
touch(Stored *stored, Block *offered, size_t offered_bytes)
{
    Store *store = stored->store;
    Block *payload;

    pthread_mutex_lock(&store->lock);
    if (stored->cached != NULL) {
        link_remove(&stored->recent);
    } else {
        stored->cached = block_retain(offered);
        stored->cached_bytes = offered_bytes;
        store->cached_bytes += offered_bytes;
    }
    if (stored->cached != NULL)
        link_add(&store->recent, &stored->recent);
    payload = block_retain(stored->cached);
    pthread_mutex_unlock(&store->lock);
    return payload;
}

static MemoryContext *
create_scratch(const Store *store)
{
    return context_create_root(store->dsm, DSM_QUERY, CONTEXT_ASET, "file block");
}

static Status
read_segment(const Segment *segment, MemoryContext *scratch, Block **payload)
{
    Store *store = segment->stored->store;
    size_t size_bytes;
    uint8_t *bytes;
    Status status;

    TRY(stored_read(segment->stored, scratch, &bytes, &size_bytes));
    TRY_ALLOC(*payload, block_create(store->dsm, segment->size_bytes, 0, NULL));
    status =
        segment_decode(segment, &(ByteReader){bytes, bytes + size_bytes, false}, scratch, *payload);
    return status == STATUS_CORRUPT ? disk_note_damage(store, segment->stored) : status;
}

/* `*payload` is the caller's to release, whatever happens. */
static Status
read_payload(const Segment *segment, Block **payload)
{
    MemoryContext *scratch;
    Status status;

    *payload = NULL;
    TRY_ALLOC(scratch, create_scratch(segment->stored->store));
    status = read_segment(segment, scratch, payload);
    context_delete(scratch);
    return status;
}

Status
segment_load(const Segment *segment, Block **payload)
{
    Store *store = segment->stored->store;
    Status status;
    Block *read;

    *payload = touch(segment->stored, NULL, 0);
    if (*payload != NULL)
        return STATUS_OK;
    make_room(store, dsm_config(store->dsm).limit_bytes, segment->size_bytes);
    status = read_payload(segment, &read);
    if (status == STATUS_OK)
        *payload = touch(segment->stored, read, block_size_bytes(read));
    block_release(read);
    return status;
}

/* With `into` NULL, only the checksum is verified. */
static Status
read_dictionary(Stored *stored, Dictionary *into)
{
    MemoryContext *scratch;
    size_t size_bytes;
    uint8_t *bytes;
    Status status;

    TRY_ALLOC(scratch, create_scratch(stored->store));
    status = stored_read(stored, scratch, &bytes, &size_bytes);
    if (status == STATUS_OK && into != NULL)
        status = dictionary_decode_entries(into, &(ByteReader){bytes, bytes + size_bytes, false},
                                           scratch);
    context_delete(scratch);
    return status == STATUS_CORRUPT ? disk_note_damage(stored->store, stored) : status;
}

/* Whether a stored dictionary may stay in memory. Once it may, its room is counted until it goes.
 */
static bool
claim_residence(const Dictionary *dictionary)
{
    Stored *stored = dictionary->stored;
    Store *store = stored->store;
    size_t room_bytes = dsm_config(store->dsm).limit_bytes / RESIDENT_SHARE, size_bytes;
    bool is_resident;

    pthread_mutex_lock(&store->lock);
    size_bytes = stored->extent.size_bytes + dictionary->entries.nentries * (sizeof(String) + 2);
    if (stored->resident_bytes == 0 && store->resident_bytes + size_bytes <= room_bytes) {
        stored->resident_bytes = size_bytes;
        store->resident_bytes += size_bytes;
    }
    is_resident = stored->resident_bytes > 0;
    pthread_mutex_unlock(&store->lock);
    return is_resident;
}

Status
dictionary_load(Dictionary *dictionary)
{
    Status status = STATUS_OK;
    Store *store;

    if (dictionary == NULL || dictionary_is_filled(dictionary) || !claim_residence(dictionary))
        return STATUS_OK;
    store = dictionary->stored->store;
    pthread_mutex_lock(&store->dictionary_lock);
    if (!dictionary_is_filled(dictionary))
        status = read_dictionary(dictionary->stored, dictionary);
    pthread_mutex_unlock(&store->dictionary_lock);
    return status;
}

static Status
create_empty_twin(const Dictionary *dictionary, Dictionary **twin)
{
    return dictionary_create(dictionary->stored->store->dsm, dictionary->entries.layout,
                             dictionary->domain, dictionary->entries.nentries, twin);
}

Status
dictionary_pin(Dictionary *dictionary, Dictionary **filled)
{
    Dictionary *copy;
    Stored *stored;
    Status status;

    TRY(dictionary_load(dictionary));
    if (dictionary == NULL || dictionary_is_filled(dictionary)) {
        *filled = block_retain(dictionary);
        return STATUS_OK;
    }
    stored = dictionary->stored;
    *filled = (Dictionary *)touch(stored, NULL, 0);
    if (*filled != NULL)
        return STATUS_OK;
    TRY(create_empty_twin(dictionary, &copy));
    copy->entries.dictionary_id = dictionary->entries.dictionary_id;
    copy->entries.strings_last = false;
    status = read_dictionary(stored, copy);
    if (status == STATUS_OK) {
        size_t size_bytes = block_size_bytes(copy) + block_size_bytes(copy->arrays);

        make_room(stored->store, dsm_config(stored->store->dsm).limit_bytes, size_bytes);
        *filled = (Dictionary *)touch(stored, &copy->block, size_bytes);
    }
    block_release(copy);
    return status;
}

/* Under the dictionary lock: workers that share a dictionary each come here with it. */
static Status
write_dictionary(Store *store, Dictionary *dictionary, MemoryContext *scratch)
{
    ByteWriter writer = {.memory = scratch};

    if (dictionary->stored == NULL) {
        dictionary_encode_entries(dictionary, &writer);
        if (writer.has_failed)
            return STATUS_NO_MEMORY;
        TRY(stored_write(store, writer.bytes, writer.length, scratch, &dictionary->stored));
    }
    if (dictionary->empty_twin != NULL || claim_residence(dictionary))
        return STATUS_OK;
    TRY(create_empty_twin(dictionary, &dictionary->empty_twin));
    dictionary->empty_twin->mean_bytes = dictionary->mean_bytes;
    dictionary->empty_twin->stored = stored_retain(dictionary->stored);
    return STATUS_OK;
}

/* A running query may still read the dictionary, so one that may not stay is replaced. */
static Status
store_dictionary(Store *store, Segment *segment, MemoryContext *scratch)
{
    Dictionary *twin;
    Status status;

    pthread_mutex_lock(&store->dictionary_lock);
    status = write_dictionary(store, segment->dictionary, scratch);
    twin = block_retain(segment->dictionary->empty_twin);
    pthread_mutex_unlock(&store->dictionary_lock);
    if (twin != NULL) {
        block_release(segment->dictionary);
        segment->dictionary = twin;
    }
    return status;
}

static Status
write_segment(Store *store, Segment *segment, MemoryContext *scratch)
{
    ByteWriter writer = {.memory = scratch};

    TRY(segment_encode(segment, &writer));
    if (writer.has_failed)
        return STATUS_NO_MEMORY;
    if (segment->coded)
        TRY(store_dictionary(store, segment, scratch));
    TRY(stored_write(store, writer.bytes, writer.length, scratch, &segment->stored));
    block_release(touch(segment->stored, segment->payload, block_size_bytes(segment->payload)));
    block_release(segment->payload);
    segment->payload = NULL;
    return STATUS_OK;
}

Status
group_write(Group *group, Store *store)
{
    Status status = STATUS_OK;
    MemoryContext *scratch;

    TRY_ALLOC(scratch, create_scratch(store));
    for (uint32_t i = 0; i < group->ncolumns && status == STATUS_OK; i++) {
        if (group->segments[i].stored == NULL)
            status = write_segment(store, &group->segments[i], scratch);
        context_reset(scratch);
    }
    context_delete(scratch);
    store_trim_cache(store, dsm_config(store->dsm).limit_bytes);
    return status;
}

Status
store_check_column(const Table *table, uint32_t column)
{
    const Dictionary *checked = NULL;

    TRY(store_check_table(table));
    for (uint32_t i = 0; i < block_list_count(table->groups); i++) {
        const Segment *segment = &table_group(table, i)->segments[column];
        Block *payload;
        Status status;

        if (segment->stored == NULL)
            continue;
        if (segment->coded && segment->dictionary != checked) {
            TRY(read_dictionary(segment->dictionary->stored, NULL));
            checked = segment->dictionary;
        }
        status = read_payload(segment, &payload);
        block_release(payload);
        TRY(status);
    }
    return STATUS_OK;
}

Status
store_prewarm(const Table *table)
{
    size_t room_bytes = dsm_config(table->dsm).limit_bytes / CACHE_SHARE;

    for (uint32_t i = 0; table->store != NULL && i < block_list_count(table->groups); i++) {
        Group *pinned;

        if (group_size_bytes(table_group(table, i)) > room_bytes)
            break;
        room_bytes -= group_size_bytes(table_group(table, i));
        TRY(group_pin(table->dsm, table_group(table, i), &pinned));
        block_release(pinned);
    }
    return STATUS_OK;
}
