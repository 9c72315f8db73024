/*
 * Memory and growing text for the shell and the test programs.
 *
 * These are programs, not the library: what they hold is outside memory_limit, and when the system
 * has no memory left they say so and exit.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FORMAT_AT(position) __attribute__((format(printf, position, (position) + 1)))

void *must_realloc(void *memory, size_t nbytes) __attribute__((returns_nonnull));
void *must_calloc(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
char *must_copy(const char *text, size_t length) __attribute__((returns_nonnull));

/* `array`, moved if need be so that it has room for the item at `index`. */
void *must_grow(void *array, size_t index, size_t *capacity, size_t item_bytes)
    __attribute__((returns_nonnull));

/* Bytes that are always followed by a NUL. A zeroed Buffer is empty. */
typedef struct Buffer {
    char *bytes;
    size_t length;
    size_t capacity;
} Buffer;

void buffer_append(Buffer *buffer, const void *bytes, size_t length);
void buffer_put(Buffer *buffer, const char *text);
void buffer_printf(Buffer *buffer, const char *format, ...) FORMAT_AT(2);
void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments);
void buffer_repeat(Buffer *buffer, const char *text, size_t count);
void buffer_hex(Buffer *buffer, const void *bytes, size_t length);

/* The bytes between two `quote`s, with any inside doubled: an SQL string or name, a CSV field. */
void buffer_quote(Buffer *buffer, char quote, const char *bytes, size_t length);

/* The text, with `replacement` wherever it has `mark`. */
void buffer_put_replaced(Buffer *buffer, const char *text, const char *mark,
                         const char *replacement);

/* Append the rest of a file. On failure errno says why. */
bool buffer_read(Buffer *buffer, FILE *file);

void buffer_truncate(Buffer *buffer, size_t length);
void buffer_free(Buffer *buffer);

/* Write the bytes out, and empty the buffer. */
void buffer_drain(Buffer *buffer, FILE *file);

static inline const char *
buffer_text(const Buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

static inline bool
starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Some editors start a file with one. */
static inline size_t
byte_order_mark_length(const char *text)
{
    return starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
}

static inline const char *
plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
