/* A file's keys in the order in which they first appear. */
#pragma once

#include "storage/util/lookup.h"
#include "storage/value/value.h"

#define JSON_NO_KEY UINT32_MAX

/* Zeroed memory has no keys. */
typedef struct JsonKeys {
    Value *texts; /* with their escapes decoded, and followed by a NUL */
    uint32_t count;
    Lookup lookup;
    bool ignores_case; /* as SQL does in names, and JSON does not */
} JsonKeys;

/* Each is the number of a key, or JSON_NO_KEY. */
typedef struct JsonKeyMatch {
    uint32_t key;
    uint32_t namesake; /* the first that is another key only because its case differs */
} JsonKeyMatch;

JsonKeyMatch json_keys_find(const JsonKeys *keys, Value text);

/* Copy the text into `memory`, as the next key. */
Status json_keys_add(JsonKeys *keys, Value text, MemoryContext *memory);
