/*
 * Normalised keys (Graefe, "Implementing Sorting in Database Systems", 2006). Whatever their types
 * and directions, the sort keys of a tuple map to one string of bits whose order is that of ORDER
 * BY. For ORDER BY a DESC, b, where a lies between 10 and 13 and b is NULL or between 0 and 7:
 *
 *      a   b        a - 10, inverted   b is not NULL   b
 *      13  NULL     00                 0               000
 *      13  5        00                 1               101
 *      11  2        10                 1               010
 *
 * The string is never stored. Any 64 bits of it, a "word", are computed from the tuple's cells when
 * they are wanted; a "position" is the number of bits before a word. So every algorithm here sorts
 * plain integers, and settles their ties with the word at a later position.
 *
 * Each column gives up to five parts, each as narrow as the column's domain allows, so that several
 * columns often share one word:
 *
 *   class     NULL, number, TEXT or BLOB, if more than one can occur
 *   integer   the value less the domain's minimum; or, if REALs can occur too,
 *   real      the nearest double, and
 *   excess    how far a huge integer lies from that
 *   bytes     padded with zeroes to the longest length; padding is skipped, never read
 *   length    which tells 'a' from 'a' || char(0)
 *
 * A string that has a dictionary code (storage/vector/coding.h) gives just that integer.
 */
#pragma once

#include "storage/rows/row_layout.h"

#define WORD_BITS 64

/* Callers compute the words of this many tuples at a time, into an array on the stack. */
#define KEY_BLOCK_ROWS 256

typedef struct SortKeyPart SortKeyPart;

/* An unsigned integer that orders as the double with these bits does, -0.0 being 0.0. */
static ALWAYS_INLINE uint64_t
word_of_real_bits(uint64_t bits)
{
    return bits >> 63 ? -bits : bits | (uint64_t)1 << 63;
}

/* A copy with fewer `nbits` is a prefix of the key. */
typedef struct NormalisedKey {
    const SortKeyPart *parts;
    uint64_t nbits;
} NormalisedKey;

typedef struct KeyColumn {
    const Cell *cell;
    Domain domain;
    bool descending;
    bool nulls_first;
} KeyColumn;

/* `prefixes[n]`, for n from 0 to `ncolumns`, becomes the key of the first n columns. */
Status normalised_key_init(NormalisedKey *prefixes, const KeyColumn *columns, uint32_t ncolumns,
                           MemoryContext *memory);

/* The word of each row at `position`, which is 0 or comes from key_align(). */
void key_words(const NormalisedKey *key, uint64_t position, Rows rows, uint64_t *words);

uint64_t key_word(const NormalisedKey *key, uint64_t position, uint8_t *row);

/* The last position up to this one where a word can start; `nbits` for any past the end. */
uint64_t key_align(const NormalisedKey *key, uint64_t position);

/* Where to go on when the words at `position` are equal. */
static inline uint64_t
key_advance(const NormalisedKey *key, uint64_t position)
{
    return position + WORD_BITS >= key->nbits ? key->nbits : key_align(key, position + WORD_BITS);
}

/* Negative, zero or positive, for two rows that agree before the aligned `position`. */
int key_compare(const NormalisedKey *key, uint64_t position, const uint8_t *a, const uint8_t *b);

/* For such rows, the last aligned position before which they agree. */
uint64_t key_common_bits(const NormalisedKey *key, uint64_t position, const uint8_t *a,
                         const uint8_t *b);

/* Start loading what the words at `position` need of scattered rows and of long strings. */
void key_prefetch(const NormalisedKey *key, uint64_t position, Rows rows);
