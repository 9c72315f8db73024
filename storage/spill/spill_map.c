/* A spill map's buffer, the merging of its runs, and reading both as one. */
#include "storage/spill/spill_map.h"

#include "storage/util/merge_sort.h"
#include "storage/vector/hash.h"

#define MERGE_RATIO 4
#define MAX_RUNS 48

/* A search reads a whole block, but larger ones compress and take fewer system calls. */
#define SEARCHED_BLOCK_BYTES (4 * KIB)
#define ORDINARY_BLOCK_BYTES (32 * KIB)

#define MIN_BUCKETS 64
#define ENTRIES_BETWEEN_CHECKS 8192

/* The entries that have not been written, in the order of their arrival. */
typedef struct MapBuffer {
    MapEntry *entries;
    uint32_t count;
    MemoryContext *strings; /* NULL until there is one */

    /* A chained hash table of entry numbers plus one, which only a search brings up to date. */
    uint32_t *buckets, *older;
    uint32_t nbuckets, nchained;

    /* While it is read in order. */
    uint32_t *order;
    uint32_t nread;
} MapBuffer;

struct SpillMap {
    SpillMapOptions options;
    MemoryContext *memory, *buffer_memory;
    SpillFile *file;
    MapBuffer buffer;
    bool is_searched; /* for hashes, since the last flush */
    uint32_t nruns;
    MapRun *runs[MAX_RUNS];      /* the oldest first */
    uint64_t nflushes[MAX_RUNS]; /* that have gone into each */

    /* While it is read in order. */
    uint32_t first_read_run;
    MapRun *current_run; /* that has the current entry; NULL if the buffer has it */
};

Status
spill_map_create(SpillSpace *space, SpillMapOptions options, MemoryContext *memory,
                 SpillMap **created)
{
    SpillMap *map;

    TRY_NEW(map, memory);
    map->options = options;
    map->memory = memory;
    TRY_ALLOC(map->buffer_memory, context_create(memory, CONTEXT_ASET, "newest entries"));
    TRY(spill_create(space, memory, &map->file));
    *created = map;
    return STATUS_OK;
}

Status
spill_map_add(SpillMap *map, uint64_t key, Value value)
{
    MapBuffer *buffer = &map->buffer;

    /* Entries are numbered in 32 bits. */
    if (buffer->count == INT32_MAX)
        return STATUS_NO_MEMORY;
    if (value_has_bytes(value) && buffer->strings == NULL)
        TRY_ALLOC(buffer->strings, context_create(map->buffer_memory, CONTEXT_BUMP, "strings"));
    TRY(value_keep(&value, buffer->strings));
    TRY_APPEND(buffer->entries, buffer->count, ((MapEntry){key, value}), map->buffer_memory);
    return STATUS_OK;
}

size_t
spill_map_buffer_bytes(const SpillMap *map)
{
    return context_bytes(map->buffer_memory);
}

bool
spill_map_has_spilled(const SpillMap *map)
{
    return map->nruns > 0;
}

void
spill_map_set_summary_bytes(SpillMap *map, size_t size_bytes)
{
    map->options.summary_bytes = size_bytes;
}

SpillTotals
spill_map_totals(const SpillMap *map)
{
    return spill_totals(map->file);
}

/* ---- Searching ---- */

/* Neighbouring keys get neighbouring buckets, since keys that are not hashes mostly rise. */
static uint32_t *
find_bucket(const MapBuffer *buffer, uint64_t key)
{
    uint64_t bucket = (hash_word(key / 16, (uintptr_t)buffer) >> 32) + key % 16;

    return &buffer->buckets[bucket & (buffer->nbuckets - 1)];
}

static Status
chain_new_entries(MapBuffer *buffer, MemoryContext *memory)
{
    if (buffer->count >= buffer->nbuckets) {
        context_free(memory, buffer->buckets, 2 * sizeof(uint32_t) * buffer->nbuckets);
        buffer->nbuckets = (uint32_t)next_power_of_two(MAX(buffer->count + 1, MIN_BUCKETS));
        TRY_NEW_ARRAY(buffer->buckets, 2 * (size_t)buffer->nbuckets, memory);
        buffer->older = buffer->buckets + buffer->nbuckets;
        buffer->nchained = 0;
    }
    for (; buffer->nchained < buffer->count; buffer->nchained++) {
        uint32_t *bucket = find_bucket(buffer, buffer->entries[buffer->nchained].key);

        buffer->older[buffer->nchained] = *bucket;
        *bucket = buffer->nchained + 1;
    }
    return STATUS_OK;
}

static Status
find_in_run(MapRun *run, uint64_t key, ValueTest accepts, void *argument, const Value **found,
            Error *err)
{
    if (!map_run_may_have(run, key))
        return STATUS_OK;
    TRY(map_run_seek(run, key, err));
    while (run->has_entry && run->entry.key == key) {
        if (accepts == NULL || accepts(argument, run->entry.value)) {
            *found = &run->entry.value;
            break;
        }
        TRY(map_run_advance(run, err));
    }
    return STATUS_OK;
}

Status
spill_map_find(SpillMap *map, uint64_t key, ValueTest accepts, void *argument, const Value **found,
               Error *err)
{
    MapBuffer *buffer = &map->buffer;

    *found = NULL;
    map->is_searched = map->options.keys_are_hashes;
    TRY(chain_new_entries(buffer, map->buffer_memory));
    for (uint32_t link = *find_bucket(buffer, key); link != 0; link = buffer->older[link - 1]) {
        const MapEntry *entry = &buffer->entries[link - 1];

        if (entry->key == key && (accepts == NULL || accepts(argument, entry->value))) {
            *found = &entry->value;
            return STATUS_OK;
        }
    }
    for (uint32_t i = map->nruns; i > 0 && *found == NULL; i--)
        TRY(find_in_run(map->runs[i - 1], key, accepts, argument, found, err));
    return STATUS_OK;
}

/* ---- Reading in order ---- */

static bool
entry_before(const void *items, uint32_t a, uint32_t b)
{
    const MapEntry *entries = items;

    return entries[a].key < entries[b].key || (entries[a].key == entries[b].key && a > b);
}

/* The least of the entries at the cursors. Of equal ones it is the newest. */
static const MapEntry *
choose_entry(SpillMap *map)
{
    const MapBuffer *buffer = &map->buffer;
    const MapEntry *least = NULL;

    map->current_run = NULL;
    if (buffer->nread < buffer->count)
        least = &buffer->entries[buffer->order[buffer->nread]];
    for (uint32_t i = map->nruns; i > map->first_read_run; i--) {
        MapRun *run = map->runs[i - 1];

        if (run->has_entry && (least == NULL || run->entry.key < least->key)) {
            least = &run->entry;
            map->current_run = run;
        }
    }
    return least;
}

/* Begin to read the buffer together with the runs from `first_run` on. */
static Status
start_reading(SpillMap *map, uint32_t first_run, const MapEntry **entry, Error *err)
{
    MapBuffer *buffer = &map->buffer;

    TRY(order_items(buffer->entries, buffer->count, entry_before, map->buffer_memory,
                    &buffer->order));
    buffer->nread = 0;
    map->first_read_run = first_run;
    for (uint32_t i = first_run; i < map->nruns; i++)
        TRY(map_run_seek(map->runs[i], 0, err));
    *entry = choose_entry(map);
    return STATUS_OK;
}

Status
spill_map_first(SpillMap *map, const MapEntry **entry, Error *err)
{
    return start_reading(map, 0, entry, err);
}

Status
spill_map_next(SpillMap *map, const MapEntry **entry, Error *err)
{
    if (map->current_run != NULL)
        TRY(map_run_advance(map->current_run, err));
    else
        map->buffer.nread++;
    *entry = choose_entry(map);
    return STATUS_OK;
}

/* ---- Flushing ---- */

/*
 * The oldest run that the newer ones and the buffer have caught up with. A search pays for every
 * run, and reading a block costs as much as merging forty entries. So a map that is being searched
 * merges as soon as they have a quarter of a run's size, and any other at three times that size.
 */
static uint32_t
first_run_to_merge(const SpillMap *map)
{
    uint32_t first = MIN(map->nruns, MAX_RUNS - 1);
    uint64_t nnewer = 1;

    for (uint32_t i = map->nruns; i > 0; i--) {
        uint64_t nown = map->nflushes[i - 1];

        if (map->is_searched ? nnewer * MERGE_RATIO >= nown : nnewer >= (MERGE_RATIO - 1) * nown)
            first = i - 1;
        nnewer += nown;
    }
    return first;
}

/* A run for the entries of the buffer and of the runs from `first_merged` on. */
static Status
create_run(SpillMap *map, uint32_t first_merged, MapRun **run)
{
    size_t spare_bytes = map->options.summary_bytes;
    uint64_t nentries = map->buffer.count, size_bytes = spill_map_buffer_bytes(map);

    for (uint32_t i = 0; i < first_merged; i++)
        spare_bytes -= MIN(spare_bytes, context_bytes(map->runs[i]->memory));
    for (uint32_t i = first_merged; i < map->nruns; i++) {
        nentries += map->runs[i]->nentries;
        size_bytes += map->runs[i]->size_bytes;
    }

    /* Later runs need room too. */
    MapRunSize size = {size_bytes, 0, ORDINARY_BLOCK_BYTES, spare_bytes / 2};

    if (map->options.keys_are_hashes) {
        size.nhashes = nentries;
        size.block_bytes = SEARCHED_BLOCK_BYTES;
    }
    return map_run_create(map->file, size, map->memory, run);
}

Status
spill_map_flush(SpillMap *map, Cancel cancel, Error *err)
{
    uint32_t first_merged = first_run_to_merge(map);
    uint64_t nflushes = 1;
    const MapEntry *entry;
    MapRun *run;

    TRY(create_run(map, first_merged, &run));
    TRY(start_reading(map, first_merged, &entry, err));
    while (entry != NULL) {
        if (run->nentries % ENTRIES_BETWEEN_CHECKS == 0)
            TRY(cancel_check(cancel, err));
        TRY(map_run_add(run, entry, err));
        TRY(spill_map_next(map, &entry, err));
    }
    TRY(map_run_finish(run, err));
    while (map->nruns > first_merged) {
        nflushes += map->nflushes[--map->nruns];
        TRY(map_run_delete(map->runs[map->nruns], err));
    }
    map->nflushes[map->nruns] = nflushes;
    map->runs[map->nruns++] = run;
    map->is_searched = false;
    context_reset(map->buffer_memory);
    map->buffer = (MapBuffer){0};
    return STATUS_OK;
}
