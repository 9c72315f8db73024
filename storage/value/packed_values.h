/*
 * Values laid end to end, unaligned: each is the Value itself, followed by its bytes if it has any.
 * They hold no address that is used, so they may be moved, or written to a file and read back.
 */
#pragma once

#include "storage/value/value.h"

static inline size_t
packed_values_bytes(const Value *values, uint32_t count)
{
    size_t size_bytes = count * sizeof(Value);

    for (uint32_t i = 0; i < count; i++)
        size_bytes += value_has_bytes(values[i]) ? values[i].length : 0;
    return size_bytes;
}

static inline void
packed_values_write(char *to, const Value *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        to = mempcpy(to, &values[i], sizeof values[i]);
        if (value_has_bytes(values[i]))
            to = mempcpy(to, values[i].bytes, values[i].length);
    }
}

/* Moves *at past the value. The value's bytes stay where they are. */
static inline Value
packed_value_read(const char **at)
{
    Value value;

    memcpy(&value, *at, sizeof value);
    *at += sizeof value;
    if (value_has_bytes(value)) {
        value.bytes = *at;
        *at += value.length;
    }
    return value;
}
