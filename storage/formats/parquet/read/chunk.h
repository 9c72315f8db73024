/*
 * Decoding one column chunk, a page at a time, into levels and stored values. It knows encodings
 * and nothing of what the values mean.
 *
 *   chunk_begin
 *   chunk_next_page     Reads only a header, so a page that is never read costs next to nothing.
 *     chunk_limit       Before each read: how many entries that may take.
 *     chunk_read        Some of the page's entries. What it gives lasts until the next call here.
 */
#pragma once

#include "storage/formats/parquet/read/delta.h"
#include "storage/formats/parquet/read/page_stream.h"
#include "storage/formats/parquet/read/rle.h"

/* Values that are not NULL, each in the bytes that PLAIN gives it. */
typedef struct StoredValues {
    const uint8_t *bytes;
    const uint32_t *starts, *lengths; /* of a BYTE_ARRAY's; the others lie side by side */
} StoredValues;

/* What chunk_read() gives. An entry is a value, or a NULL or an empty list at some level. */
typedef struct ChunkEntries {
    const uint32_t *repetitions; /* NULL if all are 0 */
    const uint32_t *definitions; /* NULL if every entry is a value */
    uint32_t nvalues;
    const uint32_t *codes; /* if not NULL, the values are these of the dictionary's */
    StoredValues values;
} ChunkEntries;

typedef struct ChunkDictionary {
    PageHeader header; /* its offset is 0 if the chunk has none */
    bool is_loaded;
    StoredValues values;
    PageBuffer page, places;
} ChunkDictionary;

typedef struct ChunkReader {
    PageLoader *loader;
    const ParquetField *leaf;
    MemoryContext *memory;
    ChunkPlace rest; /* the pages after the one at hand */
    ChunkDictionary dictionary;

    /* The page at hand. */
    PageHeader header;
    uint32_t nleft; /* of its entries */
    bool is_loaded;
    PageBuffer page; /* all of it, or if it is streamed its levels */
    PageStream *stream;
    MemoryContext *stream_memory;
    RleDecoder repetition_runs, definition_runs, value_runs;
    DeltaDecoder deltas, prefix_deltas;
    ByteReader bytes; /* what is left of the values */
    uint32_t nsplit_read, last_start, last_length;

    /* Room for one read. */
    uint32_t *repetitions, *definitions, *numbers, *lengths;
    ByteBuffer rebuilt;
} ChunkReader;

/* A read takes at most `capacity` entries. */
Status chunk_reader_init(ChunkReader *reader, PageLoader *loader, const ParquetField *leaf,
                         uint32_t capacity, MemoryContext *memory);

void chunk_begin(ChunkReader *reader, ChunkPlace place);

/* Leave the rest of the page, and move to the next that has entries. It is an error if none has. */
Status chunk_next_page(ChunkReader *reader, Error *err);

/* Whether chunk_limit() may have to load the page, and lower the count by more than its end. */
bool chunk_page_has_limits(const ChunkReader *reader);

/* If a streamed page may now be held whole, which is faster, go back to its start. */
void chunk_stop_needless_stream(ChunkReader *reader);

/* Lower `*count` to what the page has left and what memory allows, which is at least one. */
Status chunk_limit(ChunkReader *reader, uint32_t *count, Error *err);

Status chunk_read(ChunkReader *reader, uint32_t count, ChunkEntries *entries, Error *err);

/* Whoever has converted the dictionary may not need it any longer. */
Status chunk_load_dictionary(ChunkReader *reader, Error *err);
void chunk_unload_dictionary(ChunkReader *reader);

static ALWAYS_INLINE const uint8_t *
stored_value(StoredValues values, uint32_t width_bytes, uint32_t index, uint32_t *length)
{
    *length = width_bytes > 0 ? width_bytes : values.lengths[index];
    return values.bytes + (width_bytes > 0 ? (size_t)index * width_bytes : values.starts[index]);
}
