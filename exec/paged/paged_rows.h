/*
 * Rows of the common format (storage/rows/row_layout.h) in paged arrays, known by their numbers.
 * One array has the rows. Another has their long strings, to which they refer by offset.
 */
#pragma once

#include "exec/paged/paged_array.h"
#include "storage/rows/row_layout.h"
#include "storage/util/byte_buffer.h"

typedef struct PagedRows {
    const RowLayout *layout;
    PagedArray rows, strings;
    uint64_t count;
    size_t longest_string_bytes;
    uint8_t *scratch; /* one row */
} PagedRows;

/* The struct must stay where it is. */
Status paged_rows_init(PagedRows *paged, const RowLayout *layout, PagedStore *store);
void paged_rows_clear(PagedRows *paged);
void paged_rows_append(PagedRows *paged, Rows rows);

/* Copy a row and its strings into `memory`. This also checks the store. */
Status paged_rows_load(PagedRows *paged, uint64_t index, MemoryContext *memory, uint8_t **row,
                       Error *err);

/* One cell, whose bytes replace those in `room`. It is NULL if the store has failed. */
Value paged_rows_value(PagedRows *paged, uint64_t index, const Cell *cell, ByteBuffer *room);
