/*
 * A value spelt as bytes: its type, and then its length and bytes, or its integer or the bits of
 * its double, or nothing for NULL. Dictionaries in a database file are spelt so too.
 */
#pragma once

#include "storage/util/byte_buffer.h"
#include "storage/value/value.h"

static inline void
buffer_add_value(ByteBuffer *buffer, Value value)
{
    buffer_add_varint(buffer, value.type);
    if (value_has_bytes(value)) {
        buffer_add_varint(buffer, value.length);
        buffer_add_bytes(buffer, value.bytes, value.length);
    } else if (value.type != TYPE_NULL) {
        buffer_add_zigzag(buffer, value.integer);
    }
}

/* A string's bytes stay where they are. */
static inline Value
bytes_take_value(ByteReader *reader)
{
    Value value = {.type = (ValueType)bytes_take_varint(reader, TYPE_NULL)};

    if (value_has_bytes(value)) {
        value.length = (uint32_t)bytes_take_varint(reader, VALUE_MAX_BYTES);
        value.bytes = (const char *)bytes_take(reader, value.length);
    } else if (value.type != TYPE_NULL) {
        value.integer = bytes_take_zigzag(reader);
    }
    return value;
}
