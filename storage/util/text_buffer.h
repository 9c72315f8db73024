/* Text that grows in a context. A failed allocation is remembered, so one check at the end serves.
 */
#pragma once

#include "shm/context.h"

typedef struct TextBuffer {
    MemoryContext *memory;
    char *bytes; /* ends in a NUL, unless `failed` */
    size_t length;
    size_t capacity;
    bool failed;
} TextBuffer;

void buffer_add(TextBuffer *buffer, const char *text);
void buffer_add_bytes(TextBuffer *buffer, const char *bytes, size_t length);
PRINTF_LIKE(2) void buffer_printf(TextBuffer *buffer, const char *format, ...); /* short text */
void buffer_add_average(TextBuffer *buffer, uint64_t total, uint64_t count);

/* What was added since the last call, valid until more is added. */
const char *buffer_take(TextBuffer *buffer);
