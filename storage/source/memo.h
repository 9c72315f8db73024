/*
 * What a connection remembers of the last few files that it has read, so that a second statement
 * need not find it out again. An entry is never invalidated: its key holds the file's identity,
 * size and times, so a file that has changed is no longer found.
 */
#pragma once

#include "shm/context.h"

#define SOURCE_MEMO_ENTRIES 4

typedef struct SourceMemoEntry {
    char *bytes; /* the value, then the key and its NUL; or NULL */
    size_t value_bytes;
} SourceMemoEntry;

typedef struct SourceMemo {
    MemoryContext *memory; /* an aset */
    SourceMemoEntry entries[SOURCE_MEMO_ENTRIES];
    uint32_t oldest;
} SourceMemo;

typedef struct SourceRequest SourceRequest;

/*
 * The key for the request's file, as it is now and with these options. Take it before reading the
 * file. It is NULL if a later change to the file might go unnoticed.
 */
Status source_memo_key(const SourceRequest *request, const char **key);

/* The value, if it has this size; else NULL. It lasts until the next call of source_memo_keep(). */
const void *source_memo_find(const SourceMemo *memo, const char *key, size_t value_bytes);

/* Without the memory for it, the value is not kept. */
void source_memo_keep(SourceMemo *memo, const char *key, const void *value, size_t value_bytes);
