/*
 * liblz4 decodes a block only as a whole, so this file has a decoder that can stop anywhere.
 *
 * An LZ4 block is a series of sequences. Each has some literal bytes, and then, unless it is the
 * last, a match: a copy of earlier output from less than 64 kB back. Its first byte holds the two
 * lengths, four bits each, and a length of 15 goes on in further bytes until one is not 255.
 */
#include "storage/disk/block_stream.h"

#include "storage/vector/hash.h"

#define INPUT_BYTES (32 * KIB)
#define HISTORY_BYTES (64 * KIB)
#define MIN_MATCH_BYTES 4

struct BlockStream {
    Stored *stored;
    Extent extent; /* whose offset may be out of date */
    Status status; /* the first failure, after which every byte reads as 0 */

    uint64_t nfetched; /* of the stored bytes */
    size_t input_at, input_end;

    /* What is left of the current sequence. Its match is looked at once its literals are out. */
    uint64_t nliterals, nmatched;
    size_t distance;
    uint8_t token;
    bool expects_match;

    uint64_t output_offset; /* of output[0] */
    size_t output_end;
    uint8_t input[INPUT_BYTES];
    uint8_t output[2 * HISTORY_BYTES];
};

static void
note_damage(BlockStream *stream)
{
    if (stream->status == STATUS_OK)
        stream->status = disk_note_damage(stream->stored->store, stream->stored);
}

/* The next stored bytes; none at their end, or after a failure. */
static size_t
fetch_input(void *argument, const void **bytes)
{
    BlockStream *stream = argument;
    size_t count = MIN(INPUT_BYTES, stream->extent.stored_bytes - stream->nfetched);

    if (stream->status == STATUS_OK)
        stream->status = stored_read_part(stream->stored, stream->nfetched, stream->input, count);
    stream->input_at = 0;
    stream->input_end = stream->status == STATUS_OK ? count : 0;
    stream->nfetched += stream->input_end;
    *bytes = stream->input;
    return stream->input_end;
}

static bool
has_input(BlockStream *stream)
{
    const void *bytes;

    if (stream->input_at < stream->input_end || fetch_input(stream, &bytes) > 0)
        return true;
    note_damage(stream);
    return false;
}

static uint8_t
take_byte(BlockStream *stream)
{
    return has_input(stream) ? stream->input[stream->input_at++] : 0;
}

static uint64_t
take_length(BlockStream *stream, uint64_t length)
{
    for (bool goes_on = length == 15; goes_on;) {
        uint8_t byte = take_byte(stream);

        length += byte;
        goes_on = byte == 255;
    }
    return length;
}

static void
copy_literals(BlockStream *stream, size_t room_bytes)
{
    if (!has_input(stream))
        return;
    size_t count = MIN(MIN(stream->nliterals, room_bytes), stream->input_end - stream->input_at);

    memcpy(stream->output + stream->output_end, stream->input + stream->input_at, count);
    stream->input_at += count;
    stream->output_end += count;
    stream->nliterals -= count;
}

/* A match may overlap its own output, which then repeats. */
static void
copy_match(BlockStream *stream, size_t room_bytes)
{
    size_t count = MIN(stream->nmatched, room_bytes);
    uint8_t *to = stream->output + stream->output_end;
    const uint8_t *from = to - stream->distance;

    for (size_t done = 0; done < count;) {
        size_t step = MIN(count - done, stream->distance + done);

        memcpy(to + done, from, step);
        done += step;
    }
    stream->output_end += count;
    stream->nmatched -= count;
}

static void
start_match(BlockStream *stream)
{
    stream->distance = take_byte(stream);
    stream->distance += (size_t)take_byte(stream) << 8;
    stream->nmatched = MIN_MATCH_BYTES + take_length(stream, stream->token & 15);
    stream->expects_match = false;
    if (stream->distance == 0 || stream->distance > stream->output_end)
        note_damage(stream);
}

static void
start_sequence(BlockStream *stream)
{
    stream->token = take_byte(stream);
    stream->nliterals = take_length(stream, stream->token >> 4);
    stream->expects_match = true;
}

/* Fill the output, of which only as much is kept as a match can refer to. */
static void
decode_more(BlockStream *stream)
{
    size_t ndropped = stream->output_end - MIN(stream->output_end, HISTORY_BYTES);

    stream->output_end -= ndropped;
    stream->output_offset += ndropped;
    memmove(stream->output, stream->output + ndropped, stream->output_end);
    size_t end = MIN(sizeof stream->output, stream->extent.size_bytes - stream->output_offset);

    while (stream->output_end < end && stream->status == STATUS_OK) {
        if (stream->nliterals > 0)
            copy_literals(stream, end - stream->output_end);
        else if (stream->expects_match)
            start_match(stream);
        else if (stream->nmatched > 0)
            copy_match(stream, end - stream->output_end);
        else
            start_sequence(stream);
    }
}

static void
rewind_stream(BlockStream *stream)
{
    stream->nfetched = stream->nliterals = stream->nmatched = stream->output_offset = 0;
    stream->input_at = stream->input_end = stream->output_end = 0;
    stream->expects_match = false;
}

Status
block_stream_open(Stored *stored, MemoryContext *memory, BlockStream **opened)
{
    BlockStream *stream;

    TRY_NEW_DIRTY(stream, 1, memory);
    stream->stored = stored;
    stream->extent = stored_extent(stored);
    stream->status = STATUS_OK;
    rewind_stream(stream);
    if (hash_pieces(fetch_input, stream) != stream->extent.checksum)
        note_damage(stream);
    rewind_stream(stream);
    *opened = stream;
    return stream->status;
}

uint64_t
block_stream_size_bytes(const BlockStream *stream)
{
    return stream->extent.size_bytes;
}

Status
block_stream_read(BlockStream *stream, uint64_t offset, void *bytes, size_t size_bytes)
{
    assert(offset + size_bytes <= stream->extent.size_bytes);
    if (stream->extent.stored_bytes == stream->extent.size_bytes)
        return stored_read_part(stream->stored, offset, bytes, size_bytes);
    if (offset < stream->output_offset)
        rewind_stream(stream);
    for (size_t done = 0; done < size_bytes && stream->status == STATUS_OK;) {
        uint64_t at = offset + done - stream->output_offset;

        if (at >= stream->output_end) {
            decode_more(stream);
            continue;
        }
        size_t count = MIN(size_bytes - done, stream->output_end - at);

        memcpy((char *)bytes + done, stream->output + at, count);
        done += count;
    }
    return stream->status;
}
