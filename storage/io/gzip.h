/* What reading and writing gzip share: zlib takes its memory from a context. */
#pragma once

#include "shm/context.h"

#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

static inline void *
allocate_for_zlib(void *memory, uInt count, uInt size_bytes)
{
    return context_alloc(memory, (size_t)count * size_bytes);
}

static inline void
leave_to_context(void *memory, void *chunk)
{
    (void)memory;
    (void)chunk;
}

static inline void
gzip_use_context(z_stream *stream, MemoryContext *memory)
{
    stream->zalloc = allocate_for_zlib;
    stream->zfree = leave_to_context;
    stream->opaque = memory;
}
