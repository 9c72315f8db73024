/*
 * The one row format of join, aggregate, sort and window. Vectors suit computing, but an operator
 * that keeps rows and reaches them at random wants each row in one place, for one cache miss.
 *
 * A row has a fixed width: a header that belongs to the operator (a join's key, an aggregate's
 * states), then a cell for each column, as narrow as the column's domain allows and not aligned. A
 * column that can be NULL or of several types also has a tag byte, which holds the ValueType. Long
 * strings lie outside the row, in a heap or in the table they came from. With a hash for its
 * header, a row of a year from 1990 to 2030, a price that may be NULL, and a name takes 34 bytes:
 *
 *   | hash: 8 | year - 1990: 1 | price: 8 | its tag: 1 | name, as a String: 16 |
 *
 * Rows move a column at a time: cell_scatter() writes a vector into one cell of many rows, and
 * cell_gather() reads it back. The rows are named by an array of pointers or, which is faster, are
 * adjacent. row_list.h keeps rows in memory, and row_run.h in a spill file.
 */
#pragma once

#include "storage/vector/domain.h"

#define NO_TAG UINT32_MAX

typedef struct Cell {
    /*
     * INTEGER: value - base, in 0, 1, 2, 4 or 8 bytes (base is 0 for 8). REAL: a double. TEXT and
     * BLOB: a String. TAGGED: a String, or an integer or a double in its first 8 bytes, which
     * are all it has if the domain has no strings.
     */
    Layout layout;
    const Vector *dictionary; /* unless NULL, the cell is a code of 0 to 4 bytes, with no tag */
    uint32_t width_bytes;
    uint32_t offset;
    uint32_t tag_offset; /* or NO_TAG */
    int64_t base;
    bool may_be_null;
    bool may_be_integer;
    bool may_be_long; /* can hold a string that lies outside the row */
} Cell;

typedef struct RowLayout {
    Cell *cells;
    uint32_t ncells;
    uint32_t row_bytes;  /* at least 1 */
    bool has_long_cells; /* some cell may_be_long */
} RowLayout;

/* Which rows: `pointers[i]`, or if that array is NULL, `first + i * stride`. */
typedef struct Rows {
    uint8_t *const *pointers;
    uint8_t *first;
    size_t stride;
    uint32_t count;
} Rows;

/* Cells may be read a word at a time, so an array of rows is followed by this many spare bytes. */
#define ROW_PADDING_BYTES 16

static inline Rows
rows_at(uint8_t *const *pointers, uint32_t count)
{
    return (Rows){.pointers = pointers, .count = count};
}

static inline Rows
rows_from(const RowLayout *layout, uint8_t *first, uint32_t count)
{
    return (Rows){.first = first, .stride = layout->row_bytes, .count = count};
}

static ALWAYS_INLINE uint8_t *
rows_get(const Rows *rows, uint32_t i)
{
    return rows->pointers != NULL ? rows->pointers[i] : rows->first + i * rows->stride;
}

/* All but the first `nskipped`. */
static inline Rows
rows_after(Rows rows, uint32_t nskipped)
{
    if (rows.pointers != NULL)
        rows.pointers += nskipped;
    else
        rows.first += nskipped * rows.stride;
    rows.count -= nskipped;
    return rows;
}

static inline Rows
rows_slice(Rows rows, uint32_t first, uint32_t count)
{
    rows = rows_after(rows, first);
    rows.count = count;
    return rows;
}

/* Rows are short, so a call would cost more than the copy. Nothing past the end is written. */
static ALWAYS_INLINE void
row_copy(uint8_t *restrict to, const uint8_t *restrict from, size_t size_bytes)
{
    if (size_bytes >= 16) {
        memcpy(to, from, 16);
        for (size_t at = 16; at + 16 < size_bytes; at += 16) {
            memcpy(to + at, from + at, 16);
            __asm__("" : "+r"(at)); /* keeps the compiler from making the loop a call */
        }
        memcpy(to + size_bytes - 16, from + size_bytes - 16, 16);
    } else if (size_bytes >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size_bytes - 8, from + size_bytes - 8, 8);
    } else if (size_bytes >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size_bytes - 4, from + size_bytes - 4, 4);
    } else if (size_bytes > 0) {
        to[0] = from[0];
        to[size_bytes / 2] = from[size_bytes / 2];
        to[size_bytes - 1] = from[size_bytes - 1];
    }
}

/* The width is rounded up to `alignment`, a power of two. */
Status row_layout_init(RowLayout *layout, const Domain *domains, uint32_t ncolumns,
                       uint32_t header_bytes, uint32_t alignment, MemoryContext *memory);

/*
 * Write row i of `vector` into row i of `rows`. Long strings are copied into `heap`, unless they
 * outlast the statement or `heap` is NULL. `scratch` is overwritten.
 */
Status cell_scatter(const Cell *cell, const Vector *vector, Rows rows, MemoryContext *heap,
                    VectorBuffer *scratch);

/* Whether cell_scatter(), given a heap, may leave rows pointing into it. */
static inline bool
cell_copies_strings(const Cell *cell, const Vector *vector)
{
    return cell->may_be_long && !(vector->strings_last && layout_is_string(vector->layout));
}

/* In the cell's layout, and flat unless the cell is coded. Long strings stay where they are. */
Vector cell_gather(const Cell *cell, Rows rows, VectorBuffer *buffer);

/* The bytes of a short string lie in the row. */
Value cell_value(const Cell *cell, const uint8_t *row);

/* A long string is not copied. */
void cell_store(const Cell *cell, uint8_t *row, Value value);

/*
 * For i below `count`, clear equal[i] unless the cell of rows[i] equals row selection[i] of
 * `vector`, or row i if `selection` is NULL. NULL equals NULL. The vector may be outside the
 * domain.
 */
void cell_match(const Cell *cell, const Vector *vector, const uint32_t *selection,
                uint8_t *const *rows, uint32_t count, uint8_t *equal);

/* Copy the long strings of these rows into `heap`, and point the rows at the copies. */
Status rows_copy_strings(const RowLayout *layout, Rows rows, MemoryContext *heap);

/* The string in the cell, if there is one and it is long. */
static inline bool
cell_long_string(const Cell *cell, const uint8_t *row, String *string)
{
    if (!cell->may_be_long)
        return false;
    if (cell->layout == LAYOUT_TAGGED && row[cell->tag_offset] != TYPE_TEXT &&
        row[cell->tag_offset] != TYPE_BLOB)
        return false;
    memcpy(string, row + cell->offset, sizeof *string);
    return !string_is_inline(string);
}

/* Point a cell's long string at another copy of its bytes. */
static inline void
cell_repoint(const Cell *cell, uint8_t *row, const char *bytes)
{
    memcpy(row + cell->offset + offsetof(String, bytes), (const void *)&bytes, sizeof bytes);
}
