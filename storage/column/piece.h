/*
 * Reading a column segment a piece at a time, when all of it would take too much memory.
 *
 * A piece is a segment of its own that has some consecutive rows of another. Most are copied out of
 * the whole segment, which is pinned meanwhile, but those of a huge one are read from the file.
 */
#pragma once

#include "storage/column/huge_segment.h"

/* It starts zeroed, can be used again for any segment, and ends with segment_piece_release(). */
typedef struct SegmentPiece {
    ColumnSegment segment; /* can be read without a pin */
    uint32_t first;        /* the row of the original that it starts with */
    HugeSegment *huge;     /* spares the next piece of a huge segment starting afresh */
} SegmentPiece;

/* Copy `nrows` rows from `first` on, or as many as take `max_bytes`, but at least one. */
Status segment_piece_copy(SegmentPiece *piece, Dsm *dsm, const ColumnSegment *segment,
                          uint32_t first, uint32_t nrows, size_t max_bytes);

/*
 * View a segment from row `first` on, and lower `*nrows` to the rows that the view has. A stored
 * segment is pinned whole if it is not huge and takes at most `max_bytes`. The view lasts until the
 * next call with this piece.
 */
Status segment_piece_view(SegmentPiece *piece, const ColumnSegment *segment, uint32_t first,
                          size_t max_bytes, ColumnSegmentView *view, uint32_t *nrows);

static inline bool
segment_piece_is_held(const SegmentPiece *piece)
{
    return piece->segment.payload != NULL;
}

/* A call that fails has released it already. */
void segment_piece_release(SegmentPiece *piece);
