/* Numbers as text: reading them as SQLite reads them, and writing them as SQLite 3.53 does. */
#include "storage/value/ascii.h"
#include "storage/value/decimal.h"
#include "storage/value/value.h"

#include <math.h>

/* SQLite ignores the digits that would take a significand past this. */
#define SIGNIFICAND_LIMIT ((UINT64_MAX - 9) / 10)
#define EXPONENT_LIMIT 10000
#define REAL_DIGITS 17

static const char *
read_sign(const char *at, const char *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

/* Add "e-12" to `exponent`; an "e" without digits is no part of the number. */
static const char *
read_exponent(const char *start, const char *end, int32_t *exponent)
{
    const char *at;
    int32_t written = 0;
    bool negative;

    if (start == end || ascii_lower(*start) != 'e')
        return start;
    at = read_sign(start + 1, end, &negative);
    if (at == end || !ascii_is_digit(*at))
        return start;
    for (; at < end && ascii_is_digit(*at); at++)
        written = written < EXPONENT_LIMIT ? written * 10 + (*at - '0') : EXPONENT_LIMIT;
    *exponent += negative ? -written : written;
    return at;
}

size_t
number_parse_prefix(const char *text, size_t length, Value *number)
{
    const char *end = text + length;
    bool negative;
    const char *start = read_sign(ascii_skip_spaces(text, end), end, &negative);
    const char *at = start, *integer_end;
    uint64_t significand = 0;
    int32_t exponent = 0;

    for (; at < end && ascii_is_digit(*at); at++) {
        if (LIKELY(significand < SIGNIFICAND_LIMIT))
            significand = significand * 10 + (uint64_t)(*at - '0');
        else
            exponent++;
    }
    integer_end = at;
    if (at < end && *at == '.') {
        for (at++; at < end && ascii_is_digit(*at); at++) {
            if (LIKELY(significand < SIGNIFICAND_LIMIT)) {
                significand = significand * 10 + (uint64_t)(*at - '0');
                exponent--;
            }
        }
    }
    if (integer_end == start && at - start <= 1) {
        *number = value_integer(0);
        return 0;
    }
    at = read_exponent(at, end, &exponent);
    if (at == integer_end && exponent == 0 && significand <= (uint64_t)INT64_MAX + negative) {
        *number = value_integer((int64_t)(negative ? 0 - significand : significand));
    } else {
        double magnitude = decimal_to_real(significand, exponent);

        *number = (Value){.type = TYPE_REAL, .real = negative ? -magnitude : magnitude};
    }
    return (size_t)(ascii_skip_spaces(at, end) - text);
}

bool
number_parse(const char *text, size_t length, Value *number)
{
    return number_parse_prefix(text, length, number) == length && length > 0;
}

uint32_t
number_format_integer(int64_t integer, NumberText *text)
{
    uint64_t magnitude = integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer;
    uint32_t length = integer < 0;

    text->bytes[0] = '-';
    length += decimal_write_unsigned(magnitude, text->bytes + length);
    text->bytes[length] = '\0';
    return length;
}

/* The digits with the point after `point` of them, and at least one digit on each side. */
static char *
write_positional(char *to, const Decimal *decimal, int32_t point)
{
    int32_t end = MAX(decimal->ndigits, point + 1);

    for (int32_t i = MIN(0, point - 1); i < end; i++) {
        if (i == point)
            *to++ = '.';
        *to++ = i >= 0 && i < decimal->ndigits ? decimal->digits[i] : '0';
    }
    return to;
}

static char *
write_scientific(char *to, const Decimal *decimal)
{
    int32_t exponent = decimal->point - 1;
    uint32_t magnitude = (uint32_t)(exponent < 0 ? -exponent : exponent);

    to = write_positional(to, decimal, 1);
    *to++ = 'e';
    *to++ = exponent < 0 ? '-' : '+';
    if (magnitude < 10)
        *to++ = '0';
    return to + decimal_write_unsigned(magnitude, to);
}

uint32_t
number_format_real(double real, NumberText *text)
{
    char *to = text->bytes;
    Decimal decimal;

    if (real < 0)
        *to++ = '-';
    if (isinf(real)) {
        to = mempcpy(to, "Inf", 3);
    } else {
        decimal_from_real(fabs(real), REAL_DIGITS, REAL_DIGITS, &decimal);
        if (decimal.point < -3 || decimal.point > REAL_DIGITS)
            to = write_scientific(to, &decimal);
        else
            to = write_positional(to, &decimal, decimal.point);
    }
    *to = '\0';
    return (uint32_t)(to - text->bytes);
}
