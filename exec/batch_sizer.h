/*
 * Choosing how many rows to hand on at a time, so that a batch's strings stay within the budget.
 *
 * vector_size bounds the rows of a batch, but one row can hold megabytes. So the driver hands an
 * operator's output on in slices, each cut where its strings pass Query.batch_bytes. The strings
 * that expressions will make from a slice cannot be known beforehand. Under a tight budget the
 * first slice is therefore short, and each later one is sized by the strings that the one before it
 * gave rise to. An evaluator of a condition, inside a scan or a join, sizes its own slices in the
 * same way.
 *
 * Strings can also jump from short to very long, within one slice. The evaluator then stops once it
 * has made several times batch_bytes, and refuses the slice. Whoever cut the slice offers the same
 * rows again, fewer at a time. So an operator that lets its evaluator refuse must evaluate before
 * it does anything else with a batch.
 */
#pragma once

#include "exec/operator.h"

/* It goes no further than whoever cut the slice, and so is none of the public result codes. */
#define STATUS_SLICE_REFUSED ((Status)-1)

/* Each pipeline executor has one, and so has each evaluator. */
typedef struct BatchSizer {
    size_t batch_bytes;
    uint32_t vector_size;
    uint32_t max_rows;    /* of the next slice */
    uint32_t last_rows;   /* of the longest slice since batch_sizer_adjust() */
    uint64_t noted_bytes; /* the thread's count of strings made, at that time */
} BatchSizer;

/* The part of an operator's output that is on its way up the pipeline. */
typedef struct OutputSlice {
    Batch batch;
    uint32_t end;    /* how many rows of the output have been handed on */
    Vector *columns; /* room for the slice's vectors; made when first needed */
} OutputSlice;

BatchSizer batch_sizer_begin(const Query *query);

/* An evaluator calls this when it has made so many bytes of strings on this thread. */
void batch_sizer_note_strings(size_t size_bytes);

/* Size the next slice, given that the last had `nrows` and gave rise to `size_bytes` of strings. */
void batch_sizer_learn(BatchSizer *sizer, uint32_t nrows, uint64_t size_bytes);

/* The same, from all the strings that this thread has made since the last call. */
void batch_sizer_adjust(BatchSizer *sizer, Query *query);

/* How many rows to offer in place of `nrows` that were refused. */
uint32_t batch_sizer_shorten(uint32_t nrows);

/* The slice was refused: the next one begins with the same row, and is shorter. */
void batch_sizer_take_back(BatchSizer *sizer, OutputSlice *slice);

/* The bytes of all the strings in one row of a batch. */
size_t batch_row_string_bytes(const Batch *batch, uint32_t row);

/* Move `slice` on to the next rows of the cursor's output. */
Status batch_sizer_next_slice(BatchSizer *sizer, const Cursor *cursor, OutputSlice *slice);
