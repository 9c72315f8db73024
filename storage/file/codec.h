/*
 * Segments and dictionaries as the bytes of a block, before compression. Decoding returns
 * STATUS_CORRUPT, without a message, for bytes that no encoding could have made.
 */
#pragma once

#include "storage/file/bytes.h"
#include "storage/table/segment.h"

Status segment_encode(const Segment *segment, ByteWriter *writer);

/* `block` has the segment's size. */
Status segment_decode(const Segment *segment, ByteReader *reader, MemoryContext *scratch,
                      Block *block);

void dictionary_encode_entries(const Dictionary *dictionary, ByteWriter *writer);
Status dictionary_decode_entries(Dictionary *dictionary, ByteReader *reader,
                                 MemoryContext *scratch);
