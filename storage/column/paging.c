/*
 * Paging: writing column segments and dictionaries to the database file, and reading them back
 * through its cache.
 *
 * A dictionary that stays in memory lets scans skip row groups and operators keep pointers to its
 * strings, so those that are needed first stay, up to a share of memory_limit. The others remain
 * empty, and a pin gets a filled copy from the cache.
 */
#include "storage/column/paging.h"

#include "storage/column/codec.h"
#include "storage/disk/disk.h"

static MemoryContext *
create_scratch(const Store *store)
{
    return context_create_root(store->dsm, DSM_QUERY, CONTEXT_ASET, "file block");
}

/* The block goes to the end of the payload, where all but its words are then in their place. */
static Status
read_segment(const ColumnSegment *segment, MemoryContext *scratch, SharedBlock **payload)
{
    Store *store = segment->stored->store;
    size_t size_bytes = stored_extent(segment->stored).size_bytes;
    uint8_t *bytes;
    Status status;

    if (size_bytes > segment->size_bytes - sizeof(SharedBlock))
        return disk_note_damage(store, segment->stored);
    TRY_ALLOC(*payload,
              block_create(store->dsm, segment->size_bytes + STORED_PADDING_BYTES, 0, NULL));
    bytes = (uint8_t *)*payload + segment->size_bytes - size_bytes;
    TRY(stored_read_into(segment->stored, scratch, bytes));
    status = column_segment_decode(segment, &(ByteReader){bytes, bytes + size_bytes, false},
                                   *payload, segment->size_bytes);
    return status == STATUS_CORRUPT ? disk_note_damage(store, segment->stored) : status;
}

/* `*payload` is the caller's to release, whatever happens. */
static Status
read_payload(const ColumnSegment *segment, SharedBlock **payload)
{
    MemoryContext *scratch;
    Status status;

    *payload = NULL;
    TRY_ALLOC(scratch, create_scratch(segment->stored->store));
    status = read_segment(segment, scratch, payload);
    context_delete(scratch);
    return status;
}

static Status
segment_load(const ColumnSegment *segment, SharedBlock **payload)
{
    Store *store = segment->stored->store;
    Status status;
    SharedBlock *read;

    *payload = cache_touch(segment->stored, NULL, 0);
    if (*payload != NULL)
        return STATUS_OK;
    atomic_fetch_add_explicit(&store->nrows_loaded, segment->nrows, memory_order_relaxed);
    cache_make_room(store, segment->size_bytes);
    status = read_payload(segment, &read);
    if (status == STATUS_OK && !cache_admits(segment->stored, segment->size_bytes))
        *payload = block_retain(read);
    else if (status == STATUS_OK)
        *payload = cache_touch(segment->stored, read, block_size_bytes(read));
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

static bool
claim_residence(const Dictionary *dictionary)
{
    size_t entry_bytes = sizeof(String) + 2; /* with its two marks */

    return cache_claim_residence(dictionary->stored, dictionary->entries.nentries * entry_bytes);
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

/* A reference to the dictionary if it is filled, or else to a copy that is. NULL is allowed. */
static Status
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
    *filled = (Dictionary *)cache_touch(stored, NULL, 0);
    if (*filled != NULL)
        return STATUS_OK;
    TRY(create_empty_twin(dictionary, &copy));
    copy->entries.dictionary_id = dictionary->entries.dictionary_id;
    copy->entries.strings_last = false;
    status = read_dictionary(stored, copy);
    if (status == STATUS_OK) {
        size_t size_bytes = block_size_bytes(copy) + block_size_bytes(copy->arrays);

        cache_make_room(stored->store, size_bytes);
        *filled = (Dictionary *)cache_touch(stored, &copy->block, size_bytes);
    }
    block_release(copy);
    return status;
}

/* Under the dictionary lock: workers that share a dictionary each come here with it. */
static Status
write_dictionary(Store *store, Dictionary *dictionary, MemoryContext *scratch)
{
    ByteBuffer writer = {.memory = scratch};

    if (dictionary->stored == NULL) {
        dictionary_encode_entries(dictionary, &writer);
        if (writer.failed)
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
store_dictionary(Store *store, ColumnSegment *segment, MemoryContext *scratch)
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
write_segment(Store *store, ColumnSegment *segment, MemoryContext *scratch)
{
    ByteBuffer writer = {.memory = scratch};

    TRY(column_segment_encode(segment, &writer));
    if (writer.failed)
        return STATUS_NO_MEMORY;
    if (segment->coded)
        TRY(store_dictionary(store, segment, scratch));
    TRY(stored_write(store, writer.bytes, writer.length, scratch, &segment->stored));
    block_release(
        cache_touch(segment->stored, segment->payload, block_size_bytes(segment->payload)));
    block_release(segment->payload);
    segment->payload = NULL;
    return STATUS_OK;
}

Status
column_segment_write(ColumnSegment *segment, Store *store)
{
    MemoryContext *scratch;

    TRY_ALLOC(scratch, create_scratch(store));
    Status status = write_segment(store, segment, scratch);

    context_delete(scratch);
    cache_make_room(store, 0);
    return status;
}

Status
row_group_write(RowGroup *group, Store *store)
{
    for (uint32_t i = 0; i < group->ncolumns; i++) {
        if (group->segments[i].stored == NULL)
            TRY(column_segment_write(&group->segments[i], store));
    }
    return STATUS_OK;
}

Status
column_segment_pin(const ColumnSegment **segment, ColumnSegment *pin)
{
    Dictionary *dictionary;
    SharedBlock *payload;

    if ((*segment)->payload != NULL)
        return STATUS_OK;
    if (pin->stored != (*segment)->stored) {
        column_segment_release(pin);
        TRY(dictionary_pin((*segment)->dictionary, &dictionary));
        pin->dictionary = dictionary;
        TRY(segment_load(*segment, &payload));
        *pin = **segment;
        pin->stored = stored_retain(pin->stored);
        pin->dictionary = dictionary;
        pin->payload = payload;
    }
    *segment = pin;
    return STATUS_OK;
}

Status
row_group_pin(Dsm *dsm, const RowGroup *group, RowGroup **pinned)
{
    Status status = STATUS_OK;

    TRY(row_group_create(dsm, group->first, group->nrows, group->ncolumns, pinned));
    for (uint32_t i = 0; i < group->ncolumns && status == STATUS_OK; i++) {
        const ColumnSegment *segment = &group->segments[i];

        if (segment->payload != NULL)
            (*pinned)->segments[i] = column_segment_retain(segment);
        status = column_segment_pin(&segment, &(*pinned)->segments[i]);
    }
    if (status != STATUS_OK) {
        block_release(*pinned);
        *pinned = NULL;
    }
    return status;
}

Status
row_group_prewarm(Dsm *dsm, const RowGroup *group)
{
    RowGroup *pinned;

    for (uint32_t i = 0; i < group->ncolumns; i++)
        if (group->segments[i].payload == NULL)
            atomic_store_explicit(&group->segments[i].stored->was_read, true, memory_order_relaxed);
    TRY(row_group_pin(dsm, group, &pinned));
    block_release(pinned);
    return STATUS_OK;
}

Status
column_segment_verify(const ColumnSegment *segment, bool with_dictionary)
{
    SharedBlock *payload;

    if (with_dictionary)
        TRY(read_dictionary(segment->dictionary->stored, NULL));
    Status status = read_payload(segment, &payload);

    block_release(payload);
    return status;
}
