/* A sequence of rows that lie in many places, each row known by its index. */
#pragma once

#include "storage/rows/row_layout.h"

/* Cells may be read a word at a time, so an array of rows is followed by this many spare bytes. */
#define ROW_PADDING_BYTES 16

typedef struct Chunk {
    Rows rows;
    uint64_t first;  /* the index of its first row */
    uint64_t morsel; /* that the rows came from */
} Chunk;

typedef struct Chunks {
    Chunk *items; /* none is empty */
    size_t count;
    uint64_t nrows;
} Chunks;

static inline Rows
rows_slice(Rows rows, uint32_t first, uint32_t count)
{
    rows = rows_after(rows, first);
    rows.count = count;
    return rows;
}

static inline const Chunk *
chunks_find(const Chunks *chunks, uint64_t index)
{
    const Chunk *chunk = chunks->items;

    for (size_t n = chunks->count; n > 1; n -= n / 2)
        chunk += chunk[n / 2].first <= index ? n / 2 : 0;
    return chunk;
}

/* Between 1 and `nwanted` rows, from the one at `index` on. */
static inline Rows
chunks_read(const Chunks *chunks, uint64_t index, uint64_t nwanted)
{
    const Chunk *chunk = chunks_find(chunks, index);
    uint32_t skipped = (uint32_t)(index - chunk->first);

    return rows_slice(chunk->rows, skipped, (uint32_t)MIN(nwanted, chunk->rows.count - skipped));
}

static inline uint8_t *
chunks_row(const Chunks *chunks, uint64_t index)
{
    Rows rows = chunks_read(chunks, index, 1);

    return rows_get(&rows, 0);
}
