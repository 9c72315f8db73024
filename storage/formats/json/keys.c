/* Keys are hashed in lower case, so one table serves both ways of comparing them. */
#include "storage/formats/json/keys.h"

#include "storage/value/ascii.h"
#include "storage/vector/hash.h"

static uint32_t
hash_key(Value text)
{
    uint64_t hash = 0;

    for (uint32_t i = 0; i < text.length; i++)
        hash = 131 * hash + (uint8_t)ascii_lower(text.bytes[i]);
    return (uint32_t)(hash_word(hash, 0) >> 32);
}

JsonKeyMatch
json_keys_find(const JsonKeys *keys, Value text)
{
    JsonKeyMatch match = {JSON_NO_KEY, JSON_NO_KEY};

    for (LookupScan scan = {.hash = hash_key(text)}; lookup_next(&keys->lookup, &scan);) {
        Value key = keys->texts[scan.item];

        if (key.length != text.length)
            continue;
        if (memcmp(key.bytes, text.bytes, key.length) == 0)
            match.key = scan.item;
        else if (ascii_equal_nocase(key.bytes, text.bytes, key.length))
            match.namesake = MIN(match.namesake, scan.item);
    }
    if (keys->ignores_case)
        return (JsonKeyMatch){MIN(match.key, match.namesake), JSON_NO_KEY};
    return match;
}

Status
json_keys_add(JsonKeys *keys, Value text, MemoryContext *memory)
{
    TRY_ALLOC(text.bytes, context_copy_text(memory, text.bytes, text.length));
    TRY_APPEND(keys->texts, keys->count, text, memory);
    return lookup_add(memory, &keys->lookup, hash_key(text));
}
