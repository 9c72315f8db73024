/* SQLite's printf, which differs from C's in its flags, its rounding and its %q. */
#pragma once

#include "exec/function/builder.h"

/* The most significant digits that a REAL shows, and the most under the ! flag. */
#define PRINTF_DIGITS 16
#define PRINTF_LONG_DIGITS 20

void printf_append(Builder *builder, const char *format, const Value *args, uint32_t nargs);
