/* The order of values, and the three collations. */
#include "storage/value/ascii.h"
#include "storage/value/value.h"

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

/* Exact, also where the integer has no double: 9007199254740993 > 9007199254740992.0. */
static int
compare_integer_with_real(int64_t integer, double real)
{
    int64_t truncated;

    if (real < -0x1p63 || real >= 0x1p63)
        return real < 0 ? 1 : -1;
    truncated = (int64_t)real;
    return integer != truncated ? THREE_WAY(integer, truncated) : THREE_WAY((double)integer, real);
}

static int
compare_numbers(Value a, Value b)
{
    if (a.type == b.type)
        return a.type == TYPE_INTEGER ? THREE_WAY(a.integer, b.integer) : THREE_WAY(a.real, b.real);
    return a.type == TYPE_INTEGER ? compare_integer_with_real(a.integer, b.real)
                                  : -compare_integer_with_real(b.integer, a.real);
}

static int
compare_binary(Value a, Value b)
{
    int order = memcmp(a.bytes, b.bytes, MIN(a.length, b.length));

    return order != 0 ? order : THREE_WAY(a.length, b.length);
}

/* After a NUL in both, SQLite compares only the lengths. */
static int
compare_nocase(Value a, Value b)
{
    for (uint32_t i = 0; i < MIN(a.length, b.length); i++) {
        int order = (uint8_t)ascii_lower(a.bytes[i]) - (uint8_t)ascii_lower(b.bytes[i]);

        if (order != 0)
            return order;
        if (a.bytes[i] == '\0')
            break;
    }
    return THREE_WAY(a.length, b.length);
}

static Value
without_trailing_spaces(Value text)
{
    while (text.length > 0 && text.bytes[text.length - 1] == ' ')
        text.length--;
    return text;
}

static int
rank_of_type(ValueType type)
{
    return type == TYPE_NULL ? 0 : MAX((int)type, TYPE_REAL);
}

int
value_compare(Value a, Value b, Collation collation)
{
    int order = rank_of_type(a.type) - rank_of_type(b.type);

    if (order != 0 || a.type == TYPE_NULL)
        return order;
    if (!value_has_bytes(a))
        return compare_numbers(a, b);
    if (a.type == TYPE_BLOB || collation == COLLATE_BINARY)
        return compare_binary(a, b);
    if (collation == COLLATE_NOCASE)
        return compare_nocase(a, b);
    return compare_binary(without_trailing_spaces(a), without_trailing_spaces(b));
}

int
value_compare_ordered(Value a, Value b, bool descending, bool nulls_first)
{
    if (a.type == TYPE_NULL || b.type == TYPE_NULL) {
        int order = (a.type != TYPE_NULL) - (b.type != TYPE_NULL);

        return nulls_first ? order : -order;
    }
    return descending ? value_compare(b, a, COLLATE_BINARY) : value_compare(a, b, COLLATE_BINARY);
}
