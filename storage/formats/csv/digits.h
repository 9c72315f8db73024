/*
 * Reading the commonest numbers and dates without a loop over their characters. Eight characters
 * make a word, with the first in its lowest byte. All of these read beyond the end of the field.
 */
#pragma once

#include "storage/formats/csv/column.h"

#define EVERY_BYTE(byte) (UINT64_MAX / 0xff * (byte))

/* So few digits always fit an INTEGER, and a double's significand. */
#define MAX_INTEGER_DIGITS 18
#define MAX_EXACT_DIGITS 15

static const int64_t POWERS_OF_TEN[MAX_EXACT_DIGITS + 1] = {1,
                                                            10,
                                                            100,
                                                            1000,
                                                            10000,
                                                            100000,
                                                            1000000,
                                                            10000000,
                                                            100000000,
                                                            1000000000,
                                                            10000000000,
                                                            100000000000,
                                                            1000000000000,
                                                            10000000000000,
                                                            100000000000000,
                                                            1000000000000000};

/* Read one to eight digits at once, by pairs, fours and then all. Others set bits in `*wrong`. */
static ALWAYS_INLINE uint64_t
parse_eight(const char *bytes, uint32_t length, uint64_t *wrong)
{
    uint64_t digits = (load_unsigned(bytes, 8) ^ EVERY_BYTE('0')) << (64 - 8 * length);

    *wrong |= (digits | (digits + EVERY_BYTE(0x76))) & EVERY_BYTE(0x80);
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    return (digits * ((uint64_t)10000 << 32 | 1)) >> 32;
}

/* One to nineteen digits. */
static ALWAYS_INLINE uint64_t
parse_digits(const char *bytes, uint32_t length, uint64_t *wrong)
{
    uint32_t done = (length - 1) % 8 + 1;
    uint64_t number = parse_eight(bytes, done, wrong);

    for (; done < length; done += 8)
        number = number * 100000000 + parse_eight(bytes + done, 8, wrong);
    return number;
}

/* Where the first point is among eight bytes, or 8. */
static ALWAYS_INLINE uint32_t
find_point(const char *bytes)
{
    uint64_t word = load_unsigned(bytes, 8) ^ EVERY_BYTE('.');
    uint64_t zeroes = (word - EVERY_BYTE(1)) & ~word & EVERY_BYTE(0x80);

    return zeroes != 0 ? (uint32_t)__builtin_ctzll(zeroes) / 8 : 8;
}

static ALWAYS_INLINE bool
parse_integer(CsvField field, int64_t *integer)
{
    uint32_t negative = field.bytes[0] == '-', length = field.length - negative;
    uint64_t wrong = 0, magnitude;

    if (length - 1 > MAX_INTEGER_DIGITS)
        return false;
    magnitude = parse_digits(field.bytes + negative, length, &wrong);
    *integer = (int64_t)(negative ? -magnitude : magnitude);
    return wrong == 0 && magnitude <= INT64_MAX;
}

/* Digits, a point and digits. Both parts of the quotient are exact, so it is rounded rightly. */
static ALWAYS_INLINE bool
parse_decimal(CsvField field, double *real, bool *is_whole)
{
    uint32_t negative = field.bytes[0] == '-', length = field.length - negative;
    const char *bytes = field.bytes + negative;
    uint32_t point = MIN(find_point(bytes), length), nplaces = length - point - 1;
    uint64_t wrong = 0, whole, fraction = 0;

    if (point == 0 || length > MAX_EXACT_DIGITS)
        return false;
    whole = parse_eight(bytes, point, &wrong);
    if (point == length) {
        nplaces = 0;
        wrong |= negative && whole == 0; /* -0 is 0, not -0.0 */
    } else if (nplaces == 0 || bytes[point] != '.') {
        return false;
    } else {
        fraction = parse_digits(bytes + point + 1, nplaces, &wrong);
    }
    *real = (double)(int64_t)(whole * (uint64_t)POWERS_OF_TEN[nplaces] + fraction) /
            (double)(negative ? -POWERS_OF_TEN[nplaces] : POWERS_OF_TEN[nplaces]);
    *is_whole = fraction == 0;
    return wrong == 0;
}

/* A bit for each byte of eight that is no digit, and perhaps for one after a byte beyond ASCII. */
static ALWAYS_INLINE uint32_t
find_non_digits(const char *bytes)
{
    uint64_t digits = load_unsigned(bytes, 8) ^ EVERY_BYTE('0');
    uint64_t others = (digits | (digits + EVERY_BYTE(0x76))) & EVERY_BYTE(0x80);

    return (uint32_t)(others * 0x0002040810204081 >> 56);
}

/* Up to 14 digits, perhaps with a minus sign and one point, and without a leading zero. */
static ALWAYS_INLINE bool
is_usual_number(CsvField field, bool takes_point)
{
    uint32_t negative = field.bytes[0] == '-', length = field.length - negative;
    const char *bytes = field.bytes + negative;

    if (length - 1 >= 14)
        return false;
    uint32_t end = 1U << length;
    uint32_t others = (find_non_digits(bytes) | find_non_digits(bytes + 8) << 8) & (end - 1);
    uint32_t point = (uint32_t)__builtin_ctz(others | end);
    bool has_one_point =
        takes_point & (others == 1U << point) & (bytes[point] == '.') & (point > 0);

    return ((others == 0) | has_one_point) & ((bytes[0] != '0') | (point == 1));
}

/* YYYY-MM-DD. */
static ALWAYS_INLINE bool
is_usual_date(CsvField field)
{
    uint64_t start = load_unsigned(field.bytes, 8) ^ load_unsigned("0000-00-", 8);
    uint64_t day = load_unsigned(field.bytes + 8, 2) ^ load_unsigned("00", 2);

    /* Adding 0x76 sets the top bit of what is above 9, and 0x7f of what is not the hyphen. */
    uint64_t wrong = start | (start + 0x7f76767f76767676) | day | (day + 0x7676);

    return field.length == 10 && (wrong & EVERY_BYTE(0x80)) == 0;
}

/* ---- Four rows at once ---- */

/* 32 bytes, in lanes of each width. A comparison gives all ones in a lane where it holds. */
typedef uint64_t Lanes64 __attribute__((vector_size(32)));
typedef uint32_t Lanes32 __attribute__((vector_size(32)));
typedef uint16_t Lanes16 __attribute__((vector_size(32)));
typedef uint8_t Lanes8 __attribute__((vector_size(32)));
typedef double LanesReal __attribute__((vector_size(32)));

typedef struct FourNumbers {
    Lanes64 digits;   /* a byte each, with the last in the highest; the point's is zero */
    Lanes64 point;    /* 1 in the point's byte, if there is one */
    Lanes64 negative; /* all ones if so */
} FourNumbers;

/* False unless each field, from this row on, is a usual number of at most eight characters. */
static ALWAYS_INLINE bool
load_four(const CsvColumnReader *fields, uint32_t row, bool takes_point, FourNumbers *four)
{
    const uint32_t *a = &fields->starts[fields->firsts[row]];
    const uint32_t *b = &fields->starts[fields->firsts[row + 1]];
    const uint32_t *c = &fields->starts[fields->firsts[row + 2]];
    const uint32_t *d = &fields->starts[fields->firsts[row + 3]];
    Lanes64 bounds = {load_unsigned(a, 8), load_unsigned(b, 8), load_unsigned(c, 8),
                      load_unsigned(d, 8)};
    Lanes64 text = {load_unsigned(fields->text + *a, 8), load_unsigned(fields->text + *b, 8),
                    load_unsigned(fields->text + *c, 8), load_unsigned(fields->text + *d, 8)};
    Lanes64 length = (bounds >> 32) - (bounds & UINT32_MAX) - 1;
    Lanes64 negative = (Lanes64)((text & 0xff) == '-');
    Lanes64 wrong = (length - 1) >> 3;

    text = (text ^ EVERY_BYTE('0')) >> (negative & 8);
    length += negative;

    Lanes64 digits = text << (-(length << 3) & 63);
    Lanes64 points = takes_point ? (Lanes64)((Lanes8)digits == ('.' ^ '0')) : (Lanes64){0};
    Lanes64 point = points & EVERY_BYTE(1);

    digits &= ~points;
    wrong |= (Lanes64)((Lanes8)digits > 9) | (Lanes64)(length == 0);

    /* There may be one point, between digits. */
    wrong |= (point & (point - 1)) | point >> 56 | (Lanes64)((text & 0xff) == ('.' ^ '0'));

    /* A zero comes first only alone or before the point, and zero has no sign. */
    wrong |= (Lanes64)((text & 0xff) == 0) & ~(Lanes64)(length == 1) &
             ~(Lanes64)((text & 0xffff) == ('.' ^ '0') << 8);
    wrong |= negative & (Lanes64)(digits == 0);
    *four = (FourNumbers){digits, point, negative};
    wrong |= (Lanes64){wrong[2], wrong[3], wrong[0], wrong[1]};
    return (wrong[0] | wrong[1]) == 0;
}

/* Turn the eight digits of each lane into their number, as parse_eight() does. */
static ALWAYS_INLINE void
join_digits(Lanes64 *digits)
{
    Lanes16 pairs = (Lanes16)*digits * (10 << 8 | 1) >> 8;
    Lanes32 fours = (Lanes32)pairs * (100 << 16 | 1) >> 16;

    *digits = ((Lanes64)(fours * 10000) & UINT32_MAX) + ((Lanes64)fours >> 32);
}

static ALWAYS_INLINE bool
parse_four_integers(const CsvColumnReader *fields, uint32_t row, int64_t *integers)
{
    FourNumbers four;

    if (!load_four(fields, row, false, &four))
        return false;
    join_digits(&four.digits);
    four.digits = (four.digits ^ four.negative) - four.negative;
    memcpy(integers, &four.digits, sizeof four.digits);
    return true;
}

/* As parse_decimal(). `is_whole` may be NULL. */
static ALWAYS_INLINE bool
parse_four_decimals(const CsvColumnReader *fields, uint32_t row, double *reals, uint8_t *is_whole)
{
    const uint64_t two_to_52 = 0x4330000000000000;
    FourNumbers four;

    if (!load_four(fields, row, true, &four))
        return false;

    /* The digits before the point move up into its place, where a 1 then spells the divisor. */
    Lanes64 has_no_point = (Lanes64)(four.point == 0);
    Lanes64 fraction = four.digits & -four.point;
    Lanes64 digits = (four.digits - fraction) << (~has_no_point & 8) | fraction;
    Lanes64 divisor = four.point | (has_no_point & (uint64_t)1 << 56);

    join_digits(&digits);
    join_digits(&divisor);

    /* With the exponent of 2^52, an integer's bits are a double that is larger by just that. */
    LanesReal quotient =
        ((LanesReal)(digits | two_to_52) - 0x1p52) / ((LanesReal)(divisor | two_to_52) - 0x1p52);
    Lanes64 bits = (Lanes64)quotient | four.negative << 63;

    memcpy(reals, &bits, sizeof bits);
    for (uint32_t i = 0; is_whole != NULL && i < 4; i++)
        is_whole[i] = fraction[i] == 0;
    return true;
}
