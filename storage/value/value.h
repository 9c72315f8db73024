/*
 * One SQL value, and the one scalar definition of each of SQLite's rules for values: conversion,
 * comparison and arithmetic. Vector kernels are optimisations of these functions and fall back on
 * them.
 *
 * A Value does not own its bytes, and they need not end in a NUL. A REAL is never NaN: whatever
 * would yield one yields NULL. Nothing here depends on the locale.
 */
#pragma once

#include "shm/base/compiler.h"

/* The numbers are the type codes of sheaf.h. */
typedef enum ValueType { TYPE_INTEGER = 1, TYPE_REAL, TYPE_TEXT, TYPE_BLOB, TYPE_NULL } ValueType;

#define VALUE_MAX_BYTES 1000000000

typedef struct Value {
    ValueType type;
    uint32_t length; /* in bytes, of TEXT or a BLOB */
    union {
        int64_t integer;
        double real;
        const char *bytes; /* never NULL */
    };
} Value;

/* NONE belongs to expressions and BLOB to columns; neither converts anything. */
typedef enum Affinity {
    AFFINITY_NONE,
    AFFINITY_BLOB,
    AFFINITY_TEXT,
    AFFINITY_NUMERIC,
    AFFINITY_INTEGER,
    AFFINITY_REAL,
} Affinity;

typedef enum Collation { COLLATE_BINARY, COLLATE_NOCASE, COLLATE_RTRIM } Collation;

typedef enum Arithmetic {
    ARITHMETIC_ADD,
    ARITHMETIC_SUBTRACT,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_DIVIDE,
    ARITHMETIC_REMAINDER,
    ARITHMETIC_BIT_AND,
    ARITHMETIC_BIT_OR,
    ARITHMETIC_SHIFT_LEFT,
    ARITHMETIC_SHIFT_RIGHT,
} Arithmetic;

/* Room for any number as text, with a NUL. A Value made from it lives as long as it does. */
typedef struct NumberText {
    char bytes[32];
} NumberText;

static inline Value
value_null(void)
{
    return (Value){.type = TYPE_NULL};
}

static inline Value
value_integer(int64_t integer)
{
    return (Value){.type = TYPE_INTEGER, .integer = integer};
}

static inline Value
value_real(double real)
{
    return __builtin_isnan(real) ? value_null() : (Value){.type = TYPE_REAL, .real = real};
}

static inline Value
value_text(const char *bytes, uint32_t length)
{
    return (Value){.type = TYPE_TEXT, .length = length, .bytes = bytes};
}

static inline Value
value_blob(const char *bytes, uint32_t length)
{
    return (Value){.type = TYPE_BLOB, .length = length, .bytes = bytes};
}

static inline bool
value_has_bytes(Value value)
{
    return value.type == TYPE_TEXT || value.type == TYPE_BLOB;
}

/* Whether `real` equals an integer exactly, and which. */
static inline bool
real_is_integer(double real, int64_t *integer)
{
    if (!(real >= -0x1p63 && real < 0x1p63))
        return false;
    *integer = (int64_t)real;
    return (double)*integer == real;
}

/* Toward zero, and saturating. */
static inline int64_t
real_to_integer(double real)
{
    return real <= -0x1p63 ? INT64_MIN : real >= 0x1p63 ? INT64_MAX : (int64_t)real;
}

/* As typeof() spells it. */
const char *value_type_name(ValueType type);

/* The affinity of a declared type such as "VARCHAR(10)"; the empty name gives AFFINITY_BLOB. */
Affinity affinity_of_type_name(const char *name, size_t length);

/* Convert as storing in a column does: only where nothing is lost. */
Value value_apply_affinity(Value value, Affinity affinity, NumberText *room);

/* Convert as CAST does: always. */
Value value_cast(Value value, Affinity affinity, NumberText *room);

/* As sqlite3_value_int64() and sqlite3_value_double(): NULL is 0, text gives its prefix. */
int64_t value_to_integer(Value value);
double value_to_real(Value value);

/* An operand as arithmetic sees it: INTEGER, REAL or NULL. */
Value value_to_number(Value value);

/* CAST(value AS TEXT). The text of a number ends in a NUL. */
Value value_to_text(Value value, NumberText *room);

/* As WHERE sees it, so false for NULL. */
bool value_is_true(Value value);

/* Negative, zero or positive in the order NULL, numbers, TEXT, BLOB. NULL equals NULL here. */
int value_compare(Value a, Value b, Collation collation);

/*
 * The order of one term of ORDER BY: negative if `a` comes first. `nulls_first` speaks of the
 * output, whatever the direction. A collation is applied before, as a conversion of the values.
 */
int value_compare_ordered(Value a, Value b, bool descending, bool nulls_first);

Value value_arithmetic(Arithmetic operation, Value a, Value b);

/* Whether the text, spaces around it aside, is a decimal number: INTEGER or REAL as it is spelt. */
bool number_parse(const char *text, size_t length, Value *number);

/*
 * Read the number at the start of the text, which is 0 if there is none. Returns the bytes that it
 * and the spaces around it take, or 0.
 */
size_t number_parse_prefix(const char *text, size_t length, Value *number);

/* These write a NUL too, and return the length without it. */
uint32_t number_format_integer(int64_t integer, NumberText *text);
uint32_t number_format_real(double real, NumberText *text);
