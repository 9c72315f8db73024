/*
 * The row of a group:
 *
 *     key words | states | rank | cells of unpacked keys | other cells
 *
 * A key that is always an integer, always a REAL, or a short or coded string is packed into the
 * words, in as few bits as its domain allows. So GROUP BY month, region hashes and compares one
 * integer, of which the month takes 4 bits. Any other key lies unpacked in a cell, and then the
 * last word is the hash of all such keys.
 *
 * The rank and the cells are the row's tail. Beside the unpacked keys it holds the group's
 * representative row (representative.h): the bare columns, and the spelling of any key that could
 * be either 1 or 1.0, which so has a cell even if it is packed. Without those there is no rank.
 */
#pragma once

#include "exec/aggregate/states/accumulators.h"
#include "storage/rows/row_layout.h"

typedef struct BitField {
    uint32_t word;
    uint8_t shift, nbits;
} BitField;

typedef struct KeyField {
    Layout layout;
    Domain domain;
    bool is_unpacked;
    uint32_t cell;            /* or NO_COLUMN */
    const Vector *dictionary; /* if it is packed as a code */

    BitField head; /* a code, an integer less the least, a REAL, or a string's length and 4 bytes */
    BitField rest; /* the other bytes of a string */
    BitField is_null;
} KeyField;

typedef struct GroupFormat {
    /* Set by the caller. */
    uint32_t nkeys, nbare;
    AccumulatorSet accumulators;
    const Accumulator *decider; /* the min or max that chooses the representative, or NULL */
    bool has_representative; /* group_format_init() sets it too, if keys or bare columns need it */

    KeyField *keys;
    uint32_t nwords, nunpacked;
    uint32_t states_offset, tail_offset, row_bytes;
    RowLayout tail;    /* the cells */
    RowLayout strings; /* those, and the values that states hold: what a spill must follow */
    bool holds_values, holds_lists; /* some state does; some state grows */
} GroupFormat;

/* Whether equal values of the domain can still differ, as 1 and 1.0 do. */
static inline bool
domain_mixes_numbers(Domain domain)
{
    return (domain.types & MAY_BE_NUMBER) == MAY_BE_NUMBER;
}

/* `domains` are those of the keys and then the bare columns. */
Status group_format_init(GroupFormat *format, const Domain *domains, MemoryContext *memory);

/* One thread's working memory for writing keys. */
typedef struct KeyScratch {
    uint8_t *rows;
    VectorBuffer buffer;
    Vector *unpacked;
    uint64_t *hashes; /* of the unpacked keys */
} KeyScratch;

Status key_scratch_init(KeyScratch *scratch, const GroupFormat *format, uint32_t capacity,
                        MemoryContext *memory);

/*
 * Make rows to look up, in `scratch`. They have only the key words, unless some keys are unpacked.
 * Long strings are not copied, and *strings_last says whether they outlast the statement.
 */
Status group_keys_write(const GroupFormat *format, const Vector *keys, uint32_t nrows,
                        uint64_t seed, KeyScratch *scratch, Rows *written, bool *strings_last);

/* The cell of a key or a bare column, or NULL if it has none. */
const Cell *group_column_cell(const GroupFormat *format, uint32_t column);

/* Key or bare column `column` of adjacent rows. */
Vector group_rows_column(const GroupFormat *format, uint32_t column, Rows rows,
                         VectorBuffer *buffer);

void group_unpacked_keys_prefetch(const GroupFormat *format, const uint8_t *a, const uint8_t *b);
bool group_unpacked_keys_equal(const GroupFormat *format, const uint8_t *a, const uint8_t *b);

/* The representative's rank is kept inverted, so that a zeroed tail yields to any row. */
static inline uint64_t
group_rank(const GroupFormat *format, const uint8_t *row)
{
    return ~*(const uint64_t *)(row + format->tail_offset);
}

static inline void
group_set_rank(const GroupFormat *format, uint8_t *row, uint64_t rank)
{
    *(uint64_t *)(row + format->tail_offset) = ~rank;
}

static inline StateRows
group_rows_states(const GroupFormat *format, Rows rows)
{
    return (StateRows){rows.first + format->states_offset, rows.stride, rows.count};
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
