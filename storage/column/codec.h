/*
 * Segments and dictionaries as the bytes of a block, before compression. Decoding returns
 * STATUS_CORRUPT, without a message, for bytes that no encoding could have made.
 */
#pragma once

#include "storage/column/column_segment.h"
#include "storage/util/byte_buffer.h"

Status column_segment_encode(const ColumnSegment *segment, ByteBuffer *writer);

/* `block` has the segment's size. */
Status column_segment_decode(const ColumnSegment *segment, ByteReader *reader,
                             MemoryContext *scratch, SharedBlock *block);

void dictionary_encode_entries(const Dictionary *dictionary, ByteBuffer *writer);
Status dictionary_decode_entries(Dictionary *dictionary, ByteReader *reader,
                                 MemoryContext *scratch);
