/*
 * Segments and dictionaries as the bytes of a block, before compression. Decoding returns
 * STATUS_CORRUPT, without a message, for bytes that no encoding could have made.
 */
#pragma once

#include "storage/column/column_segment.h"
#include "storage/util/byte_buffer.h"

Status column_segment_encode(const ColumnSegment *segment, ByteBuffer *writer);

/*
 * Fill `size_bytes` of `block`: the segment's whole payload, or all that precedes its strings. The
 * reader's bytes may be the last of those, since no word is wider packed than unpacked.
 */
Status column_segment_decode(const ColumnSegment *described, ByteReader *reader, SharedBlock *block,
                             size_t size_bytes);

void dictionary_encode_entries(const Dictionary *dictionary, ByteBuffer *writer);
Status dictionary_decode_entries(Dictionary *dictionary, ByteReader *reader,
                                 MemoryContext *scratch);
