/* Character classes as SQLite has them: ASCII only, whatever the locale. */
#pragma once

#include "shm/base/compiler.h"

static inline bool
ascii_is_digit(char c)
{
    return (uint8_t)(c - '0') < 10;
}

static inline bool
ascii_is_space(char c)
{
    return c == ' ' || (uint8_t)(c - '\t') < 5;
}

static inline bool
ascii_is_letter(char c)
{
    return (uint8_t)((c | 0x20) - 'a') < 26;
}

static inline char
ascii_lower(char c)
{
    return (uint8_t)(c - 'A') < 26 ? (char)(c | 0x20) : c;
}

static inline char
ascii_upper(char c)
{
    return (uint8_t)(c - 'a') < 26 ? (char)(c & ~0x20) : c;
}

/* The value of a hexadecimal digit, or -1. */
static inline int
ascii_hex_value(char c)
{
    if (ascii_is_digit(c))
        return c - '0';
    return (uint8_t)((c | 0x20) - 'a') < 6 ? (c | 0x20) - 'a' + 10 : -1;
}

static inline bool
ascii_equal_nocase(const char *a, const char *b, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (ascii_lower(a[i]) != ascii_lower(b[i]))
            return false;
    return true;
}

/* Whether `length` bytes spell the NUL-terminated `word`, in either case. */
static inline bool
ascii_is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && ascii_equal_nocase(text, word, length);
}

static inline const char *
ascii_skip_spaces(const char *at, const char *end)
{
    while (at < end && ascii_is_space(*at))
        at++;
    return at;
}
