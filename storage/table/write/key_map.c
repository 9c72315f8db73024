/*
 * The general form of a key index: a spill map from a key's hash to a record, which is a position
 * and then the key's values. It has a spill file of its own, since it outlasts the statement.
 *
 * Fetching one value from the database file means decoding a whole segment, so a search trusts the
 * record's values in place of the table's. That is sound for a position that has been added only
 * once: every version that shares the index, and has a row there, has that key. A position that is
 * added again, by an update or after a rollback, becomes doubtful, and its row is then fetched.
 */
#include "storage/spill/spill_map.h"
#include "storage/table/write/key_index.h"
#include "storage/vector/value_bytes.h"

#define ROWS_BETWEEN_CHECKS 8192

/* A smaller buffer is not worth a run. */
#define MIN_BUFFER_BYTES (32 * KIB)

struct KeyMap {
    MemoryContext *memory;
    SpillSpace space;
    SpillMap *records;
    size_t max_buffer_bytes;
    ByteBuffer record;   /* scratch */
    uint64_t end;        /* every position before this has been added */
    ByteBuffer doubtful; /* a bit for each position, as far as any is set */
};

void
key_map_delete(KeyIndex *index)
{
    if (index->map != NULL)
        context_delete(index->map->memory);
    index->map = NULL;
}

/* Other versions share the index, so it must not keep a map that a failure has left half done. */
static Status
delete_on_failure(KeyIndex *index, Status status)
{
    if (status != STATUS_OK)
        key_map_delete(index);
    return status;
}

static Status
open_records(KeyMap *map, size_t room_bytes, const TableWork *work)
{
    SpillMapOptions options = {.keys_are_hashes = true,
                               .summary_bytes = MAX(room_bytes / 4 * 3, MIN_BUFFER_BYTES)};
    size_t buffer_bytes = room_bytes / 4;

    if (work->work_mem_bytes != 0)
        buffer_bytes = MIN(buffer_bytes, work->work_mem_bytes / 4);
    map->max_buffer_bytes = MAX(buffer_bytes, MIN_BUFFER_BYTES);
    map->record.memory = map->doubtful.memory = map->memory;
    return spill_map_create(&map->space, options, map->memory, &map->records);
}

Status
key_map_create(KeyIndex *index, Dsm *dsm, size_t room_bytes, const TableWork *work)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create_root(dsm, DSM_LASTING, CONTEXT_ASET, "key index"));
    index->map = context_alloc_zero(memory, sizeof *index->map);
    if (index->map == NULL) {
        context_delete(memory);
        return STATUS_NO_MEMORY;
    }
    index->map->memory = memory;
    return delete_on_failure(index, open_records(index->map, room_bytes, work));
}

size_t
key_map_size_bytes(const KeyIndex *index)
{
    return index->map != NULL ? context_bytes(index->map->memory) : 0;
}

static bool
is_doubtful(const KeyMap *map, uint64_t position)
{
    return position / 8 < map->doubtful.length &&
           (map->doubtful.bytes[position / 8] >> position % 8 & 1);
}

static Status
mark_doubtful(KeyMap *map, uint64_t position)
{
    if (position / 8 >= map->doubtful.length) {
        size_t more_bytes = position / 8 + 1 - map->doubtful.length;
        void *added;

        TRY_ALLOC(added, buffer_extend(&map->doubtful, more_bytes));
        memset(added, 0, more_bytes);
    }
    ((uint8_t *)map->doubtful.bytes)[position / 8] |= (uint8_t)(1 << position % 8);
    return STATUS_OK;
}

/* The file stays in the directory where it was first written. */
static Status
adopt_settings(KeyMap *map, const SpillSettings *present)
{
    SpillSettings *settings = &map->space.settings;

    if (!spill_map_has_spilled(map->records))
        TRY_ALLOC(settings->directory,
                  context_copy_text(map->memory, present->directory, strlen(present->directory)));
    settings->limit_bytes = present->limit_bytes;
    return STATUS_OK;
}

/* What is written follows the settings of the statement that caused it, and counts as its spill. */
static Status
flush_records(KeyMap *map, const TableWork *work)
{
    TRY(adopt_settings(map, &work->spill->settings));
    Status status = spill_map_flush(map->records, work->cancel, work->err);

    work->spill->size_bytes += atomic_exchange(&map->space.size_bytes, 0);
    work->spill->stored_bytes += atomic_exchange(&map->space.stored_bytes, 0);
    return status;
}

static Status
add_row(KeyIndex *index, ValueFetcher *fetcher, uint64_t position, const Value *known,
        const TableWork *work)
{
    KeyMap *map = index->map;
    ByteBuffer *record = &map->record;
    uint64_t hash;

    if (position < map->end) {
        TRY(mark_doubtful(map, position));
        index->effort += STALE_ENTRY_EFFORT;
    }
    if (!table_has_row(fetcher->table, position) ||
        !key_hash(index, fetcher, position, known, &hash))
        return fetcher->status;
    record->length = 0;
    buffer_add_varint(record, position);
    for (uint32_t i = 0; i < index->key.ncolumns; i++)
        buffer_add_value(record, key_value(fetcher, position, index->key.columns[i], known));
    if (record->failed || record->length > VALUE_MAX_BYTES)
        return STATUS_NO_MEMORY;
    TRY(spill_map_add(map->records, hash, value_blob(record->bytes, (uint32_t)record->length)));
    if (spill_map_buffer_bytes(map->records) > map->max_buffer_bytes)
        return flush_records(map, work);
    return STATUS_OK;
}

Status
key_map_add(KeyIndex *index, IndexedRows rows, const TableWork *work)
{
    ValueFetcher fetcher = {.table = rows.table};
    Status status = STATUS_OK;

    for (uint64_t position = rows.first; position < rows.end && status == STATUS_OK; position++) {
        status = add_row(index, &fetcher, position, rows.known, work);
        if (status == STATUS_OK && position % ROWS_BETWEEN_CHECKS == 0)
            status = cancel_check(work->cancel, work->err);
    }
    index->map->end = MAX(index->map->end, rows.end);
    TRY(delete_on_failure(index, fetcher_end(&fetcher)));
    return delete_on_failure(index, status);
}

static ByteReader
reader_of(const char *bytes, size_t length)
{
    return (ByteReader){(const uint8_t *)bytes, (const uint8_t *)bytes + length, false};
}

static bool
record_matches(void *argument, Value record)
{
    KeySearch *search = argument;
    const TableKey *key = &search->index->key;
    ByteReader reader = reader_of(record.bytes, record.length);
    uint64_t position = bytes_take_varint(&reader, UINT64_MAX);

    if (position == search->ignored)
        return false;
    bool matches = table_has_row(search->fetcher.table, position);

    for (uint32_t i = 0; i < key->ncolumns && matches; i++)
        matches = value_compare(bytes_take_value(&reader), search->row[key->columns[i]],
                                key->collations[i]) == 0;
    if (matches && is_doubtful(search->index->map, position))
        matches = key_search_matches(search, position);
    if (matches)
        search->found = position;
    else
        search->index->effort += STALE_ENTRY_EFFORT;
    return matches;
}

Status
key_map_search(KeySearch *search, uint64_t hash, const TableWork *work)
{
    KeyIndex *index = search->index;
    const Value *record;
    Status status =
        spill_map_find(index->map->records, hash, record_matches, search, &record, work->err);

    return delete_on_failure(index, status);
}

/* Whether a record has the key of one of the records that lie end to end in `others`. */
static bool
repeats_a_key(const TableKey *key, Value record, const ByteBuffer *others)
{
    ByteReader other = reader_of(others->bytes, others->length);

    while (other.at < other.end) {
        ByteReader reader = reader_of(record.bytes, record.length);
        bool is_equal = true;

        (void)bytes_take_varint(&other, UINT64_MAX);
        (void)bytes_take_varint(&reader, UINT64_MAX);
        for (uint32_t i = 0; i < key->ncolumns; i++)
            is_equal &= value_compare(bytes_take_value(&other), bytes_take_value(&reader),
                                      key->collations[i]) == 0;
        if (is_equal)
            return true;
    }
    return false;
}

/* Equal keys have equal hashes, so they are neighbours when the map is read in order. */
static Status
find_duplicates(const KeyIndex *index, const TableWork *work, bool *has_duplicates)
{
    ByteBuffer *same_hash = &index->map->record;
    const MapEntry *entry;
    uint64_t hash = 0;

    TRY(spill_map_first(index->map->records, &entry, work->err));
    for (uint64_t count = 0; entry != NULL && !*has_duplicates; count++) {
        if (count % ROWS_BETWEEN_CHECKS == 0)
            TRY(cancel_check(work->cancel, work->err));
        if (count == 0 || entry->key != hash)
            same_hash->length = 0;
        hash = entry->key;
        *has_duplicates = repeats_a_key(&index->key, entry->value, same_hash);
        buffer_add_bytes(same_hash, entry->value.bytes, entry->value.length);
        if (same_hash->failed)
            return STATUS_NO_MEMORY;
        TRY(spill_map_next(index->map->records, &entry, work->err));
    }
    return STATUS_OK;
}

Status
key_map_has_duplicates(KeyIndex *index, const TableWork *work, bool *has_duplicates)
{
    return delete_on_failure(index, find_duplicates(index, work, has_duplicates));
}
