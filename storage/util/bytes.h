/*
 * Writing and reading a block's bytes in order. Failures stick, so a caller looks once at the end.
 * Numbers take seven bits a byte, lowest first; a signed one has its sign in the lowest bit.
 */
#pragma once

#include "shm/context.h"

typedef struct ByteWriter {
    MemoryContext *memory; /* set by the caller, who zeroes the rest */
    uint8_t *bytes;
    size_t length, capacity;
    bool has_failed;
} ByteWriter;

/* Add `length` dirty bytes, after which eight more may be scribbled on. NULL on failure. */
uint8_t *bytes_extend(ByteWriter *writer, size_t length);
void bytes_put(ByteWriter *writer, const void *bytes, size_t length);
void bytes_put_unsigned(ByteWriter *writer, uint64_t number);
void bytes_put_signed(ByteWriter *writer, int64_t number);

typedef struct ByteReader {
    const uint8_t *at, *end;
    bool has_failed;
} ByteReader;

/* NULL on failure. */
const uint8_t *bytes_take(ByteReader *reader, uint64_t length);

/* A number above `max` is a failure, which gives 0. */
uint64_t bytes_take_unsigned(ByteReader *reader, uint64_t max);
int64_t bytes_take_signed(ByteReader *reader);

static inline bool
bytes_are_used_up(const ByteReader *reader)
{
    return !reader->has_failed && reader->at == reader->end;
}
