/* Conversion between types: affinity, which loses nothing, and CAST, which always converts. */
#include "storage/value/ascii.h"
#include "storage/value/value.h"

const char *
value_type_name(ValueType type)
{
    static const char NAMES[][8] = {"integer", "real", "text", "blob", "null"};

    return NAMES[type - TYPE_INTEGER];
}

static bool
name_contains(const char *name, size_t length, const char *part)
{
    size_t part_length = strlen(part);

    for (size_t i = 0; i + part_length <= length; i++)
        if (ascii_equal_nocase(name + i, part, part_length))
            return true;
    return false;
}

Affinity
affinity_of_type_name(const char *name, size_t length)
{
    /* The first match wins, so FLOATING POINT is an integer type. */
    static const struct {
        char part[5];
        Affinity affinity;
    } RULES[] = {
        {"int", AFFINITY_INTEGER}, {"char", AFFINITY_TEXT}, {"clob", AFFINITY_TEXT},
        {"text", AFFINITY_TEXT},   {"blob", AFFINITY_BLOB}, {"real", AFFINITY_REAL},
        {"floa", AFFINITY_REAL},   {"doub", AFFINITY_REAL},
    };

    for (size_t i = 0; i < LENGTH_OF(RULES); i++)
        if (name_contains(name, length, RULES[i].part))
            return RULES[i].affinity;
    return length == 0 ? AFFINITY_BLOB : AFFINITY_NUMERIC;
}

/* Text counts as a number if it is one up to its end or its first NUL. */
static Value
number_if_whole_text(Value text)
{
    Value number;
    size_t used = number_parse_prefix(text.bytes, text.length, &number);

    return used > 0 && (used == text.length || text.bytes[used] == '\0') ? number : text;
}

Value
value_apply_affinity(Value value, Affinity affinity, NumberText *room)
{
    int64_t integer;

    if (affinity <= AFFINITY_BLOB || value.type >= TYPE_BLOB)
        return value;
    if (affinity == AFFINITY_TEXT)
        return value_to_text(value, room);
    if (value.type == TYPE_TEXT)
        value = number_if_whole_text(value);
    if (affinity == AFFINITY_REAL)
        return value.type == TYPE_INTEGER ? value_real((double)value.integer) : value;
    if (value.type == TYPE_REAL && real_is_integer(value.real, &integer) && integer != INT64_MIN)
        return value_integer(integer);
    return value;
}

/* CAST('3.0' AS NUMERIC) is 3, but CAST('1e17' AS NUMERIC) and CAST(3.0 AS NUMERIC) stay REAL. */
static Value
cast_to_numeric(Value value)
{
    int64_t integer;

    if (!value_has_bytes(value))
        return value;
    value = value_to_number(value);
    if (value.type == TYPE_REAL && value.real >= -0x1p51 && value.real < 0x1p51 &&
        real_is_integer(value.real, &integer))
        return value_integer(integer);
    return value;
}

Value
value_cast(Value value, Affinity affinity, NumberText *room)
{
    if (value.type == TYPE_NULL)
        return value;
    switch (affinity) {
    case AFFINITY_NONE:
        break;
    case AFFINITY_BLOB:
        value = value_to_text(value, room);
        return value_blob(value.bytes, value.length);
    case AFFINITY_TEXT:
        return value_to_text(value, room);
    case AFFINITY_NUMERIC:
        return cast_to_numeric(value);
    case AFFINITY_INTEGER:
        return value_integer(value_to_integer(value));
    case AFFINITY_REAL:
        return value_real(value_to_real(value));
    }
    return value;
}

/* The leading digits alone, so '1e3' is 1; too many of them saturate. */
static int64_t
text_to_integer(const char *at, const char *end)
{
    int64_t negated = 0;
    bool negative = false;

    at = ascii_skip_spaces(at, end);
    if (at < end && (*at == '-' || *at == '+'))
        negative = *at++ == '-';
    for (; at < end && ascii_is_digit(*at); at++)
        if (__builtin_mul_overflow(negated, 10, &negated) ||
            __builtin_sub_overflow(negated, *at - '0', &negated))
            return negative ? INT64_MIN : INT64_MAX;
    return negative ? negated : negated == INT64_MIN ? INT64_MAX : -negated;
}

int64_t
value_to_integer(Value value)
{
    if (value.type == TYPE_INTEGER)
        return value.integer;
    if (value.type == TYPE_REAL)
        return real_to_integer(value.real);
    return value.type == TYPE_NULL ? 0 : text_to_integer(value.bytes, value.bytes + value.length);
}

double
value_to_real(Value value)
{
    Value number = value_to_number(value);

    if (number.type == TYPE_INTEGER)
        return (double)number.integer;
    return number.type == TYPE_REAL ? number.real : 0.0;
}

Value
value_to_number(Value value)
{
    Value number = value;

    if (value_has_bytes(value))
        number_parse_prefix(value.bytes, value.length, &number);
    return number;
}

Value
value_to_text(Value value, NumberText *room)
{
    if (value.type == TYPE_INTEGER)
        return value_text(room->bytes, number_format_integer(value.integer, room));
    if (value.type == TYPE_REAL)
        return value_text(room->bytes, number_format_real(value.real, room));
    return value.type == TYPE_NULL ? value : value_text(value.bytes, value.length);
}

bool
value_is_true(Value value)
{
    return value.type == TYPE_INTEGER ? value.integer != 0 : value_to_real(value) != 0;
}
