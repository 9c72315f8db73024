/* Adding to a TextBuffer. */
#include "storage/util/text_buffer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void
buffer_add_bytes(TextBuffer *buffer, const char *bytes, size_t length)
{
    if (!buffer->failed && buffer->length + length >= buffer->capacity) {
        size_t capacity = next_power_of_two(MAX(buffer->length + length + 1, 256));
        char *grown = context_resize(buffer->memory, buffer->bytes, buffer->capacity, capacity);

        buffer->failed = grown == NULL;
        buffer->bytes = grown;
        buffer->capacity = capacity;
    }
    if (buffer->failed)
        return;
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}

void
buffer_add(TextBuffer *buffer, const char *text)
{
    buffer_add_bytes(buffer, text, strlen(text));
}

void
buffer_printf(TextBuffer *buffer, const char *format, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_add(buffer, text);
}

void
buffer_add_average(TextBuffer *buffer, uint64_t total, uint64_t count)
{
    buffer_printf(buffer, "%" PRIu64, total / count);
    if (total % count != 0)
        buffer_printf(buffer, ".%02" PRIu64, total % count * 100 / count);
}

const char *
buffer_take(TextBuffer *buffer)
{
    const char *text = buffer->failed || buffer->length == 0 ? "" : buffer->bytes;

    buffer->length = 0;
    return text;
}
