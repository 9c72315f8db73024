/*
 * A sequence of tuples that lie in many places, each known by its index. It is a list of slices,
 * and a slice is some adjacent tuples of one page, or an array of pointers to tuples.
 */
#pragma once

#include "storage/rows/row_layout.h"

typedef struct TupleSlice {
    Rows rows;
    uint64_t first;  /* the index of its first tuple */
    uint64_t morsel; /* of the input, that the tuples came from */
} TupleSlice;

typedef struct TupleSequence {
    TupleSlice *slices; /* none is empty */
    size_t nslices;
    uint64_t nrows;
} TupleSequence;

/* The slice that holds the tuple at `index`, by a binary search. */
static inline const TupleSlice *
sequence_find(const TupleSequence *sequence, uint64_t index)
{
    const TupleSlice *slice = sequence->slices;

    for (size_t n = sequence->nslices; n > 1; n -= n / 2)
        slice += slice[n / 2].first <= index ? n / 2 : 0;
    return slice;
}

/* Between 1 and `nwanted` tuples, from the one at `index` up to the end of its slice at most. */
static inline Rows
sequence_read(const TupleSequence *sequence, uint64_t index, uint64_t nwanted)
{
    const TupleSlice *slice = sequence_find(sequence, index);
    uint32_t nskipped = (uint32_t)(index - slice->first);

    return rows_slice(slice->rows, nskipped, (uint32_t)MIN(nwanted, slice->rows.count - nskipped));
}

static inline uint8_t *
sequence_row(const TupleSequence *sequence, uint64_t index)
{
    Rows rows = sequence_read(sequence, index, 1);

    return rows_get(&rows, 0);
}
