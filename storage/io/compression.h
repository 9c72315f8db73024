/*
 * gzip and zstd, from bytes in memory to bytes in memory.
 *
 * A file of either kind is a series of frames, which gzip calls members, and holds what they hold
 * together. Each frame is compressed alone, so threads can make the frames of one file side by
 * side. Nothing says where a frame of gzip ends, so a file is decompressed from front to back.
 */
#pragma once

#include "storage/util/byte_buffer.h"

typedef enum Compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD } Compression;

/* So many of a file's first bytes tell its compression. Pad a shorter file with zeroes. */
#define COMPRESSION_MAGIC_BYTES 4

Compression compression_of_bytes(const uint8_t *first);

/* The compression that a file's name promises, and the length of the name without that ending. */
Compression compression_of_name(const char *path, size_t *stem_length);

/* Both of these go with their `memory`, and serve one thread at a time. */
typedef struct Compressor Compressor;
typedef struct Decompressor Decompressor;

Status compressor_create(Compression kind, MemoryContext *memory, Compressor **created);

/* Replace the bytes by whole frames that hold them. COMPRESSION_NONE leaves them as they are. */
Status compressor_run(Compressor *compressor, ByteBuffer *bytes);

/* `name` is for messages. */
Status decompressor_create(Compression kind, const char *name, MemoryContext *memory,
                           Decompressor **created);

/*
 * Use up some of `input`, and give at most `nwanted` bytes, or perhaps none. Input that is empty
 * means that the file has ended: if that gives nothing, all is read.
 */
Status decompressor_run(Decompressor *decompressor, ByteReader *input, void *bytes, size_t nwanted,
                        size_t *nread, Error *err);
