/*
 * TEXT or a BLOB in 16 bytes (Neumann and Freitag, "Umbra", CIDR 2020). Up to 12 bytes lie in the
 * String itself, padded with zeroes; a longer one keeps its first four beside a pointer to all of
 * them. Most comparisons end without following the pointer.
 */
#pragma once

#include "shm/base/compiler.h"

#define STRING_INLINE_BYTES 12

/* Far enough ahead to cover a miss to main memory while strings are hashed, compared or copied. */
#define PREFETCH_STRINGS 12

typedef union String {
    struct {
        uint32_t length;
        char prefix[4];
        const char *bytes;
    };
    struct {
        uint32_t inline_length;
        char inline_bytes[STRING_INLINE_BYTES];
    };
    uint64_t words[2];
} String;

static inline bool
string_is_inline(const String *string)
{
    return string->length <= STRING_INLINE_BYTES;
}

static inline const char *
string_bytes(const String *string)
{
    return string_is_inline(string) ? string->inline_bytes : string->bytes;
}

/* The first `length` bytes, at most 8, as a little-endian word, reading no byte beyond them. */
static ALWAYS_INLINE uint64_t
load_short(const char *bytes, uint32_t length)
{
    if (length >= 4)
        return load_unsigned(bytes, 4) | load_unsigned(bytes + length - 4, 4) << 8 * (length - 4);
    if (length == 0)
        return 0;
    return load_unsigned(bytes, 1) | load_unsigned(bytes + length / 2, 1) << 8 * (length / 2) |
           load_unsigned(bytes + length - 1, 1) << 8 * (length - 1);
}

/* A long string keeps pointing to `bytes`. */
static ALWAYS_INLINE String
string_make(const char *bytes, uint32_t length)
{
    String string;

    if (length <= 4) {
        string.words[0] = length | load_short(bytes, length) << 32;
        string.words[1] = 0;
        return string;
    }
    string.words[0] = length | load_unsigned(bytes, 4) << 32;
    if (length <= STRING_INLINE_BYTES)
        string.words[1] = load_short(bytes + 4, length - 4);
    else
        string.bytes = bytes;
    return string;
}

/* Both ends of a long string, which is all of most. */
static ALWAYS_INLINE void
string_prefetch(const String *string)
{
    __builtin_prefetch(string->bytes);
    __builtin_prefetch(string->bytes + string->length - 1);
}

static ALWAYS_INLINE bool
string_equal(const String *a, const String *b)
{
    if (a->words[0] != b->words[0])
        return false;
    if (a->words[1] == b->words[1])
        return true;
    return !string_is_inline(a) && memcmp(a->bytes, b->bytes, a->length) == 0;
}

/* Negative, zero or positive, byte by byte. The padding lets any first 12 be read as two numbers.
 */
static ALWAYS_INLINE int
string_compare(const String *a, const String *b)
{
    uint32_t a_prefix = __builtin_bswap32((uint32_t)(a->words[0] >> 32));
    uint32_t b_prefix = __builtin_bswap32((uint32_t)(b->words[0] >> 32));
    int order = 0;

    if (a_prefix != b_prefix)
        return a_prefix < b_prefix ? -1 : 1;
    uint64_t a_rest = __builtin_bswap64(load_unsigned(string_bytes(a) + 4, 8));
    uint64_t b_rest = __builtin_bswap64(load_unsigned(string_bytes(b) + 4, 8));

    if (a_rest != b_rest)
        return a_rest < b_rest ? -1 : 1;
    if (!string_is_inline(a) && !string_is_inline(b))
        order = memcmp(a->bytes, b->bytes, MIN(a->length, b->length));
    return order != 0 ? order : (a->length > b->length) - (a->length < b->length);
}
