/* Sizing the slices in which batches move: see batch_sizer.h. */
#include "exec/batch_sizer.h"

/* The first slice has room for this much of new strings in each row. */
#define FIRST_ROW_BYTES (64 * KIB)
#define MAX_GROWTH 8

/* It only rises, so executors that nest on one thread can each take differences. */
static _Thread_local uint64_t made_bytes;

BatchSizer
batch_sizer_begin(const Query *query)
{
    uint32_t vector_size = query->settings.vector_size;
    size_t nrows = MIN(query->batch_bytes / FIRST_ROW_BYTES + 1, vector_size);

    return (BatchSizer){query->batch_bytes, vector_size, (uint32_t)nrows, 0, made_bytes};
}

void
batch_sizer_note_strings(size_t size_bytes)
{
    made_bytes += size_bytes;
}

void
batch_sizer_learn(BatchSizer *sizer, uint32_t nrows, uint64_t size_bytes)
{
    uint64_t max_rows = MAX(sizer->max_rows, MIN(nrows * MAX_GROWTH, sizer->vector_size));

    if (size_bytes > 0 && nrows > 0)
        max_rows = MIN(max_rows, sizer->batch_bytes / divide_up(size_bytes, nrows) + 1);
    sizer->max_rows = (uint32_t)max_rows;
}

void
batch_sizer_adjust(BatchSizer *sizer, Query *query)
{
    uint64_t size_bytes = made_bytes - sizer->noted_bytes;

    if (UNLIKELY(sizer->last_rows == 1 && size_bytes > sizer->batch_bytes))
        query_note_long_row(query, size_bytes);
    batch_sizer_learn(sizer, sizer->last_rows, size_bytes);
    sizer->last_rows = 0;
    sizer->noted_bytes += size_bytes;
}

uint32_t
batch_sizer_shorten(uint32_t nrows)
{
    assert(nrows > 1);
    return MAX(nrows / MAX_GROWTH, 1);
}

void
batch_sizer_take_back(BatchSizer *sizer, OutputSlice *slice)
{
    slice->end -= slice->batch.nrows;
    sizer->max_rows = batch_sizer_shorten(slice->batch.nrows);
    sizer->last_rows = 0;
}

static size_t
string_bytes_of_rows(const Vector *vector, uint32_t first, uint32_t end)
{
    size_t total = 0;

    if (layout_is_string(vector->layout)) {
        for (uint32_t i = first; i < end; i++)
            total += vector->strings[vector_entry(vector, i)].length;
    } else if (vector->layout == LAYOUT_TAGGED) {
        for (uint32_t i = first; i < end; i++) {
            Value value = vector->values[vector_entry(vector, i)];

            total += value_has_bytes(value) ? value.length : 0;
        }
    }
    return total;
}

size_t
batch_row_string_bytes(const Batch *batch, uint32_t row)
{
    size_t total = 0;

    for (uint32_t i = 0; i < batch->ncolumns; i++)
        total += string_bytes_of_rows(&batch->columns[i], row, row + 1);
    return total;
}

/* Whether whoever keeps these rows would have to copy more than `max_bytes` of strings. */
static bool
rows_are_too_long(const Cursor *cursor, uint32_t first, uint32_t nrows, size_t max_bytes)
{
    const Batch *output = &cursor->output;
    size_t negligible_bytes = max_bytes / MAX(output->ncolumns, 1), total = 0;

    for (uint32_t i = 0; i < output->ncolumns && total <= max_bytes; i++) {
        if ((size_t)cursor->op->domains[i].max_length * nrows > negligible_bytes &&
            !output->columns[i].strings_last)
            total += string_bytes_of_rows(&output->columns[i], first, first + nrows);
    }
    return total > max_bytes;
}

Status
batch_sizer_next_slice(BatchSizer *sizer, const Cursor *cursor, OutputSlice *slice)
{
    const Batch *output = &cursor->output;
    uint32_t first = slice->end, nrows = MIN(output->nrows - first, sizer->max_rows);

    while (nrows > 1 && rows_are_too_long(cursor, first, nrows, sizer->batch_bytes))
        nrows /= 2;
    if (nrows == 1 && rows_are_too_long(cursor, first, 1, sizer->batch_bytes))
        query_note_long_row(cursor->op->query, batch_row_string_bytes(output, first));
    slice->batch = *output;
    slice->batch.nrows = nrows;
    slice->end += nrows;
    sizer->last_rows = MAX(sizer->last_rows, nrows);
    if (LIKELY(first == 0))
        return STATUS_OK;
    if (slice->columns == NULL)
        TRY_NEW_DIRTY(slice->columns, output->ncolumns, cursor->memory);
    for (uint32_t i = 0; i < output->ncolumns; i++)
        slice->columns[i] = vector_slice(&output->columns[i], first);
    slice->batch.columns = slice->columns;
    return STATUS_OK;
}
