/*
 * Key indexes: hash tables from a key to the positions where it may be.
 *
 * An entry is only a hint, which is checked against the version that asks. Entries are therefore
 * never removed, and all versions share one index: a delete or a rollback has nothing to undo, and
 * an older snapshot still finds its rows. When an index is full, or its stale hints have wasted as
 * much time as building it takes, the changing version builds another from its own rows.
 *
 * An index is a cache. It is built by the first search that needs it, and brought up to date by
 * each later one, so a table whose keys arrive in ascending order never has one.
 */
#include "storage/table/write/owned.h"
#include "storage/value/ascii.h"
#include "storage/vector/hash.h"

#define POSITION_MASK (((uint64_t)1 << 40) - 1)

#define STEPS_BETWEEN_CHECKS 256

typedef struct KeyIndex {
    SharedBlock block;
    TableKey key; /* its arrays follow the slots */
    uint64_t seed;
    uint32_t shift; /* a hash, shifted right by this, is its first slot */
    uint64_t nslots;
    uint64_t nused, nwasted; /* the writer's */

    /* Low bits of the hash above the position plus one. The writer fills empty ones. */
    _Atomic uint64_t slots[];
} KeyIndex;

static uint64_t
hash_collated(Value value, Collation collation, uint64_t seed)
{
    if (value.type == TYPE_TEXT && collation == COLLATE_NOCASE) {
        /* The collation looks no further than a NUL. */
        for (uint32_t i = 0; i < value.length && value.bytes[i] != '\0'; i++)
            seed = hash_word((uint8_t)ascii_lower(value.bytes[i]), seed);
        return hash_word(value.length, seed);
    }
    if (value.type == TYPE_TEXT && collation == COLLATE_RTRIM) {
        while (value.length > 0 && value.bytes[value.length - 1] == ' ')
            value.length--;
    }
    return hash_value(value, seed);
}

/* The key of `row`, or of the table's row at `position` if that is NULL. False if it has a NULL. */
static bool
hash_key(const KeyIndex *index, ValueFetcher *fetcher, uint64_t position, const Value *row,
         uint64_t *hash)
{
    *hash = 0;
    for (uint32_t i = 0; i < index->key.ncolumns; i++) {
        uint32_t column = index->key.columns[i];
        Value value = row != NULL ? row[column] : fetcher_get(fetcher, position, column);

        if (value.type == TYPE_NULL)
            return false;
        *hash = hash_combine(*hash, hash_collated(value, index->key.collations[i], index->seed));
    }
    return true;
}

static uint64_t
load_slot(const KeyIndex *index, uint64_t slot)
{
    return atomic_load_explicit(&index->slots[slot & (index->nslots - 1)], memory_order_relaxed);
}

static void
add_hint(KeyIndex *index, uint64_t hash, uint64_t position)
{
    uint64_t hint = hash << 40 | (position + 1), slot = hash >> index->shift, held;

    for (; (held = load_slot(index, slot)) != 0; slot++) {
        if (held == hint)
            return;
    }
    atomic_store_explicit(&index->slots[slot & (index->nslots - 1)], hint, memory_order_relaxed);
    index->nused++;
}

/* Rows are hashed some way ahead of their insertion, which lets the cache misses overlap. */
static Status
add_rows(KeyIndex *index, const Table *table, uint64_t position, uint64_t end, Cancel cancel,
         Error *err)
{
    ValueFetcher fetcher = {.table = table};
    Status status = STATUS_OK;

    for (uint32_t nsteps = 1; position < end && status == STATUS_OK; nsteps++) {
        uint64_t hashes[32], positions[LENGTH_OF(hashes)];
        uint32_t count = 0;

        for (; position < end && count < LENGTH_OF(hashes); position++) {
            if (table_has_row(table, position) &&
                hash_key(index, &fetcher, position, NULL, &hashes[count])) {
                __builtin_prefetch(&index->slots[hashes[count] >> index->shift]);
                positions[count++] = position;
            }
        }
        for (uint32_t i = 0; i < count; i++)
            add_hint(index, hashes[i], positions[i]);
        if (nsteps % STEPS_BETWEEN_CHECKS == 0)
            status = cancel_check(cancel, err);
    }
    TRY(fetcher_end(&fetcher));
    return status;
}

/* Index all the rows, and make that the table's index number `number`. */
static Status
build_index(Table *table, const TableKey *key, uint32_t number, Cancel cancel, Error *err)
{
    uint64_t nslots = next_power_of_two(MAX(256, table_row_count(table) * 5 / 2));
    size_t key_at = sizeof(KeyIndex) + nslots * sizeof(uint64_t);
    size_t columns_bytes = key->ncolumns * sizeof *key->columns;
    size_t collations_bytes = key->ncolumns * sizeof *key->collations;
    KeyIndex *index;
    char *arrays;

    TRY(block_list_own(table->dsm, &table->indexes,
                       MAX(number + 1, block_list_count(table->indexes))));
    TRY_ALLOC(index,
              block_create(table->dsm, key_at + columns_bytes + collations_bytes, key_at, NULL));
    arrays = (char *)index + key_at;
    index->key = (TableKey){key->ncolumns, memcpy(arrays, key->columns, columns_bytes),
                            memcpy(arrays + columns_bytes, key->collations, collations_bytes)};
    index->seed = hash_word((uintptr_t)index, (uintptr_t)table->dsm);
    index->nslots = nslots;
    index->shift = 64 - bit_width(nslots - 1);
    table->index_bytes += block_size_bytes(index) - block_size_bytes(table->indexes->items[number]);
    block_list_set(table->indexes, number, index);
    return add_rows(index, table, 0, table_end(table), cancel, err);
}

static Status
index_rows(Table *table, uint32_t number, uint64_t position, uint64_t end, Cancel cancel,
           Error *err)
{
    KeyIndex *index = table->indexes->items[number];

    if (index->nused + (end - position) > index->nslots / 4 * 3 || index->nwasted > index->nslots)
        return build_index(table, &index->key, number, cancel, err);
    return position < end ? add_rows(index, table, position, end, cancel, err) : STATUS_OK;
}

static bool
key_has_any(const TableKey *key, const uint32_t *columns, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < key->ncolumns; i++) {
        for (uint32_t j = 0; j < ncolumns; j++) {
            if (key->columns[i] == columns[j])
                return true;
        }
    }
    return false;
}

Status
table_reindex_row(Table *table, uint64_t position, const uint32_t *columns, uint32_t ncolumns)
{
    for (uint32_t i = 0; i < block_list_count(table->indexes); i++) {
        const KeyIndex *index = table->indexes->items[i];

        if (key_has_any(&index->key, columns, ncolumns))
            TRY(index_rows(table, i, position, position + 1, (Cancel){0}, NULL));
    }
    return STATUS_OK;
}

static bool
keys_are_same(const TableKey *a, const TableKey *b)
{
    for (uint32_t i = 0; i < MIN(a->ncolumns, b->ncolumns); i++) {
        if (a->columns[i] != b->columns[i] || a->collations[i] != b->collations[i])
            return false;
    }
    return a->ncolumns == b->ncolumns;
}

/* Bring every index up to date, and find or build the one for `key`. */
static Status
ready_index(Table *table, const TableKey *key, KeyIndex **index, Cancel cancel, Error *err)
{
    uint32_t count = block_list_count(table->indexes), number = count;

    for (uint32_t i = 0; i < count; i++) {
        TRY(index_rows(table, i, table->nindexed, table_end(table), cancel, err));
        if (keys_are_same(&((const KeyIndex *)table->indexes->items[i])->key, key))
            number = i;
    }
    table->nindexed = table_end(table);
    if (number == count)
        TRY(build_index(table, key, number, cancel, err));
    *index = table->indexes->items[number];
    return STATUS_OK;
}

static bool
row_has_key(ValueFetcher *fetcher, uint64_t position, const TableKey *key, const Value *row)
{
    if (!table_has_row(fetcher->table, position))
        return false;
    for (uint32_t i = 0; i < key->ncolumns; i++) {
        uint32_t column = key->columns[i];

        if (value_compare(fetcher_get(fetcher, position, column), row[column],
                          key->collations[i]) != 0)
            return false;
    }
    return true;
}

static bool
key_cannot_occur(const Table *table, const TableKey *key, const Value *row)
{
    for (uint32_t i = 0; i < key->ncolumns; i++) {
        Value value = row[key->columns[i]];
        Domain domain = table->columns[key->columns[i]].domain;

        if (value.type == TYPE_NULL)
            return true;
        if (value.type == TYPE_INTEGER && (domain.types & MAY_BE_NUMBER) == MAY_BE_INTEGER &&
            (value.integer < domain.min || value.integer > domain.max))
            return true;
    }
    return false;
}

static uint64_t
search_index(KeyIndex *index, ValueFetcher *fetcher, const Value *row, uint64_t ignored)
{
    uint64_t hash, held;

    hash_key(index, fetcher, 0, row, &hash);
    for (uint64_t slot = hash >> index->shift; (held = load_slot(index, slot)) != 0; slot++) {
        uint64_t position = (held & POSITION_MASK) - 1;

        if ((held ^ hash << 40) > POSITION_MASK || position == ignored)
            continue;
        if (row_has_key(fetcher, position, &index->key, row))
            return position;
        index->nwasted++;
    }
    return NO_POSITION;
}

Status
table_find(Table **table, const TableKey *key, const Value *row, uint64_t ignored,
           uint64_t *position, Cancel cancel, Error *err)
{
    KeyIndex *index = NULL;

    *position = NO_POSITION;
    if (table_end(*table) == 0 || key_cannot_occur(*table, key, row))
        return STATUS_OK;
    TRY(table_own(table, 0));
    TRY(ready_index(*table, key, &index, cancel, err));

    ValueFetcher fetcher = {.table = *table};

    *position = search_index(index, &fetcher, row, ignored);
    return fetcher_end(&fetcher);
}
