/* Memory and growing text; see buffer.h. */
#include "repl/base/buffer.h"

static void *
or_exit(void *memory)
{
    if (!memory) {
        fputs("sheaf: out of memory\n", stderr);
        exit(1);
    }
    return memory;
}

void *
must_realloc(void *memory, size_t nbytes)
{
    return or_exit(realloc(memory, nbytes ? nbytes : 1));
}

void *
must_calloc(size_t count, size_t item_bytes)
{
    return or_exit(calloc(count ? count : 1, item_bytes));
}

char *
must_copy(const char *text, size_t length)
{
    char *copy = must_realloc(NULL, length + 1);

    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void *
must_grow(void *array, size_t index, size_t *capacity, size_t item_bytes)
{
    if (array && index < *capacity)
        return array;
    *capacity = index + index / 2 + 32;
    return must_realloc(array, *capacity * item_bytes);
}

/* Lengthen the text by `length` bytes, which the caller fills in. */
static char *
buffer_extend(Buffer *buffer, size_t length)
{
    buffer->bytes = must_grow(buffer->bytes, buffer->length + length, &buffer->capacity, 1);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
    return buffer->bytes + buffer->length - length;
}

void
buffer_append(Buffer *buffer, const void *bytes, size_t length)
{
    char *room = buffer_extend(buffer, length);

    if (length > 0)
        memcpy(room, bytes, length);
}

void
buffer_put(Buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void
buffer_vprintf(Buffer *buffer, const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);

    buffer_append(buffer, or_exit(length < 0 ? NULL : text), length);
    free(text);
}

void
buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void
buffer_repeat(Buffer *buffer, const char *text, size_t count)
{
    size_t length = strlen(text);
    char *room = buffer_extend(buffer, length * count);

    for (size_t i = 0; i < length * count; i++)
        room[i] = text[length == 1 ? 0 : i % length];
}

void
buffer_hex(Buffer *buffer, const void *bytes, size_t length)
{
    static const char DIGITS[] = "0123456789ABCDEF";
    const unsigned char *in = bytes;
    char *room = buffer_extend(buffer, 2 * length);

    for (size_t i = 0; i < length; i++) {
        room[2 * i] = DIGITS[in[i] >> 4];
        room[2 * i + 1] = DIGITS[in[i] & 15];
    }
}

void
buffer_quote(Buffer *buffer, char quote, const char *bytes, size_t length)
{
    const char *found;

    buffer_append(buffer, &quote, 1);
    while (length > 0 && (found = memchr(bytes, quote, length))) {
        size_t through = found - bytes + 1;

        buffer_append(buffer, bytes, through);
        buffer_append(buffer, &quote, 1);
        bytes += through;
        length -= through;
    }
    buffer_append(buffer, bytes, length);
    buffer_append(buffer, &quote, 1);
}

void
buffer_put_replaced(Buffer *buffer, const char *text, const char *mark, const char *replacement)
{
    for (const char *found; (found = strstr(text, mark)); text = found + strlen(mark)) {
        buffer_append(buffer, text, found - text);
        buffer_put(buffer, replacement);
    }
    buffer_put(buffer, text);
}

bool
buffer_read(Buffer *buffer, FILE *file)
{
    char block[4096];

    for (size_t length; (length = fread(block, 1, sizeof block, file)) > 0;)
        buffer_append(buffer, block, length);
    return !ferror(file);
}

void
buffer_truncate(Buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->bytes)
        buffer->bytes[length] = '\0';
}

void
buffer_free(Buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (Buffer){0};
}

void
buffer_drain(Buffer *buffer, FILE *file)
{
    fwrite(buffer_text(buffer), 1, buffer->length, file);
    buffer_truncate(buffer, 0);
}
