/* Sizing the pieces in which batches move: see pace.h. */
#include "exec/pace.h"

/* The first piece has room for this much of new strings in each row. */
#define FIRST_ROW_BYTES (64 * KIB)
#define MAX_GROWTH 8

/* It only rises, so lanes that nest on one thread can each take differences. */
static _Thread_local uint64_t made_bytes;

Pace
pace_begin(const Query *query)
{
    uint32_t vector_size = query->settings.vector_size;
    size_t nrows = MIN(query->batch_bytes / FIRST_ROW_BYTES + 1, vector_size);

    return (Pace){query->batch_bytes, vector_size, (uint32_t)nrows, 0, made_bytes};
}

void
pace_note_strings(size_t size_bytes)
{
    made_bytes += size_bytes;
}

void
pace_learn(Pace *pace, uint32_t nrows, uint64_t size_bytes)
{
    uint64_t max_rows = MAX(pace->max_rows, MIN(nrows * MAX_GROWTH, pace->vector_size));

    if (size_bytes > 0 && nrows > 0)
        max_rows = MIN(max_rows, pace->batch_bytes / divide_up(size_bytes, nrows) + 1);
    pace->max_rows = (uint32_t)max_rows;
}

void
pace_adjust(Pace *pace)
{
    uint64_t size_bytes = made_bytes - pace->noted_bytes;

    pace_learn(pace, pace->last_rows, size_bytes);
    pace->last_rows = 0;
    pace->noted_bytes += size_bytes;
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
pace_next_piece(Pace *pace, const Cursor *cursor, Piece *piece)
{
    const Batch *output = &cursor->output;
    uint32_t first = piece->end, nrows = MIN(output->nrows - first, pace->max_rows);

    while (nrows > 1 && rows_are_too_long(cursor, first, nrows, pace->batch_bytes))
        nrows /= 2;
    piece->batch = *output;
    piece->batch.nrows = nrows;
    piece->end += nrows;
    pace->last_rows = MAX(pace->last_rows, nrows);
    if (LIKELY(first == 0))
        return STATUS_OK;
    if (piece->columns == NULL)
        TRY_NEW_DIRTY(piece->columns, output->ncolumns, cursor->memory);
    for (uint32_t i = 0; i < output->ncolumns; i++)
        piece->columns[i] = vector_slice(&output->columns[i], first);
    piece->batch.columns = piece->columns;
    return STATUS_OK;
}
