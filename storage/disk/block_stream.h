/* Reading parts of a block that is too large to have in memory. Rising offsets are cheapest. */
#pragma once

#include "storage/disk/disk.h"

typedef struct BlockStream BlockStream;

/* This reads the whole block once, for its checksum. The block must outlast the stream. */
Status block_stream_open(Stored *stored, MemoryContext *memory, BlockStream **opened);

/* The size of the block, and offsets in it, are those before compression. */
uint64_t block_stream_size_bytes(const BlockStream *stream);
Status block_stream_read(BlockStream *stream, uint64_t offset, void *bytes, size_t size_bytes);
