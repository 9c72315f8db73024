/*
 * Quick ways to spell the commonest values, with exactly the bytes of csv_write_field().
 *
 * Each returns the end of what it wrote, or NULL to leave the value to that function. They store
 * whole words, so they need CSV_KERNEL_ROOM bytes of room beyond the length of any text.
 */
#pragma once

#include "storage/value/decimal.h"
#include "storage/vector/string.h"

#include <math.h>

#define CSV_KERNEL_ROOM 48

#define EIGHT_DIGITS 100000000
#define ASCII_ZEROES 0x3030303030303030

/* The eight digits of a number, a byte each and the first lowest, by halving three times. */
static ALWAYS_INLINE uint64_t
split_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;

    return tens | (twos - tens * 10) << 8;
}

static ALWAYS_INLINE char *
write_unsigned(uint64_t number, char *to)
{
    if (number >= EIGHT_DIGITS)
        return to + decimal_write_unsigned(number, to);

    uint64_t digits = split_digits(number);
    uint32_t nzeroes = (uint32_t)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;

    store_unsigned(to, (digits | ASCII_ZEROES) >> 8 * nzeroes, 8);
    return to + 8 - nzeroes;
}

static ALWAYS_INLINE char *
csv_write_integer(int64_t integer, char *to)
{
    *to = '-';
    return write_unsigned(integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer,
                          to + (integer < 0));
}

/*
 * A REAL that is nearest to a decimal of at most 13 digits and 8 places, as a price is. From 0.001
 * to 10^12 it differs from that decimal by less than one in the 16th digit, so its 17 digits have
 * the run of zeroes or nines by which decimal_from_real() finds the same decimal.
 */
static ALWAYS_INLINE char *
csv_write_short_real(double real, char *to)
{
    static const int64_t POWERS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    double magnitude = fabs(real);

    if (!(magnitude >= 0.001 && magnitude < 1e12) && (real != 0 || signbit(real)))
        return NULL;
    *to = '-';
    to += real < 0;

    int64_t whole = (int64_t)magnitude;
    char *point = write_unsigned((uint64_t)whole, to);
    ptrdiff_t nplaces = MIN(8, 13 - (point - to));
    double scale = (double)POWERS[nplaces];
    int64_t scaled = (int64_t)(magnitude * scale + 0.5);

    if ((double)scaled / scale != magnitude)
        return NULL;

    int64_t fraction = (scaled - whole * POWERS[nplaces]) * POWERS[8 - nplaces];
    uint64_t digits = split_digits((uint64_t)fraction);

    *point = '.';
    store_unsigned(point + 1, digits | ASCII_ZEROES, 8);
    return point + 9 - __builtin_clzll(digits | 1) / 8;
}

typedef uint8_t TextBlock __attribute__((vector_size(16)));
typedef uint64_t TextWords __attribute__((vector_size(16)));

/* Where the bytes of a text were seen to be of each kind. */
typedef struct TextMarks {
    TextBlock delimiters;
    TextBlock others; /* quotes and control characters */
} TextMarks;

static ALWAYS_INLINE void
mark_block(TextMarks *marks, TextBlock block, char delimiter)
{
    marks->delimiters |= (TextBlock)(block == (uint8_t)delimiter);
    marks->others |= (TextBlock)((block == '"') | (block < ' '));
}

static ALWAYS_INLINE void
copy_block(TextMarks *marks, const char *from, char delimiter, char *to)
{
    TextBlock block;

    memcpy(&block, from, sizeof block);
    memcpy(to, &block, sizeof block);
    mark_block(marks, block, delimiter);
}

static ALWAYS_INLINE bool
has_any(TextBlock block)
{
    return (((TextWords)block)[0] | ((TextWords)block)[1]) != 0;
}

/* Copy a text, and mark its bytes on the way. No byte beyond a long one is read. */
static ALWAYS_INLINE TextMarks
copy_text(const String *text, char delimiter, char *to)
{
    static const TextBlock POSITIONS = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uint32_t length = text->length;
    TextMarks marks = {0};

    if (string_is_inline(text)) {
        TextWords words = {load_unsigned(text->inline_bytes, 8), text->words[1] >> 32};
        TextBlock is_text = (TextBlock)(POSITIONS < (uint8_t)length);

        memcpy(to, &words, sizeof words);
        mark_block(&marks, (TextBlock)words, delimiter);
        marks.others &= is_text; /* the delimiter is never the zero that pads it */
    } else if (length < sizeof(TextBlock)) {
        TextWords words = {load_unsigned(text->bytes, 8),
                           load_unsigned(text->bytes + length - 8, 8)};

        store_unsigned(to, words[0], 8);
        store_unsigned(to + length - 8, words[1], 8);
        mark_block(&marks, (TextBlock)words, delimiter);
    } else {
        size_t last = length - sizeof(TextBlock);

        for (size_t at = 0; at < last; at += sizeof(TextBlock))
            copy_block(&marks, text->bytes + at, delimiter, to + at);
        copy_block(&marks, text->bytes + last, delimiter, to + last);
    }
    return marks;
}

/* For a text whose first byte is no reason for quotes. */
static ALWAYS_INLINE char *
csv_write_plain_text(const String *text, char delimiter, char *to)
{
    TextMarks marks = copy_text(text, delimiter, to);

    if (!has_any(marks.delimiters | marks.others))
        return to + text->length;
    if (has_any(marks.others))
        return NULL;
    *to++ = '"';
    to = mempcpy(to, string_bytes(text), text->length);
    *to++ = '"';
    return to;
}
