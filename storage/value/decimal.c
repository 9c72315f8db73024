/*
 * Doubles to decimal digits and back.
 *
 * Both directions are exact in 128-bit integers while the power of ten is at most 27, because 5^27
 * fits a word, and that covers the numbers of real data. Beyond it, digits come from a power cut to
 * 64 bits, whose error shows in SQLite's 17th digit too; and doubles come from the C library, given
 * text that has no decimal point for a locale to change.
 */
#include "storage/value/decimal.h"

#include "storage/value/ascii.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned __int128 Wide;

#define MAX_EXACT_POWER 27
#define MAX_REAL_POWER 22 /* the largest power of ten that a double holds exactly */
#define ROUND_TRIP_DIGITS 17

static const uint64_t POWERS_OF_FIVE[MAX_EXACT_POWER + 1] = {
    1,
    5,
    25,
    125,
    625,
    3125,
    15625,
    78125,
    390625,
    1953125,
    9765625,
    48828125,
    244140625,
    1220703125,
    6103515625,
    30517578125,
    152587890625,
    762939453125,
    3814697265625,
    19073486328125,
    95367431640625,
    476837158203125,
    2384185791015625,
    11920928955078125,
    59604644775390625,
    298023223876953125,
    1490116119384765625,
    7450580596923828125,
};

static const double REAL_POWERS_OF_TEN[MAX_REAL_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

static uint64_t
power_of_ten(uint32_t exponent)
{
    return POWERS_OF_FIVE[exponent] << exponent;
}

uint32_t
decimal_write_unsigned(uint64_t number, char *to)
{
    static const char PAIRS[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    uint32_t estimate = bit_width(number | 1) * 1233 >> 12; /* 1233 / 4096 is log10(2) */
    uint32_t ndigits = estimate + ((number | 1) >= power_of_ten(estimate));
    char *at = to + ndigits;

    for (; number >= 100; number /= 100) {
        at -= 2;
        memcpy(at, &PAIRS[number % 100 * 2], 2);
    }
    if (number >= 10)
        memcpy(to, &PAIRS[number * 2], 2);
    else
        *to = (char)('0' + number);
    return ndigits;
}

static double
power_of_two(int32_t exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double real;

    memcpy(&real, &bits, sizeof real);
    return real;
}

/* The quotient keeps over 60 bits and a sticky last one, so converting it rounds correctly. */
static double
divide_by_power_of_ten(uint64_t significand, int32_t exponent)
{
    uint64_t divisor = POWERS_OF_FIVE[exponent];
    int32_t shift = 62 + (int32_t)bit_width(divisor) - (int32_t)bit_width(significand);
    Wide dividend = (Wide)significand << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);

    quotient |= (Wide)quotient * divisor != dividend;
    return (double)(int64_t)quotient * power_of_two(-shift - exponent);
}

static NO_INLINE double
to_real_through_libc(uint64_t significand, int32_t exponent)
{
    char text[40];

    snprintf(text, sizeof text, "%llue%d", (unsigned long long)significand, exponent);
    return strtod(text, NULL);
}

double
decimal_to_real(uint64_t significand, int32_t exponent)
{
    /* Clinger 1990: both operands are exact, so the one rounding is the right one. */
    if (significand >> 53 == 0 && exponent >= -MAX_REAL_POWER && exponent <= MAX_REAL_POWER) {
        double real = (double)(int64_t)significand;

        return exponent < 0 ? real / REAL_POWERS_OF_TEN[-exponent]
                            : real * REAL_POWERS_OF_TEN[exponent];
    }
    if (exponent < 0 && exponent >= -MAX_EXACT_POWER)
        return divide_by_power_of_ten(significand, -exponent);
    if (exponent >= 0 && exponent <= MAX_EXACT_POWER)
        return (double)((Wide)significand * POWERS_OF_FIVE[exponent]) * power_of_two(exponent);
    return to_real_through_libc(significand, exponent);
}

/* Shift the highest set bit to the top, keeping `*bits` times two to the `*scale` as it is. */
static void
normalise(Wide *bits, int32_t *scale)
{
    int32_t shift = __builtin_clzll((uint64_t)(*bits >> 64));

    *bits <<= shift;
    *scale -= shift;
}

/* The leading 64 bits of five to the power `exponent`, and the power of two that scales them. */
static uint64_t
power_of_five_bits(int32_t exponent, int32_t *scale)
{
    int32_t first = exponent > 0 ? MIN(exponent, MAX_EXACT_POWER) : 0;
    Wide bits = (Wide)POWERS_OF_FIVE[first] << 64;

    *scale = 0;
    normalise(&bits, scale);
    for (uint32_t nleft = (uint32_t)abs(exponent - first); nleft > 0;
         nleft -= MIN(nleft, MAX_EXACT_POWER)) {
        uint64_t factor = POWERS_OF_FIVE[MIN(nleft, MAX_EXACT_POWER)];
        int32_t width = 64 - __builtin_clzll(factor);

        if (exponent > 0) {
            factor <<= 64 - width;
            bits = (bits >> 64) * factor + ((Wide)(uint64_t)bits * factor >> 64);
            *scale += width;
        } else {
            bits = (bits / factor << (width - 1)) + (bits % factor << (width - 1)) / factor;
            *scale -= width - 1;
        }
        normalise(&bits, scale);
    }
    return (uint64_t)(bits >> 64);
}

/*
 * The leading `ndigits` digits or one more, as an integer, and the power of ten that scaled them.
 * SQLite rounds these when it asks for 18, and then rounds again: 1.0 / 3 is 0.33333333333333332.
 */
static uint64_t
leading_digits(double magnitude, int32_t ndigits, int32_t *power)
{
    bool round = ndigits == ROUND_TRIP_DIGITS + 1;
    int exponent;
    uint64_t mantissa = (uint64_t)(int64_t)(frexp(magnitude, &exponent) * 0x1p53);
    int32_t scale, shift;
    Wide product;

    *power = ndigits - 1 - ((exponent - 1) * 78913 >> 18); /* 78913 / 2^18 is log10(2) */
    product = (Wide)mantissa * power_of_five_bits(*power, &scale);
    shift = 53 - exponent - *power - scale;
    return (uint64_t)((product + ((Wide)round << (shift - 1))) >> shift);
}

/*
 * How many digits to keep of 17. A run of nines or zeros hints that the double came from shorter
 * text, such as 49.47 for 49.469999999999999.
 */
static int32_t
shortened_precision(const Decimal *decimal, double magnitude)
{
    const char *digits = decimal->digits;
    bool nines = memcmp(digits + 14, "99", 2) == 0;
    int32_t nkept = nines ? 14 : 13;
    uint64_t shorter = 0;

    if (!nines && decimal->point < decimal->ndigits && memcmp(digits + 13, "000", 3) != 0)
        return ROUND_TRIP_DIGITS;
    while (nkept > 0 && digits[nkept - 1] == (nines ? '9' : '0'))
        nkept--;
    for (int32_t i = 0; i < nkept; i++)
        shorter = shorter * 10 + (uint64_t)(digits[i] - '0');
    if (decimal_to_real(shorter + nines, decimal->point - nkept) != magnitude)
        return ROUND_TRIP_DIGITS;
    return nkept + 1;
}

static void
round_half_up(Decimal *decimal, int32_t nkept)
{
    decimal->ndigits = nkept;
    if (decimal->digits[nkept] < '5')
        return;
    while (decimal->ndigits > 0 && decimal->digits[decimal->ndigits - 1] == '9')
        decimal->ndigits--;
    if (decimal->ndigits > 0)
        decimal->digits[decimal->ndigits - 1]++;
    else
        *decimal = (Decimal){.digits = "1", .ndigits = 1, .point = decimal->point + 1};
}

void
decimal_from_real(double magnitude, int32_t precision, int32_t max_digits, Decimal *decimal)
{
    static const Decimal ZERO = {.digits = "0", .ndigits = 1, .point = 1};
    int32_t nasked = (precision > 0 ? MIN(precision, ROUND_TRIP_DIGITS) : ROUND_TRIP_DIGITS) + 1;
    int32_t power, nkept;

    assert(isfinite(magnitude) && magnitude >= 0);
    *decimal = ZERO;
    if (magnitude == 0)
        return;
    decimal->ndigits =
        (int32_t)decimal_write_unsigned(leading_digits(magnitude, nasked, &power), decimal->digits);
    decimal->point = decimal->ndigits - power;

    nkept = MIN(precision > 0 ? precision : decimal->point - precision, max_digits);
    if (nkept == ROUND_TRIP_DIGITS)
        nkept = shortened_precision(decimal, magnitude);
    if (nkept >= 0 && nkept < decimal->ndigits)
        round_half_up(decimal, nkept);
    if (nkept < 0 || decimal->ndigits == 0)
        *decimal = ZERO;
    while (decimal->ndigits > 1 && decimal->digits[decimal->ndigits - 1] == '0')
        decimal->ndigits--;
}
