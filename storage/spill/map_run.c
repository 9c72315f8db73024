/* In a block, each entry is a header and then its value, so a search can skip it undecoded. */
#include "storage/spill/map_run.h"

#include "storage/vector/value_bytes.h"

#define NO_BLOCK UINT32_MAX

/* The header is the key, and then the size of the whole entry. */
#define KEY_BYTES 8
#define SIZE_BYTES 4

/* The most that an entry takes beside the bytes of a string. */
#define MAX_ENTRY_OVERHEAD_BYTES (KEY_BYTES + SIZE_BYTES + 11)

Status
map_run_create(SpillFile *file, size_t block_bytes, size_t filter_bytes, MemoryContext *parent,
               MapRun **created)
{
    MemoryContext *memory;
    MapRun *run;

    TRY_ALLOC(memory, context_create(parent, CONTEXT_ASET, "spilled run"));
    TRY_NEW(run, memory);
    run->memory = run->block.memory = memory;
    run->file = file;
    run->block_bytes = block_bytes;
    run->block_number = NO_BLOCK;
    run->filter_words = (uint32_t)MIN(filter_bytes / sizeof *run->filter, UINT32_MAX);
    if (run->filter_words > 0)
        TRY_NEW_ARRAY(run->filter, run->filter_words, memory);
    *created = run;
    return STATUS_OK;
}

void
map_run_delete(MapRun *run)
{
    for (uint32_t i = 0; i < run->nblocks; i++)
        spill_discard(run->file, &run->blocks[i].place);
    context_delete(run->memory);
}

/* A key's high bits choose a word of the filter, and its low bits two bits in that word. */
static uint64_t *
filter_word(const MapRun *run, uint64_t key)
{
    return &run->filter[(key >> 32) * run->filter_words >> 32];
}

static uint64_t
filter_bits(uint64_t key)
{
    return (uint64_t)1 << key % 64 | (uint64_t)1 << key / 64 % 64;
}

bool
map_run_may_have(const MapRun *run, uint64_t key)
{
    return run->filter == NULL || (*filter_word(run, key) & filter_bits(key)) == filter_bits(key);
}

Status
map_run_finish(MapRun *run, Error *err)
{
    MapBlock block = {.last_key = run->entry.key};

    if (run->block.length == 0)
        return STATUS_OK;
    TRY(spill_write(run->file, run->block.bytes, run->block.length, run->memory, &block.place,
                    err));
    TRY_APPEND(run->blocks, run->nblocks, block, run->memory);
    run->size_bytes += run->block.length;
    run->block.length = 0;
    return STATUS_OK;
}

Status
map_run_add(MapRun *run, const MapEntry *entry, Error *err)
{
    size_t string_bytes = value_has_bytes(entry->value) ? entry->value.length : 0;

    if (run->block.length + MAX_ENTRY_OVERHEAD_BYTES + string_bytes > run->block_bytes)
        TRY(map_run_finish(run, err));
    size_t start = run->block.length;

    (void)buffer_extend(&run->block, KEY_BYTES + SIZE_BYTES);
    buffer_add_value(&run->block, entry->value);
    if (run->block.failed)
        return STATUS_NO_MEMORY;
    store_unsigned(run->block.bytes + start, entry->key, KEY_BYTES);
    store_unsigned(run->block.bytes + start + KEY_BYTES, run->block.length - start, SIZE_BYTES);
    if (run->filter != NULL)
        *filter_word(run, entry->key) |= filter_bits(entry->key);
    run->entry.key = entry->key;
    run->nentries++;
    return STATUS_OK;
}

static void
take_entry(MapRun *run)
{
    run->entry.key = load_unsigned(run->unread.at, KEY_BYTES);
    run->unread.at += KEY_BYTES + SIZE_BYTES;
    run->entry.value = bytes_take_value(&run->unread);
}

/* Move the cursor to the first entry of a block, which may be the one after the last. */
static Status
enter_block(MapRun *run, uint32_t number, Error *err)
{
    run->has_entry = false;
    if (number == run->nblocks)
        return STATUS_OK;
    if (number != run->block_number) {
        const SpillBlock *place = &run->blocks[number].place;
        void *bytes;

        run->block_number = NO_BLOCK;
        run->block.length = 0;
        TRY_ALLOC(bytes, buffer_extend(&run->block, place->size_bytes));
        TRY(spill_read(run->file, place, bytes, run->memory, err));
        run->block_number = number;
    }
    run->unread.at = (const uint8_t *)run->block.bytes;
    run->unread.end = run->unread.at + run->block.length;
    run->passed_key = 0;
    run->has_entry = true;
    take_entry(run);
    return STATUS_OK;
}

Status
map_run_advance(MapRun *run, Error *err)
{
    if (run->unread.at == run->unread.end)
        return enter_block(run, run->block_number + 1, err);
    run->passed_key = run->entry.key;
    take_entry(run);
    return STATUS_OK;
}

static uint32_t
find_block(const MapRun *run, uint64_t key)
{
    uint32_t low = 0;

    for (uint32_t high = run->nblocks; low < high;) {
        uint32_t middle = (low + high) / 2;

        if (run->blocks[middle].last_key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Status
map_run_seek(MapRun *run, uint64_t key, Error *err)
{
    uint32_t number = find_block(run, key);

    /* Keys that are sought in rising order go on from the cursor. */
    if (!run->has_entry || number != run->block_number || key <= run->passed_key)
        TRY(enter_block(run, number, err));
    if (!run->has_entry || run->entry.key >= key)
        return STATUS_OK;

    /* The block's last key is not less than `key`, so this stays inside it. */
    run->passed_key = run->entry.key;
    for (uint64_t next; (next = load_unsigned(run->unread.at, KEY_BYTES)) < key;) {
        run->passed_key = next;
        run->unread.at += load_unsigned(run->unread.at + KEY_BYTES, SIZE_BYTES);
    }
    take_entry(run);
    return STATUS_OK;
}
