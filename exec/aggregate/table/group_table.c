/* Growing the table of groups, and finding keys in it. */
#include "exec/aggregate/table/group_table.h"

#include "storage/util/merge_sort.h"
#include "storage/vector/hash.h"

#define ROW_BITS 24
#define ROW_MASK (((uint32_t)1 << ROW_BITS) - 1)

#define PREFETCH_DISTANCE 12

#define REHASH_ROWS 256

/* Up to this capacity a table has four slots for each group, and beyond it two. */
#define MAX_SPARSE_CAPACITY 32768

/* The top 11 bits of a hash may choose a partition, the next 25 a slot, and the next 8 a tag. */
static ALWAYS_INLINE uint32_t
hash_slot(uint64_t hash, uint32_t mask)
{
    return (uint32_t)(hash >> 28) & mask;
}

static ALWAYS_INLINE uint32_t
hash_tag(uint64_t hash)
{
    return (uint32_t)(hash >> 20) << ROW_BITS;
}

static ALWAYS_INLINE void
hash_loop(Rows rows, uint32_t nwords, uint64_t seed, uint64_t *restrict hashes)
{
    for (size_t i = 0; i < rows.count; i++) {
        const uint64_t *words = (const uint64_t *)(rows.first + i * rows.stride);
        uint64_t hash = seed;

        for (uint32_t w = 0; w < nwords; w++)
            hash = hash_word(words[w], hash);
        hashes[i] = hash;
    }
}

void
group_table_hash(const GroupTable *table, Rows rows, uint64_t *hashes)
{
    if (table->format->nwords == 1)
        hash_loop(rows, 1, table->seed, hashes);
    else
        hash_loop(rows, table->format->nwords, table->seed, hashes);
}

static uint32_t
capacity_after(const GroupTable *table, uint32_t nmore)
{
    return MAX(table->capacity, (uint32_t)next_power_of_two(table->ngroups + nmore + 1));
}

/* A fuller table has more collisions, and each is a branch that is guessed wrong. */
static uint32_t
slots_for(uint32_t capacity)
{
    return capacity * (capacity <= MAX_SPARSE_CAPACITY ? 4 : 2);
}

size_t
group_table_bytes_after(const GroupTable *table, uint32_t nmore)
{
    uint32_t capacity = capacity_after(table, nmore);

    return (size_t)capacity * table->format->row_bytes + slots_for(capacity) * sizeof(uint32_t);
}

static void
table_rehash(GroupTable *table)
{
    uint32_t mask = table->nslots - 1;
    uint64_t hashes[REHASH_ROWS];

    memset(table->slots, 0, table->nslots * sizeof *table->slots);
    for (uint32_t first = 0; first < table->ngroups; first += REHASH_ROWS) {
        uint32_t count = MIN(REHASH_ROWS, table->ngroups - first);

        group_table_hash(table, group_table_rows(table, first, count), hashes);
        for (uint32_t i = 0; i < count; i++)
            __builtin_prefetch(&table->slots[hash_slot(hashes[i], mask)]);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t at = hash_slot(hashes[i], mask);

            while (table->slots[at] != 0)
                at = (at + 1) & mask;
            table->slots[at] = hash_tag(hashes[i]) | (first + i + 1);
        }
    }
}

static void
free_arrays(const GroupTable *table)
{
    context_free(table->memory, table->rows, (size_t)table->capacity * table->format->row_bytes);
    context_free(table->memory, table->slots, table->nslots * sizeof *table->slots);
}

Status
group_table_reserve(GroupTable *table, uint32_t nmore)
{
    uint32_t capacity = capacity_after(table, nmore);
    size_t row_bytes = table->format->row_bytes;
    uint8_t *rows;

    if (capacity == table->capacity)
        return STATUS_OK;
    TRY_ALLOC(rows, context_alloc(table->memory, capacity * row_bytes));
    memset(rows, 0, row_bytes);
    if (table->ngroups > 0)
        memcpy(rows + row_bytes, table->rows + row_bytes, table->ngroups * row_bytes);
    free_arrays(table);
    table->rows = rows;
    table->capacity = capacity;
    table->nslots = slots_for(capacity);
    TRY_NEW_DIRTY(table->slots, table->nslots, table->memory);
    table_rehash(table);
    return STATUS_OK;
}

static ALWAYS_INLINE bool
keys_equal(const GroupFormat *format, const uint8_t *a, const uint8_t *b, uint32_t nwords,
           bool compares_unpacked)
{
    for (uint32_t w = 0; w < nwords; w++) {
        if (((const uint64_t *)a)[w] != ((const uint64_t *)b)[w])
            return false;
    }
    return !compares_unpacked || group_unpacked_keys_equal(format, a, b);
}

/* Slots are fetched two distances ahead, and the rows that they point to one. */
static ALWAYS_INLINE void
find_loop(GroupTable *table, Rows keys, const uint64_t *hashes, uint32_t *restrict groups,
          uint32_t nwords, bool has_unpacked, bool compares_unpacked)
{
    const GroupFormat *format = table->format;
    const uint32_t mask = table->nslots - 1, row_bytes = format->row_bytes;
    uint32_t *restrict slots = table->slots;
    uint8_t *rows = table->rows;
    uint32_t ngroups = table->ngroups;
    bool is_large = (size_t)ngroups * (row_bytes + 4 * sizeof *slots) > CACHED_TABLE_BYTES ||
                    table->nslots * sizeof *slots > CACHED_TABLE_BYTES;
    size_t nprefetched = is_large ? keys.count - MIN(keys.count, 2 * PREFETCH_DISTANCE) : 0;

    for (size_t i = 0; i < keys.count; i++) {
        const uint8_t *key = keys.first + i * keys.stride;
        uint32_t at = hash_slot(hashes[i], mask), tag = hash_tag(hashes[i]), group;

        if (i < nprefetched) {
            uint32_t ahead = slots[hash_slot(hashes[i + PREFETCH_DISTANCE], mask)] & ROW_MASK;

            __builtin_prefetch(&slots[hash_slot(hashes[i + 2 * PREFETCH_DISTANCE], mask)]);
            __builtin_prefetch(rows + (size_t)ahead * row_bytes);
        }
        for (;; at = (at + 1) & mask) {
            if (slots[at] == 0) {
                slots[at] = tag | ++ngroups;
                group = ngroups * row_bytes;
                copy_words(rows + group, key, nwords * sizeof(uint64_t));
                if (has_unpacked)
                    copy_words(rows + group + format->tail_offset, key + format->tail_offset,
                               row_bytes - format->tail_offset);
                break;
            }
            if ((slots[at] ^ tag) <= ROW_MASK) { /* the tags are equal, and cancel */
                group = (slots[at] ^ tag) * row_bytes;
                if (LIKELY(keys_equal(format, rows + group, key, nwords, compares_unpacked)))
                    break;
            }
        }
        groups[i] = group;
    }
    table->ngroups = ngroups;
}

/*
 * Unpacked keys are first found by their hash alone, and compared in a pass of their own, which can
 * fetch the strings ahead. The rare row that differs, as 'a' does from x'61', is looked up again.
 */
static void
find_unpacked(GroupTable *table, Rows keys, const uint64_t *hashes, uint32_t *groups)
{
    const GroupFormat *format = table->format;
    uint32_t next_new = (table->ngroups + 1) * format->row_bytes;

    find_loop(table, keys, hashes, groups, format->nwords, true, false);
    for (uint32_t i = 0; i < keys.count; i++) {
        uint32_t ahead = i + PREFETCH_DISTANCE;
        Rows key = {.first = keys.first + i * keys.stride, .count = 1};

        if (groups[i] == next_new) { /* this row made the group */
            next_new += format->row_bytes;
            continue;
        }
        if (ahead < keys.count)
            group_unpacked_keys_prefetch(format, table->rows + groups[ahead],
                                         keys.first + ahead * keys.stride);
        if (UNLIKELY(!group_unpacked_keys_equal(format, table->rows + groups[i], key.first)))
            find_loop(table, key, hashes + i, groups + i, format->nwords, true, true);
    }
}

/* Zero what a new group did not get from its key. */
static void
clear_new_groups(const GroupTable *table, uint32_t first)
{
    const GroupFormat *format = table->format;
    Rows added = group_table_rows(table, first, table->ngroups - first);
    size_t end = format->nunpacked > 0 ? format->tail_offset : format->row_bytes;

    for (size_t at = format->states_offset; at < end; at += 8) {
        for (size_t i = 0; i < added.count; i++)
            store_unsigned(added.first + i * added.stride + at, 0, 8);
    }
}

void
group_table_find(GroupTable *table, Rows keys, uint64_t *hashes, uint32_t *groups)
{
    const GroupFormat *format = table->format;
    uint32_t nbefore = table->ngroups;

    assert(table->ngroups + keys.count < table->capacity);
    group_table_hash(table, keys, hashes);
    if (format->nunpacked > 0)
        find_unpacked(table, keys, hashes, groups);
    else if (format->nwords == 1)
        find_loop(table, keys, hashes, groups, 1, false, false);
    else if (format->nwords == 2)
        find_loop(table, keys, hashes, groups, 2, false, false);
    else
        find_loop(table, keys, hashes, groups, format->nwords, false, false);
    clear_new_groups(table, nbefore);
}

static void
copy_columns(Rows to, Rows from, size_t first_offset, size_t end_offset)
{
    for (size_t at = first_offset; at < end_offset; at += 8) {
        for (size_t i = 0; i < from.count; i++)
            memcpy(to.first + i * to.stride + at, from.first + i * from.stride + at, 8);
    }
}

void
group_table_add(GroupTable *table, Rows keys, uint32_t *groups)
{
    const GroupFormat *format = table->format;
    uint32_t nbefore = table->ngroups, row_bytes = format->row_bytes;
    Rows added = group_table_rows(table, nbefore, keys.count);

    assert(table->ngroups + keys.count < table->capacity);
    copy_columns(added, keys, 0, format->states_offset);
    if (format->nunpacked > 0)
        copy_columns(added, keys, format->tail_offset, row_bytes);
    for (uint32_t i = 0; i < keys.count; i++)
        groups[i] = (nbefore + i + 1) * row_bytes;
    table->ngroups += keys.count;
    clear_new_groups(table, nbefore);
}

static bool
keys_precede(const void *batch, uint32_t a, uint32_t b)
{
    const Batch *keys = batch;

    for (uint32_t k = 0; k < keys->ncolumns; k++) {
        int order = value_compare(vector_value(&keys->columns[k], a),
                                  vector_value(&keys->columns[k], b), COLLATE_BINARY);

        if (order != 0)
            return order < 0;
    }
    return false;
}

Status
group_table_sort(GroupTable *table)
{
    const GroupFormat *format = table->format;
    Rows rows = group_table_rows(table, 0, table->ngroups);
    VectorBuffer *buffers;
    uint32_t *order;
    Vector *keys;
    uint8_t *copy;

    TRY(vector_buffers_create(&buffers, format->nkeys, rows.count, table->memory));
    TRY_NEW_DIRTY(keys, format->nkeys, table->memory);
    TRY_ALLOC(copy, context_copy(table->memory, rows.first, rows.count * rows.stride));
    for (uint32_t k = 0; k < format->nkeys; k++)
        keys[k] = group_rows_column(format, k, rows, &buffers[k]);
    TRY(order_items(&(Batch){.columns = keys, .ncolumns = format->nkeys}, rows.count, keys_precede,
                    table->memory, &order));
    for (uint32_t i = 0; i < rows.count; i++)
        memcpy(rows.first + i * rows.stride, copy + order[i] * rows.stride, rows.stride);
    return STATUS_OK;
}

void
group_table_clear(GroupTable *table)
{
    if (table->ngroups > 0)
        memset(table->slots, 0, table->nslots * sizeof *table->slots);
    table->ngroups = 0;
}

void
group_table_free(GroupTable *table)
{
    free_arrays(table);
    *table = (GroupTable){.format = table->format, .memory = table->memory, .seed = table->seed};
}
