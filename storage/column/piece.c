/* Copying rows out of a segment, whose strings may have to come straight from the file. */
#include "storage/column/piece.h"

#include "storage/column/codec.h"
#include "storage/column/packed.h"
#include "storage/column/paging.h"
#include "storage/disk/block_stream.h"
#include "storage/util/bitmask.h"

/* Pinning takes up to three times a segment's size for a moment, on each worker. */
#define HUGE_SHARE 8
#define HUGE_SHARE_OF_LARGE_LIMIT 128
#define MIN_HUGE_BYTES (512 * KIB)

/* A larger segment comes only of a few very long values, or of an UPDATE by the first release. */
#define MAX_USUAL_BYTES (6 * MIB)

/* Of a huge segment that is being viewed. */
#define VIEWED_PIECE_BYTES (256 * KIB)

/* What a block has before its strings: at most a word and two marks for each row, and a header. */
#define MAX_BYTES_BEFORE_STRINGS ((ROW_GROUP_ROWS + 8) * (sizeof(uint64_t) + 2))

#define STEP_ROWS 1024

typedef struct HugeSegment {
    MemoryContext *memory;
    ColumnSegment words; /* the segment, with a payload that ends where its strings would begin */
    BlockStream *stream;
    uint64_t strings_at; /* in the block */
} HugeSegment;

static size_t
bytes_of_strings(const ColumnSegment *segment)
{
    return segment->bytes_at != 0 ? segment->size_bytes - segment->bytes_at : 0;
}

bool
column_segment_is_huge(const ColumnSegment *segment)
{
    if (segment->payload != NULL || bytes_of_strings(segment) <= MIN_HUGE_BYTES)
        return false;
    size_t limit_bytes = dsm_config(segment->stored->store->dsm).limit_bytes;

    return bytes_of_strings(segment) > MAX(MIN(limit_bytes / HUGE_SHARE, MAX_USUAL_BYTES),
                                           limit_bytes / HUGE_SHARE_OF_LARGE_LIMIT);
}

static void
close_huge(SegmentPiece *piece)
{
    if (piece->huge == NULL)
        return;
    column_segment_release(&piece->huge->words);
    context_delete(piece->huge->memory);
    piece->huge = NULL;
}

static Status
read_words(HugeSegment *huge)
{
    ColumnSegment *words = &huge->words;
    Store *store = words->stored->store;
    MemoryContext *scratch;
    uint8_t *bytes;

    TRY(block_stream_open(words->stored, huge->memory, &huge->stream));
    huge->strings_at = block_stream_size_bytes(huge->stream) - bytes_of_strings(words);
    if (huge->strings_at > MAX_BYTES_BEFORE_STRINGS)
        return disk_note_damage(store, words->stored);
    atomic_fetch_add_explicit(&store->nrows_loaded, words->nrows, memory_order_relaxed);
    TRY_ALLOC(scratch, context_create(huge->memory, CONTEXT_ASET, "file block"));
    TRY_NEW_DIRTY(bytes, huge->strings_at + STORED_PADDING_BYTES, scratch);
    TRY(block_stream_read(huge->stream, 0, bytes, huge->strings_at));
    TRY_ALLOC(words->payload, block_create(store->dsm, words->bytes_at, 0, NULL));
    ByteReader reader = {bytes, bytes + huge->strings_at, false};
    Status status = column_segment_decode(words, &reader, scratch, words->payload, words->bytes_at);

    context_delete(scratch);
    return status == STATUS_CORRUPT ? disk_note_damage(store, words->stored) : status;
}

static Status
open_huge(SegmentPiece *piece, Dsm *dsm, const ColumnSegment *segment)
{
    MemoryContext *memory;

    cache_make_room(segment->stored->store, MAX_BYTES_BEFORE_STRINGS);
    TRY_ALLOC(memory, context_create_root(dsm, DSM_QUERY, CONTEXT_ASET, "huge segment"));
    piece->huge = context_alloc(memory, sizeof *piece->huge);
    if (piece->huge == NULL) {
        context_delete(memory);
        return STATUS_NO_MEMORY;
    }
    *piece->huge = (HugeSegment){memory, column_segment_retain(segment), NULL, 0};
    Status status = read_words(piece->huge);

    if (status != STATUS_OK)
        close_huge(piece);
    return status;
}

/* Rows of a segment, and the part of its strings' bytes that they use. */
typedef struct Stretch {
    uint32_t first, nrows;
    uint64_t low, high;
} Stretch;

static bool
is_tagged_string(const ColumnSegmentView *view, uint32_t row)
{
    return view->layout == LAYOUT_TAGGED &&
           (view->flags[row] == TYPE_TEXT || view->flags[row] == TYPE_BLOB);
}

/* Add the view's next row to a stretch. */
static Stretch
extend_stretch(Stretch stretch, const ColumnSegmentView *view)
{
    uint32_t row = stretch.nrows++;
    uint64_t word = packed_get(view->words, view->width, row), start = word, end;

    if (view->layout != LAYOUT_TAGGED) {
        end = packed_get(view->words, view->width, row + 1);
    } else if (is_tagged_string(view, row)) {
        start = word >> TAGGED_LENGTH_BITS;
        end = start + (word & bitmask_below(TAGGED_LENGTH_BITS));
    } else {
        return stretch;
    }
    stretch.low = MIN(stretch.low, start);
    stretch.high = MAX(stretch.high, end);
    return stretch;
}

static Stretch
choose_stretch(const ColumnSegment *whole, uint32_t first, uint32_t nrows, size_t max_bytes)
{
    ColumnSegmentView view = column_segment_view(whole, first);
    size_t row_bytes = whole->width + (view.nulls != NULL) + (view.flags != NULL);
    Stretch stretch = {first, 0, UINT64_MAX, 0};

    nrows = (uint32_t)MIN(nrows, MAX(1, max_bytes / MAX(row_bytes, 1)));
    if (whole->bytes_at == 0)
        return (Stretch){first, nrows, 0, 0};
    while (stretch.nrows < nrows) {
        Stretch longer = extend_stretch(stretch, &view);

        if (stretch.nrows > 0 &&
            longer.high - MIN(longer.low, longer.high) + longer.nrows * row_bytes > max_bytes)
            break;
        stretch = longer;
    }
    stretch.low = MIN(stretch.low, stretch.high);
    return stretch;
}

/* A piece keeps the bounds of the whole, except that a search needs exact ones of rising integers.
 */
static ColumnSegment
describe_piece(const ColumnSegment *whole, Stretch stretch)
{
    ColumnSegmentView view = column_segment_view(whole, stretch.first);
    ColumnSegment piece = *whole;

    piece.nrows = stretch.nrows;
    piece.payload = NULL;
    if (whole->is_ascending) {
        piece.min = column_segment_get(&view, 0).integer;
        piece.max = column_segment_get(&view, stretch.nrows - 1).integer;
        piece.domain = domain_of_integers(piece.min, piece.max);
        piece.width = (uint8_t)byte_width(domain_span(piece.domain));
    } else if (layout_is_string(whole->layout) && !whole->coded) {
        piece.width = (uint8_t)byte_width(stretch.high - stretch.low);
    }
    column_segment_lay_out(&piece, view.nulls != NULL, view.flags != NULL,
                           stretch.high - stretch.low);
    return piece;
}

/* Offsets of strings are moved down by `low`. */
static void
copy_words(const ColumnSegment *piece, const ColumnSegmentView *from, uint64_t low)
{
    uint8_t *to = (uint8_t *)piece->payload + SEGMENT_WORDS_AT;
    uint32_t nwords = column_segment_word_count(piece);
    bool is_tagged = piece->layout == LAYOUT_TAGGED;

    for (uint32_t done = 0; done < nwords; done += STEP_ROWS) {
        uint32_t count = MIN(STEP_ROWS, nwords - done);
        int64_t words[STEP_ROWS];

        packed_load(words, from->words + (size_t)done * from->width, from->width, from->base, NULL,
                    count);
        for (uint32_t i = 0; is_tagged && i < count; i++)
            if (is_tagged_string(from, done + i))
                words[i] = (int64_t)((uint64_t)words[i] - (low << TAGGED_LENGTH_BITS));
        packed_store(to + (size_t)done * piece->width, piece->width, words,
                     is_tagged ? 0 : piece->base + (int64_t)low, count);
    }
}

/* `whole` can be read, though its strings are in the file if the piece has a huge segment. */
static Status
copy_stretch(SegmentPiece *piece, Dsm *dsm, const ColumnSegment *whole, Stretch stretch)
{
    ColumnSegmentView from = column_segment_view(whole, stretch.first);
    ColumnSegment described = describe_piece(whole, stretch);
    ColumnSegment *copy = &piece->segment;
    char *payload;

    TRY_ALLOC(payload, block_create(dsm, described.size_bytes, 0, NULL));
    *copy = column_segment_retain(&described);
    copy->payload = (SharedBlock *)payload;
    piece->first = stretch.first;
    copy_words(copy, &from, stretch.low);
    if (from.nulls != NULL)
        memcpy(payload + copy->nulls_at, from.nulls, stretch.nrows);
    if (from.flags != NULL)
        memcpy(payload + copy->flags_at, from.flags, stretch.nrows);
    if (piece->huge != NULL)
        return block_stream_read(piece->huge->stream, piece->huge->strings_at + stretch.low,
                                 payload + copy->bytes_at, bytes_of_strings(copy));
    memcpy(payload + copy->bytes_at, from.bytes + stretch.low, bytes_of_strings(copy));
    return STATUS_OK;
}

Status
segment_piece_copy(SegmentPiece *piece, Dsm *dsm, const ColumnSegment *segment, uint32_t first,
                   uint32_t nrows, size_t max_bytes)
{
    ColumnSegment pin = {0};
    Status status = STATUS_OK;

    column_segment_release(&piece->segment);
    if (piece->huge != NULL && piece->huge->words.stored != segment->stored)
        close_huge(piece);
    if (piece->huge == NULL && column_segment_is_huge(segment))
        TRY(open_huge(piece, dsm, segment));
    if (piece->huge != NULL)
        segment = &piece->huge->words;
    else
        status = column_segment_pin(&segment, &pin);
    if (status == STATUS_OK)
        status =
            copy_stretch(piece, dsm, segment, choose_stretch(segment, first, nrows, max_bytes));
    column_segment_release(&pin);
    if (status != STATUS_OK)
        segment_piece_release(piece);
    return status;
}

static Status
load_piece(SegmentPiece *piece, const ColumnSegment *segment, uint32_t first, size_t max_bytes)
{
    if (column_segment_is_huge(segment))
        max_bytes = MIN(max_bytes, VIEWED_PIECE_BYTES);
    if (segment->size_bytes > max_bytes)
        return segment_piece_copy(piece, segment->stored->store->dsm, segment, first,
                                  segment->nrows - first, max_bytes);
    segment_piece_release(piece);
    return column_segment_pin(&segment, &piece->segment);
}

Status
segment_piece_view(SegmentPiece *piece, const ColumnSegment *segment, uint32_t first,
                   size_t max_bytes, ColumnSegmentView *view, uint32_t *nrows)
{
    if (segment->payload == NULL) {
        if (piece->segment.stored != segment->stored || first < piece->first ||
            first - piece->first >= piece->segment.nrows)
            TRY(load_piece(piece, segment, first, max_bytes));
        segment = &piece->segment;
        first -= piece->first;
    }
    *view = column_segment_view(segment, first);
    *nrows = MIN(*nrows, segment->nrows - first);
    return STATUS_OK;
}

void
segment_piece_release(SegmentPiece *piece)
{
    column_segment_release(&piece->segment);
    piece->first = 0;
    close_huge(piece);
}
