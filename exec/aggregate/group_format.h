/*
 * The row of a group:
 *
 *     key words | accumulators | position | cells of loose keys | cells of bare columns
 *
 * Keys that are all integers, all REALs or all short strings are packed into the words, in as few
 * bits as their domains allow, so that they hash and compare as one to a few integers. Any other
 * key is "loose": it lies in a cell, and the last word is the hash of all such keys.
 *
 * The position and the cells are the row's tail, and come from a single input row, the one that
 * SQLite picks: the first of the group or, beside min or max, the one with the extreme. The
 * position is left out if it cannot matter, that is with no bare column and no key that could be
 * either 1 or 1.0.
 */
#pragma once

#include "exec/aggregate/accumulator.h"
#include "storage/rows/row_layout.h"

typedef struct BitField {
    uint32_t word;
    uint8_t shift, nbits;
} BitField;

typedef struct KeyField {
    Layout layout;
    Domain domain;
    uint32_t cell; /* if it is loose, else NO_COLUMN */

    /* `head` is an integer less the least, a REAL, or the length and first 4 bytes of a string. */
    BitField head, rest, is_null;
} KeyField;

typedef struct GroupFormat {
    /* Set by the caller. */
    uint32_t nkeys, nbare;
    AccumulatorSet accumulators;
    const Accumulator *anchor; /* the min or max that picks the row, or NULL */
    bool has_position;         /* asks for one; group_format_init() may add it too */

    KeyField *keys;
    uint32_t nwords, nloose;
    uint32_t states_offset, tail_offset, row_bytes;
    RowLayout tail;    /* the cells */
    RowLayout strings; /* those, and the values that states hold: what a spill must follow */
    bool holds_values, holds_lists; /* some state does; some state grows */
} GroupFormat;

static inline bool
format_has_tail(const GroupFormat *format)
{
    return format->tail_offset < format->row_bytes;
}

/* Whether the row that a key comes from can be told from the key. */
static inline bool
domain_has_twins(Domain domain)
{
    return (domain.types & MAY_BE_NUMBER) == MAY_BE_NUMBER;
}

/* `domains` are those of the keys and then the bare columns. */
Status group_format_init(GroupFormat *format, const Domain *domains, bool may_pack,
                         MemoryContext *memory);

/* Input on its way into groups. */
typedef struct GroupInput {
    const Vector *columns; /* keys, bare columns (in feed 0 only), then what accumulators take */
    uint32_t nrows;
    uint32_t feed;
    const uint64_t *positions;
} GroupInput;

typedef struct KeyScratch {
    VectorBuffer buffer;
    uint64_t *hashes;
    Vector *loose; /* room for each key */
} KeyScratch;

/*
 * Write the key words and the tail of a row for each input row. Without a tail, `rows` need only be
 * as wide as the words. Long strings are not copied, and *strings_last says whether they must be.
 */
Status group_rows_stage(const GroupFormat *format, const GroupInput *input, uint64_t seed,
                        Rows rows, KeyScratch *scratch, bool *strings_last);

/* Key or bare column `column` of adjacent rows. */
Vector group_rows_column(const GroupFormat *format, uint32_t column, Rows rows,
                         VectorBuffer *buffer);

bool group_loose_keys_equal(const GroupFormat *format, const uint8_t *a, const uint8_t *b);

static inline uint64_t
group_position(const GroupFormat *format, const uint8_t *row)
{
    return *(const uint64_t *)(row + format->tail_offset);
}

static ALWAYS_INLINE void
copy_words(void *restrict to, const void *restrict from, size_t size_bytes)
{
    for (size_t at = 0; at < size_bytes; at += 8) {
        uint64_t word = load_unsigned((const uint8_t *)from + at, 8);

        __asm__("" : "+r"(word)); /* or the loop becomes a call of memcpy(), slow at these sizes */
        store_unsigned((uint8_t *)to + at, word, 8);
    }
}
