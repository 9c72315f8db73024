/* Reading a file piece by piece, and finding its record ends while each piece is in the cache. */
#include "storage/formats/csv/splitter.h"

#include "storage/formats/csv/marks.h"
#include "storage/formats/signature.h"

#include <inttypes.h>

#define PIECE_BYTES (128 * KIB)

/* What has been learnt of the chunk that is being filled. */
typedef struct CutSearch {
    CsvMarker marker;
    CsvSyntax syntax;
    uint32_t nrecords_left;
    size_t max_bytes;
    size_t scanned;
    uint64_t nlines_scanned;
    size_t cut; /* after the last record that was accepted */
    uint64_t nlines_cut;
} CutSearch;

Status
csv_chunk_reserve(CsvChunk *chunk, size_t length, size_t likely_length)
{
    size_t needed = length + DECODER_SLACK + CSV_PADDING_BYTES;

    if (needed > chunk->capacity) {
        size_t capacity = MAX(needed, MAX(likely_length, 2 * chunk->capacity));

        TRY_ALLOC(chunk->bytes,
                  context_resize(chunk->memory, chunk->bytes, chunk->capacity, capacity));
        chunk->capacity = capacity;
    }
    return STATUS_OK;
}

static void
pad(CsvChunk *chunk)
{
    memset(chunk->bytes + chunk->length, 0, CSV_PADDING_BYTES);
}

/* Append a piece of the input, or at its end the line break that the last line may lack. */
static Status
read_piece(CsvSplitter *splitter, CsvChunk *chunk, size_t nwanted, Error *err)
{
    size_t nread;

    TRY(decoder_read(&splitter->text, chunk->bytes + chunk->length, nwanted, &nread, err));
    chunk->length += nread;
    splitter->has_ended = nread == 0;
    if (nread == 0 && chunk->length > 0 && chunk->bytes[chunk->length - 1] != '\n')
        chunk->bytes[chunk->length++] = '\n';
    return STATUS_OK;
}

Status
csv_splitter_peek(CsvSplitter *splitter, size_t nwanted, Error *err)
{
    CsvChunk *ahead = &splitter->ahead;

    TRY(csv_chunk_reserve(ahead, nwanted, 0));
    ahead->length -= splitter->ahead_at;
    memmove(ahead->bytes, ahead->bytes + splitter->ahead_at, ahead->length);
    splitter->ahead_at = 0;
    while (ahead->length < nwanted && !splitter->has_ended)
        TRY(read_piece(splitter, ahead, nwanted - ahead->length, err));
    ahead->line = splitter->nlines + 1;
    pad(ahead);
    return STATUS_OK;
}

/* Whether the first line has a zero byte outside quotes, as no text in UTF-8 has. */
static bool
starts_as_binary(const CsvChunk *start)
{
    size_t length = strcspn(start->bytes, "\"\r\n");

    return length < start->length && start->bytes[length] == '\0';
}

Status
csv_splitter_open(CsvSplitter *splitter, const CsvSource *source, uint32_t number, Cancel cancel,
                  MemoryContext *memory, Error *err)
{
    const CsvOptions *options = &source->options;
    const CsvChunk *start = &splitter->ahead;
    TextDecoder *text = &splitter->text;
    const FileSignature *format;
    InputStream *input;

    *splitter = (CsvSplitter){.ahead.memory = memory};
    TRY(input_open(&source->files, number, cancel, memory, &input, err));
    TRY(decoder_init(text, input, options->encoding, memory, err));
    splitter->offset = text->raw_at; /* past a byte order mark */
    format = signature_of_bytes((const char *)text->raw, MIN(text->raw_end, DECODER_START_BYTES));
    if (format != NULL)
        return FAIL(err, STATUS_ERROR, "%s is %s, not CSV%s%s", input_name(input), format->name,
                    format->advice != NULL ? ": " : "",
                    format->advice != NULL ? format->advice : "");
    TRY(csv_splitter_peek(splitter, CSV_SAMPLE_BYTES, err));
    if (!charset_is_known(&options->encoding) && starts_as_binary(start))
        return FAIL(err, STATUS_ERROR,
                    "%s is not CSV, since its first line has a zero byte; if it is text, give the "
                    "option encoding",
                    input_name(input));

    /* Who names a delimiter that the text lacks wants its lines, whatever they hold. */
    if (options->delimiter != '\0' &&
        memchr(start->bytes, options->delimiter, start->length) == NULL)
        return STATUS_OK;
    format = signature_of_text(start->bytes, start->length);
    if (format != NULL)
        return FAIL(err, STATUS_ERROR,
                    "%s is %s, not CSV; to read its lines as text, give a delimiter that they lack",
                    input_name(input), format->name);
    return STATUS_OK;
}

static ALWAYS_INLINE void
cut_after(CutSearch *search, uint32_t bit, uint64_t line_ends)
{
    search->cut = search->scanned + bit + 1;
    search->nlines_cut =
        search->nlines_scanned + (uint64_t)__builtin_popcountll(line_ends << (63 - bit));
}

/* Near a limit, take the records one by one. True once the chunk is full. */
static NO_INLINE bool
accept_until_full(CutSearch *search, CsvMarks marks)
{
    for (uint64_t ends = marks.record_ends; ends != 0; ends &= ends - 1) {
        uint32_t bit = (uint32_t)__builtin_ctzll(ends);

        if (search->cut > 0 && search->scanned + bit >= search->max_bytes)
            return true;
        cut_after(search, bit, marks.line_ends);
        if (--search->nrecords_left == 0)
            return true;
    }
    return search->cut > 0 && search->scanned + 64 >= search->max_bytes;
}

/* Scan the blocks that start before `end`. True once the chunk is full. */
static ALWAYS_INLINE bool
search_loop(CutSearch *result, const char *bytes, size_t end, CsvFind find)
{
    CutSearch search = *result;

    for (; search.scanned < end; search.scanned += 64) {
        CsvMarks marks = csv_mark(&search.marker, bytes + search.scanned, search.syntax, find);

        if (UNLIKELY(search.nrecords_left <= 64 || search.scanned + 64 >= search.max_bytes)) {
            *result = search;
            if (accept_until_full(result, marks))
                return true;
            search = *result;
        } else {
            /* Whether a block ends a record is a coin toss, so this does without a branch. */
            uint32_t bit = 63 - (uint32_t)__builtin_clzll(marks.record_ends | 1);
            uint64_t any = -(uint64_t)(marks.record_ends != 0);
            CutSearch after = search;

            cut_after(&after, bit, marks.line_ends);
            search.cut = MAX(search.cut, after.cut & any);
            search.nlines_cut = MAX(search.nlines_cut, after.nlines_cut & any);
            search.nrecords_left -= (uint32_t)__builtin_popcountll(marks.record_ends);
        }
        search.nlines_scanned += (uint64_t)__builtin_popcountll(marks.line_ends);
    }
    *result = search;
    return false;
}

CSV_KERNEL(bool, search_blocks, (CutSearch * search, const char *bytes, size_t end), search_loop,
           search, bytes, end)

static Status
extend(CsvSplitter *splitter, CsvChunk *chunk, size_t nwanted, size_t likely_length, Error *err)
{
    CsvChunk *ahead = &splitter->ahead;

    TRY(csv_chunk_reserve(chunk, chunk->length + nwanted, likely_length));
    if (splitter->ahead_at < ahead->length) {
        nwanted = MIN(nwanted, ahead->length - splitter->ahead_at);
        memcpy(chunk->bytes + chunk->length, ahead->bytes + splitter->ahead_at, nwanted);
        chunk->length += nwanted;
        splitter->ahead_at += nwanted;
    } else if (!splitter->has_ended) {
        TRY(read_piece(splitter, chunk, nwanted, err));
    }
    pad(chunk);
    return STATUS_OK;
}

/* Take back what follows the cut, for the next chunk. */
static Status
put_back(CsvSplitter *splitter, CsvChunk *chunk, size_t cut)
{
    CsvChunk *ahead = &splitter->ahead;
    size_t length = chunk->length - cut;

    if (splitter->ahead_at < ahead->length) {
        splitter->ahead_at -= length;
    } else {
        TRY(csv_chunk_reserve(ahead, length, 0));
        memcpy(ahead->bytes, chunk->bytes + cut, length);
        ahead->length = length;
        splitter->ahead_at = 0;
    }
    chunk->length = cut;
    pad(chunk);
    return STATUS_OK;
}

/* Without a limit, one open quote would draw the rest of a large file into memory. */
static Status
check_record_length(const CsvSplitter *splitter, const CsvChunk *chunk, Error *err)
{
    size_t room_bytes = chunk->capacity + dsm_available_bytes(context_dsm(chunk->memory));

    if (chunk->length <= MIN(VALUE_MAX_BYTES - PIECE_BYTES, MAX(PIECE_BYTES, room_bytes / 4)))
        return STATUS_OK;
    return FAIL(err, STATUS_TOO_BIG,
                "%s, line %" PRIu64 ": the row is longer than %s, which is too much for a row or "
                "for memory_limit; is a quote left open? If quotes are plain text, give the option "
                "quote => ''",
                input_name(splitter->text.input), chunk->line, size_text(chunk->length).text);
}

static void
catch_up(CsvSplitter *splitter)
{
    splitter->ahead_at = splitter->ahead.length;
    splitter->has_ended = splitter->is_overtaken = false;
    splitter->text.raw_at = splitter->text.raw_end;
    input_seek(splitter->text.input, splitter->offset);
}

Status
csv_splitter_cut(CsvSplitter *splitter, uint32_t max_records, size_t max_bytes, CsvChunk *chunk,
                 Error *err)
{
    CutSearch search = {
        .syntax = splitter->syntax, .nrecords_left = max_records, .max_bytes = max_bytes};
    size_t piece_bytes = MIN(MIN(max_bytes, PIECE_BYTES), 64 * (size_t)max_records);
    size_t likely_length =
        MIN(MIN(max_bytes, 256 * (size_t)max_records), input_size_bytes(splitter->text.input)) +
        2 * piece_bytes;

    if (splitter->is_overtaken)
        catch_up(splitter);
    chunk->length = 0;
    chunk->line = splitter->nlines + 1;
    for (;;) {
        bool is_all;

        TRY(extend(splitter, chunk, MIN(PIECE_BYTES, MAX(piece_bytes, chunk->length / 4)),
                   likely_length, err));
        is_all = splitter->has_ended && splitter->ahead_at == splitter->ahead.length;
        if (search_blocks(&search, chunk->bytes,
                          chunk->length - (is_all ? 0 : MIN(chunk->length, 64))))
            break;
        if (is_all) {
            search.cut = chunk->length;
            break;
        }
        if (search.cut == 0)
            TRY(check_record_length(splitter, chunk, err));
    }
    splitter->nlines += search.nlines_cut;
    splitter->offset += search.cut;
    return put_back(splitter, chunk, search.cut);
}

Status
csv_splitter_undo(CsvSplitter *splitter, const CsvChunk *chunk)
{
    CsvChunk *ahead = &splitter->ahead;
    size_t nleft = ahead->length - splitter->ahead_at;

    TRY(csv_chunk_reserve(ahead, chunk->length + nleft, 0));
    memmove(ahead->bytes + chunk->length, ahead->bytes + splitter->ahead_at, nleft);
    memcpy(ahead->bytes, chunk->bytes, chunk->length);
    ahead->length = chunk->length + nleft;
    splitter->ahead_at = 0;
    splitter->nlines = chunk->line - 1;
    splitter->offset -= chunk->length;
    return STATUS_OK;
}
