/*
 * Sort keys as strings of bits.
 *
 * Whatever their types and directions, the keys of a row map to one string of bits whose order is
 * that of ORDER BY. The string is never stored: any 64 bits of it, a "word", are computed from the
 * row's cells when wanted. So every algorithm here sorts plain integers, and settles their ties
 * with the word at a later position.
 *
 * Each key gives up to five parts, each as narrow as the key's domain allows, so that several keys
 * often share one word:
 *
 *   class     NULL, number, TEXT or BLOB, if more than one can occur
 *   integer   the value less the domain's minimum; or, if REALs can occur too,
 *   real      the nearest double, and
 *   excess    how far a huge integer lies from that
 *   bytes     padded with zeroes to the longest length; padding is skipped, never read
 *   length    which tells 'a' from 'a' || char(0)
 *
 * A string with a code (storage/vector/coding.h) is just that integer.
 */
#pragma once

#include "storage/rows/row_layout.h"

#define WORD_BITS 64

typedef struct KeyPart KeyPart;

/* An unsigned integer that orders as the double with these bits does, -0.0 being 0.0. */
static ALWAYS_INLINE uint64_t
word_of_real_bits(uint64_t bits)
{
    return bits >> 63 ? -bits : bits | (uint64_t)1 << 63;
}

/* A copy with fewer `nbits` is the code of a prefix of the keys. */
typedef struct KeyCode {
    const KeyPart *parts;
    uint64_t nbits;
} KeyCode;

typedef struct KeyColumn {
    const Cell *cell;
    Domain domain;
    bool descending;
    bool nulls_first;
} KeyColumn;

/* `prefixes[n]`, for n from 0 to `ncolumns`, becomes the code of the first n keys. */
Status key_code_init(KeyCode *prefixes, const KeyColumn *columns, uint32_t ncolumns,
                     MemoryContext *memory);

/* The word of each row at `position`, which is 0 or comes from key_align(). */
void key_words(const KeyCode *code, uint64_t position, Rows rows, uint64_t *words);

uint64_t key_word(const KeyCode *code, uint64_t position, uint8_t *row);

/* The last position up to this one where a word can start; `nbits` for any past the end. */
uint64_t key_align(const KeyCode *code, uint64_t position);

/* Where to go on when the words at `position` are equal. */
static inline uint64_t
key_advance(const KeyCode *code, uint64_t position)
{
    return position + WORD_BITS >= code->nbits ? code->nbits
                                               : key_align(code, position + WORD_BITS);
}

/* Negative, zero or positive, for two rows that agree before the aligned `position`. */
int key_compare(const KeyCode *code, uint64_t position, const uint8_t *a, const uint8_t *b);

/* For such rows, the last aligned position before which they agree. */
uint64_t key_common_bits(const KeyCode *code, uint64_t position, const uint8_t *a,
                         const uint8_t *b);

/* Start loading what the words at `position` need of scattered rows and of long strings. */
void key_prefetch(const KeyCode *code, uint64_t position, Rows rows);
