/* Conversion between doubles and decimal digits, beneath number text, printf() and round(). */
#pragma once

#include "shm/base/compiler.h"

#define UINT64_MAX_DIGITS 20

/* The magnitude 0.DIGITS times ten to the power `point`. Zero is the digit 0 with `point` 1. */
typedef struct Decimal {
    char digits[UINT64_MAX_DIGITS]; /* ASCII; no zero at the end, unless alone */
    int32_t ndigits;
    int32_t point;
} Decimal;

/* The nearest double to `significand` times ten to the power `exponent`. */
double decimal_to_real(uint64_t significand, int32_t exponent);

/*
 * The digits of a finite magnitude, rounded half up as SQLite rounds them: to `precision`
 * significant digits if that is positive, else to -`precision` places after the point, and never to
 * more than `max_digits`. Seventeen digits become fewer where those give the same double.
 */
void decimal_from_real(double magnitude, int32_t precision, int32_t max_digits, Decimal *decimal);

/* Write the digits alone, and return their number. */
uint32_t decimal_write_unsigned(uint64_t number, char *to);
