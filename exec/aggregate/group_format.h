/*
 * The row of a group:
 *
 *     key words | accumulators | position | cells of loose keys | other cells
 *
 * Keys that are all numbers, or all short or coded strings, are packed into the words, in as few
 * bits as their domains allow, so that they hash and compare as one to a few integers. Any other
 * key is "loose": it lies in a cell, and the last word is the hash of all such keys.
 *
 * The position and the cells are the row's tail. It shows a single input row, the one that SQLite
 * picks: the first of the group or, beside min or max, the one with the extreme. That matters for
 * bare columns and for a key with twins, which could be either 1 or 1.0 and so has a cell even if
 * it is packed. With neither there is no position. A zeroed tail shows no row yet.
 */
#pragma once

#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/functions/states.h"
#include "storage/rows/row_layout.h"

typedef struct BitField {
    uint32_t word;
    uint8_t shift, nbits;
} BitField;

typedef struct KeyField {
    Layout layout;
    Domain domain;
    bool is_loose;
    uint32_t cell;            /* or NO_COLUMN */
    const Vector *dictionary; /* if it is packed as a code */

    /* `head` is that, an integer less the least, a REAL, or a string's length and first 4 bytes. */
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

/* Whether the row that a key comes from can be told from the key. */
static inline bool
domain_has_twins(Domain domain)
{
    return (domain.types & MAY_BE_NUMBER) == MAY_BE_NUMBER;
}

/* `domains` are those of the keys and then the bare columns. */
Status group_format_init(GroupFormat *format, const Domain *domains, const FastPaths *fast_paths,
                         MemoryContext *memory);

/* Input on its way into groups. */
typedef struct GroupInput {
    const Vector *columns; /* keys, bare columns (in feed 0 only), then what accumulators take */
    uint32_t nrows;
    uint32_t feed;
    const uint64_t *positions;
} GroupInput;

typedef struct KeyScratch {
    VectorBuffer buffer, taken;
    uint64_t *hashes;
    Vector *loose; /* room for each key */
} KeyScratch;

/* A row that is looked up has only the key words, unless there are loose keys. */
static inline size_t
format_staged_bytes(const GroupFormat *format)
{
    return format->nloose > 0 ? format->row_bytes : format->states_offset;
}

/* Write the keys. Long strings are not copied, and *strings_last says whether they must be. */
Status group_rows_stage(const GroupFormat *format, const Vector *keys, uint64_t seed, Rows rows,
                        KeyScratch *scratch, bool *strings_last);

/* Make the cells of `groups` show the listed rows of the input. */
Status group_rows_show(const GroupFormat *format, const GroupInput *input, const uint32_t *listed,
                       Rows groups, MemoryContext *heap, KeyScratch *scratch);

/* Key or bare column `column` of adjacent rows. */
Vector group_rows_column(const GroupFormat *format, uint32_t column, Rows rows,
                         VectorBuffer *buffer);

void group_loose_keys_prefetch(const GroupFormat *format, const uint8_t *a, const uint8_t *b);
bool group_loose_keys_equal(const GroupFormat *format, const uint8_t *a, const uint8_t *b);

/* Kept inverted, so that a zeroed tail comes after every row. */
static inline uint64_t
group_position(const GroupFormat *format, const uint8_t *row)
{
    return ~*(const uint64_t *)(row + format->tail_offset);
}

static inline void
group_set_position(const GroupFormat *format, uint8_t *row, uint64_t position)
{
    *(uint64_t *)(row + format->tail_offset) = ~position;
}

/* Whether the group, its states updated, should now show the row at `position`. */
static inline bool
group_picks(const GroupFormat *format, const uint8_t *row, uint64_t position)
{
    const Accumulator *anchor = format->anchor;

    if (anchor != NULL) {
        const ExtremeState *extreme = (const void *)(row + format->states_offset + anchor->offset);

        if (extreme->best.type != 0)
            return position == extreme->position && position != group_position(format, row);
    }
    return position < group_position(format, row);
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
