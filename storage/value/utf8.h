/*
 * UTF-8 as SQLite reads it. Nothing is invalid: a character is a leading byte and all the
 * continuation bytes after it, or any other byte alone.
 */
#pragma once

#include "storage/value/value.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define MAX_CODE_POINT 0x10ffff

static inline bool
utf8_is_continuation(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* The start of the next character. `at` is before `end`. */
static inline const char *
utf8_skip(const char *at, const char *end)
{
    if ((uint8_t)*at++ >= 0xc0)
        while (at < end && utf8_is_continuation(*at))
            at++;
    return at;
}

/* Skip up to `count` characters. */
static inline const char *
utf8_advance(const char *at, const char *end, uint64_t count)
{
    for (; count > 0 && at < end; count--)
        at = utf8_skip(at, end);
    return at;
}

/* Read a character and move past it; 0 at the end. */
static inline uint32_t
utf8_read(const char **at, const char *end)
{
    uint32_t code;

    if (*at == end)
        return 0;
    code = (uint8_t) * (*at)++;
    if (code < 0xc0)
        return code;
    code &= 0xffU >> __builtin_clz(~(code << 24));
    while (*at < end && utf8_is_continuation(**at))
        code = code << 6 | (*(*at)++ & 0x3f);
    if (code < 0x80 || (code & ~0x7ffU) == 0xd800 || (code & ~1U) == 0xfffe)
        return REPLACEMENT_CHARACTER;
    return code;
}

/* Returns the number of bytes, at most 4. */
static inline uint32_t
utf8_write(uint32_t code, char *to)
{
    uint32_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

    for (uint32_t i = length - 1; i > 0; i--, code >>= 6)
        to[i] = (char)(0x80 | (code & 0x3f));
    to[0] = (char)(length == 1 ? code : 0xff00U >> length | (code & 0x7fU >> length));
    return length;
}

/* Whether every byte is a character of its own, and none is NUL. */
static inline bool
utf8_is_plain(const char *bytes, size_t length)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t found = 0;

    if (length < 8) {
        for (size_t i = 0; i < length; i++)
            found |= (uint64_t)(bytes[i] | (bytes[i] - 1));
        return (found & 0x80) == 0;
    }
    for (size_t i = 0; i < length; i += 8) {
        uint64_t word = load_unsigned(bytes + MIN(i, length - 8), 8);

        found |= word | (word - ones);
    }
    return (found & 0x80 * ones) == 0;
}

static inline uint32_t
utf8_count(const char *at, const char *end)
{
    uint32_t count = 0;

    for (; at < end; count++)
        at = utf8_skip(at, end);
    return count;
}

/* Many of SQLite's functions read no further than a NUL: length('a' || char(0) || 'b') is 1. */
static inline const char *
text_end(Value text)
{
    return text.bytes + strnlen(text.bytes, text.length);
}
