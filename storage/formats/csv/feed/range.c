/* Finding a range's ends, reading it, and following its quotes. */
#include "storage/formats/csv/feed/range.h"

#include "storage/formats/csv/marks.h"

#define PROBE_BYTES (2 * KIB)

bool
csv_range_is_possible(const CsvSplitter *splitter, uint64_t size_bytes)
{
    uint64_t file_bytes = input_size_bytes(splitter->text.input);

    return !charset_needs_converting(&splitter->text.charset) && file_bytes != UINT64_MAX &&
           splitter->offset > 0 && splitter->offset + size_bytes <= file_bytes;
}

/* The first offset from this one on that follows an LF; or 0 if none is within `max_bytes`. */
static uint64_t
find_line_start(const InputStream *input, uint64_t offset, size_t max_bytes)
{
    char bytes[PROBE_BYTES];

    for (uint64_t at = offset - 1; at < offset + max_bytes; at += sizeof bytes) {
        const char *found = memchr(bytes, '\n', input_read_at(input, bytes, sizeof bytes, at));

        if (found != NULL)
            return at + (uint64_t)(found - bytes) + 1;
    }
    return 0;
}

static ALWAYS_INLINE bool
follow_loop(const CsvChunk *chunk, CsvSyntax syntax, CsvRange *range, CsvFind find)
{
    typedef uint64_t Words __attribute__((vector_size(32), aligned(1), may_alias));
    const char *end = chunk->bytes + chunk->length;
    CsvMarker marker = {0};
    CsvMarks marks = {0};
    uint64_t nlines = 0;
    Words all = {0};

    for (const char *bytes = chunk->bytes; bytes < end; bytes += 64) {
        marks = csv_mark(&marker, bytes, syntax, find);
        nlines += (uint64_t)__builtin_popcountll(marks.line_ends);
        all |= ((const Words *)bytes)[0] | ((const Words *)bytes)[1];
    }
    range->nlines = nlines;
    range->is_ascii = ((all[0] | all[1] | all[2] | all[3]) & UINT64_MAX / 0xff * 0x80) == 0;
    return marks.record_ends >> (chunk->length - 1) % 64 & 1;
}

/* Count the lines, and say whether the last byte ends a record. */
CSV_KERNEL(bool, follow_quotes, (const CsvChunk *chunk, CsvSyntax syntax, CsvRange *range),
           follow_loop, chunk, syntax, range)

CsvRange
csv_range_read(const CsvSplitter *splitter, uint64_t offset, size_t size_bytes, CsvChunk *chunk)
{
    const InputStream *input = splitter->text.input;
    CsvRange range = {.start = find_line_start(input, offset, size_bytes),
                      .end = find_line_start(input, offset + size_bytes, size_bytes)};
    size_t length = range.end - range.start;

    if (range.start == 0 || range.end <= range.start ||
        csv_chunk_reserve(chunk, length, size_bytes + size_bytes / 8) != STATUS_OK ||
        input_read_at(input, chunk->bytes, length, range.start) != length)
        return range;
    chunk->length = length;
    memset(chunk->bytes + length, 0, CSV_PADDING_BYTES);
    range.is_whole = follow_quotes(chunk, splitter->syntax, &range);
    return range;
}

bool
csv_range_accept(CsvSplitter *splitter, CsvRange range, CsvChunk *chunk)
{
    /* The first character beyond ASCII decides the encoding, so the decoder has to see it. */
    if (!range.is_whole || range.start != splitter->offset ||
        (!range.is_ascii && !charset_is_known(&splitter->text.charset)))
        return false;
    chunk->line = splitter->nlines + 1;
    splitter->nlines += range.nlines;
    splitter->offset = range.end;
    splitter->is_overtaken = true;
    return true;
}
