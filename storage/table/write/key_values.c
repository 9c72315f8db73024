/* Hashing and comparing the key of a row, under the collations of its columns. */
#include "storage/table/write/key_index.h"
#include "storage/value/ascii.h"
#include "storage/vector/hash.h"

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

bool
key_hash(const KeyIndex *index, ValueFetcher *fetcher, uint64_t position, const Value *known,
         uint64_t *hash)
{
    *hash = 0;
    for (uint32_t i = 0; i < index->key.ncolumns; i++) {
        Value value = key_value(fetcher, position, index->key.columns[i], known);

        if (value.type == TYPE_NULL)
            return false;
        *hash = hash_combine(*hash, hash_collated(value, index->key.collations[i], index->seed));
    }
    return true;
}

bool
key_search_matches(KeySearch *search, uint64_t position)
{
    const TableKey *key = &search->index->key;

    if (position == search->ignored || !table_has_row(search->fetcher.table, position))
        return false;
    for (uint32_t i = 0; i < key->ncolumns; i++) {
        Value value = fetcher_get(&search->fetcher, position, key->columns[i]);

        if (value_compare(value, search->row[key->columns[i]], key->collations[i]) != 0)
            return false;
    }
    return true;
}
