/* Byte strings with numbers of variable length. */
#include "storage/util/bytes.h"

uint8_t *
bytes_extend(ByteWriter *writer, size_t length)
{
    size_t needed = writer->length + length + sizeof(uint64_t);

    if (needed > writer->capacity && !writer->has_failed) {
        size_t capacity = MAX(needed, MAX(2 * writer->capacity, 256));
        uint8_t *bytes = context_resize(writer->memory, writer->bytes, writer->capacity, capacity);

        writer->has_failed = bytes == NULL;
        writer->bytes = bytes;
        writer->capacity = capacity;
    }
    if (writer->has_failed)
        return NULL;
    writer->length += length;
    return writer->bytes + writer->length - length;
}

void
bytes_put(ByteWriter *writer, const void *bytes, size_t length)
{
    uint8_t *to = bytes_extend(writer, length);

    if (to != NULL)
        memcpy(to, bytes, length);
}

void
bytes_put_unsigned(ByteWriter *writer, uint64_t number)
{
    uint8_t bytes[10];
    size_t length = 0;

    for (; number >= 0x80; number >>= 7)
        bytes[length++] = (uint8_t)(number | 0x80);
    bytes[length++] = (uint8_t)number;
    bytes_put(writer, bytes, length);
}

void
bytes_put_signed(ByteWriter *writer, int64_t number)
{
    bytes_put_unsigned(writer, (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0));
}

const uint8_t *
bytes_take(ByteReader *reader, uint64_t length)
{
    reader->has_failed |= length > (uint64_t)(reader->end - reader->at);
    if (reader->has_failed)
        return NULL;
    reader->at += length;
    return reader->at - length;
}

uint64_t
bytes_take_unsigned(ByteReader *reader, uint64_t max)
{
    uint64_t number = 0;

    for (uint32_t shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        uint8_t byte = *reader->at++;

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && number > max)
            break;
        if (byte < 0x80)
            return number;
    }
    reader->has_failed = true;
    return 0;
}

int64_t
bytes_take_signed(ByteReader *reader)
{
    uint64_t number = bytes_take_unsigned(reader, UINT64_MAX);

    return (int64_t)(number >> 1 ^ -(number & 1));
}
