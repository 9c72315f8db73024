/*
 * Hashing of values. Values that compare equal hash alike whatever their layout: 1 and 1.0, 0.0 and
 * -0.0. All 64 bits are good. The seed is the database's own, so that keys cannot be chosen to
 * collide.
 */
#pragma once

#include "storage/vector/vector.h"

/* Multiply, and fold the halves of the product together. */
static ALWAYS_INLINE uint64_t
hash_fold(uint64_t a, uint64_t b)
{
    /* As two products, since GCC passes one of 128 bits through the stack in a busy loop. */
    return a * b ^ (uint64_t)((unsigned __int128)a * b >> 64);
}

static ALWAYS_INLINE uint64_t
hash_word(uint64_t word, uint64_t seed)
{
    return hash_fold(word ^ seed, 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93;
}

/* The hash of a key of several columns, from that of those before and that of the next. */
static ALWAYS_INLINE uint64_t
hash_combine(uint64_t before, uint64_t next)
{
    return hash_fold(before, 0xbf58476d1ce4e5b9) + next;
}

/* XXH3, which is also fit for checksums. */
uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed);

/* The same with seed 0, of bytes that come in pieces. A piece of length 0 ends them. */
uint64_t hash_pieces(size_t (*next_piece)(void *argument, const void **bytes), void *argument);

static ALWAYS_INLINE uint64_t
hash_string(const String *string, uint64_t seed)
{
    if (string_is_inline(string))
        return hash_word(string->words[1], hash_word(string->words[0], seed));
    return hash_bytes(string->bytes, string->length, seed);
}

uint64_t hash_value(Value value, uint64_t seed);

/* Hash each row of a key of `ncolumns` vectors. With no columns every hash is the same. */
void hash_vectors(const Vector *columns, uint32_t ncolumns, uint32_t nrows, uint64_t seed,
                  uint64_t *hashes);
