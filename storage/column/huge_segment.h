/*
 * A huge segment is one in the database file whose strings, or those of its dictionary, are too
 * many to pin under the present memory_limit. Only its words are read into memory, and piece.c
 * then asks for the strings of some rows at a time.
 */
#pragma once

#include "storage/column/column_segment.h"

typedef struct HugeSegment {
    MemoryContext *memory;
    ColumnSegment words; /* the segment, with a payload that ends where its strings would begin */
    struct BlockStream *stream; /* of the block that has the strings */
    uint64_t strings_at;        /* in that block, unless the segment is coded */
    uint64_t *entries; /* if it is: where each entry lies, as in a tagged word, or 0 for NULL */
} HugeSegment;

static inline size_t
column_segment_string_bytes(const ColumnSegment *segment)
{
    return segment->bytes_at != 0 ? segment->size_bytes - segment->bytes_at : 0;
}

bool column_segment_is_huge(const ColumnSegment *segment);

Status huge_segment_open(const ColumnSegment *segment, HugeSegment **opened);
void huge_segment_close(HugeSegment *huge); /* NULL is allowed */

/*
 * Make a segment without codes of `nrows` rows of a coded one, or of as many as take `max_bytes`.
 * It is the caller's to release, whatever happens.
 */
Status huge_segment_spell_out(HugeSegment *huge, uint32_t first, uint32_t nrows, size_t max_bytes,
                              ColumnSegment *piece);
