/* Copying rows out of a segment, whose strings may have to come straight from the file. */
#include "storage/column/piece.h"

#include "storage/column/packed.h"
#include "storage/column/paging.h"
#include "storage/disk/block_stream.h"
#include "storage/util/bitmask.h"

/* The pieces in which a huge segment is viewed. Those of a coded one are dearer, and so larger. */
#define VIEWED_PIECE_BYTES (256 * KIB)
#define CODED_PIECE_SHARE 16

#define STEP_ROWS 1024

static void
close_huge(SegmentPiece *piece)
{
    huge_segment_close(piece->huge);
    piece->huge = NULL;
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

/* A piece keeps the bounds of the whole, but a search of rising integers needs exact ones. */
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
    copy_words(copy, &from, stretch.low);
    if (from.nulls != NULL)
        memcpy(payload + copy->nulls_at, from.nulls, stretch.nrows);
    if (from.flags != NULL)
        memcpy(payload + copy->flags_at, from.flags, stretch.nrows);
    if (piece->huge != NULL)
        return block_stream_read(piece->huge->stream, piece->huge->strings_at + stretch.low,
                                 payload + copy->bytes_at, column_segment_string_bytes(copy));
    memcpy(payload + copy->bytes_at, from.bytes + stretch.low, column_segment_string_bytes(copy));
    return STATUS_OK;
}

static Status
copy_rows(SegmentPiece *piece, Dsm *dsm, const ColumnSegment *segment, uint32_t first,
          uint32_t nrows, size_t max_bytes)
{
    ColumnSegment pin = {0};

    if (piece->huge == NULL && column_segment_is_huge(segment))
        TRY(huge_segment_open(segment, &piece->huge));
    if (piece->huge != NULL && segment->coded)
        return huge_segment_spell_out(piece->huge, first, nrows, max_bytes, &piece->segment);
    if (piece->huge != NULL)
        segment = &piece->huge->words;
    Status status = column_segment_pin(&segment, &pin);

    if (status == STATUS_OK)
        status =
            copy_stretch(piece, dsm, segment, choose_stretch(segment, first, nrows, max_bytes));
    column_segment_release(&pin);
    return status;
}

Status
segment_piece_copy(SegmentPiece *piece, Dsm *dsm, const ColumnSegment *segment, uint32_t first,
                   uint32_t nrows, size_t max_bytes)
{
    column_segment_release(&piece->segment);
    if (piece->huge != NULL && piece->huge->words.stored != segment->stored)
        close_huge(piece);
    piece->first = first;
    Status status = copy_rows(piece, dsm, segment, first, nrows, max_bytes);

    if (status != STATUS_OK)
        segment_piece_release(piece);
    return status;
}

static Status
pin_whole(SegmentPiece *piece, const ColumnSegment *segment)
{
    segment_piece_release(piece);
    Status status = column_segment_pin(&segment, &piece->segment);

    if (status != STATUS_OK)
        segment_piece_release(piece);
    return status;
}

static Status
load_piece(SegmentPiece *piece, const ColumnSegment *segment, uint32_t first, size_t max_bytes)
{
    Dsm *dsm = segment->stored->store->dsm;
    bool is_huge = column_segment_is_huge(segment);

    if (!is_huge && segment->size_bytes <= max_bytes)
        return pin_whole(piece, segment);
    if (is_huge && segment->coded)
        max_bytes = dsm_config(dsm).limit_bytes / CODED_PIECE_SHARE;
    else if (is_huge)
        max_bytes = MIN(max_bytes, VIEWED_PIECE_BYTES);
    return segment_piece_copy(piece, dsm, segment, first, segment->nrows - first, max_bytes);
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
