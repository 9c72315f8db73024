/* SQLite's printf, which differs from C's in its flags, its rounding and its %q. */
#pragma once

#include "exec/function/builder.h"

/* The most significant digits that a REAL shows, and the most under the ! flag. */
#define PRINTF_DIGITS 16
#define PRINTF_LONG_DIGITS 20

typedef struct PrintfConversion {
    bool left;      /* - */
    bool alternate; /* # */
    bool extended;  /* !: more digits, or lengths in characters */
    bool zeroes;    /* 0 */
    bool thousands; /* , */
    bool is_long;   /* l or ll */
    char sign;      /* + or space, before a number that is not negative; or 0 */
    int32_t width;
    int32_t precision; /* negative if there is none */
    char letter;
} PrintfConversion;

/* The next argument, for that conversion. A star is asked for as %d. */
typedef Value (*PrintfReader)(void *source, const PrintfConversion *conversion);

void printf_append_from(Builder *builder, const char *format, PrintfReader read, void *source);
void printf_append(Builder *builder, const char *format, const Value *args, uint32_t nargs);
