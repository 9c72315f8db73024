/* The scalar rules for values. Expected answers are SQLite 3.53's. */
#include "storage/value/decimal.h"
#include "storage/value/value.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define NTRIALS 20000
#define TEXT(literal) value_text(literal, sizeof(literal) - 1)

static uint64_t
next_random(uint64_t *seed)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed;
}

/* Of every bit length equally often. */
static uint64_t
random_magnitude(uint64_t *seed)
{
    uint64_t bits = next_random(seed);

    return bits >> next_random(seed) % 64;
}

/* `expected` is the type, a space and the text. */
static void
assert_value(Value value, const char *expected)
{
    NumberText room;
    Value text = value.type == TYPE_NULL ? TEXT("") : value_to_text(value, &room);
    char found[80];

    snprintf(found, sizeof found, "%s %.*s", value_type_name(value.type), (int)text.length,
             text.bytes);
    assert_string_equal(found, expected);
}

static void
reals_print_as_in_sqlite(void **state)
{
    static const struct {
        double real;
        const char *text;
    } CASES[] = {
        {0.0, "0.0"},
        {-0.0, "0.0"},
        {100, "100.0"},
        {-49.47, "-49.47"},
        {0.1 + 0.2, "0.30000000000000004"},
        {1.0 / 3, "0.33333333333333332"},
        {0.0001, "0.0001"},
        {0.00001, "1.0e-05"},
        {1e16, "10000000000000000.0"},
        {1e17, "1.0e+17"},
        {1e100, "1.0e+100"},
        {6.807699999999999e+33, "6.807699999999999e+33"},
        {0x1p63, "9.2233720368547758e+18"},
        {5e-324, "4.9406564584124654e-324"},
        {1.7976931348623157e308, "1.7976931348623157e+308"},
        {-INFINITY, "-Inf"},
    };
    NumberText room;

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        assert_int_equal(number_format_real(CASES[i].real, &room), strlen(CASES[i].text));
        assert_string_equal(room.bytes, CASES[i].text);
    }
}

static void
numbers_survive_a_round_trip_through_text(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int i = 0; i < NTRIALS; i++) {
        int64_t integer = (int64_t)random_magnitude(&seed) ^ -(i & 1);
        double real = i % 4 == 0 ? ldexp((double)integer, (int)(next_random(&seed) % 2000) - 1100)
                                 : (double)integer / pow(10, i % 23);
        NumberText room;
        char expected[32];
        Value back;

        snprintf(expected, sizeof expected, "%lld", (long long)integer);
        assert_true(number_parse(room.bytes, number_format_integer(integer, &room), &back));
        assert_string_equal(room.bytes, expected);
        assert_true(back.type == TYPE_INTEGER && back.integer == integer);
        assert_true(number_parse(room.bytes, number_format_real(real, &room), &back));
        assert_true(back.type == TYPE_REAL && back.real == real);
    }
}

static void
digits_round_to_the_nearest_double(void **state)
{
    uint64_t seed = 2;

    (void)state;
    for (int i = 0; i < NTRIALS; i++) {
        uint64_t significand = random_magnitude(&seed);
        int exponent = i % 61 - 30;
        char text[40];

        snprintf(text, sizeof text, "%llue%d", (unsigned long long)significand, exponent);
        assert_true(decimal_to_real(significand, exponent) == strtod(text, NULL));
    }
}

static void
only_whole_numbers_parse(void **state)
{
    static const char *const REFUSED[] = {"",    " ",  ".",   "-",   "1e",
                                          "1e+", "e5", "1 2", "0x1", "inf"};
    Value number;

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(REFUSED); i++)
        assert_false(number_parse(REFUSED[i], strlen(REFUSED[i]), &number));
    assert_true(number_parse(" -9223372036854775808\t", 22, &number));
    assert_value(number, "integer -9223372036854775808");
    assert_true(number_parse("9223372036854775808", 19, &number));
    assert_value(number, "real 9.2233720368547758e+18");
    assert_true(number_parse("+.5e1999", 5, &number));
    assert_value(number, "real 5.0");
}

static void
affinity_loses_nothing_and_cast_always_converts(void **state)
{
    NumberText room;

    (void)state;
    assert_value(value_apply_affinity(TEXT("1e17"), AFFINITY_NUMERIC, &room),
                 "integer 100000000000000000");
    assert_value(value_apply_affinity(TEXT("12x"), AFFINITY_INTEGER, &room), "text 12x");
    assert_value(value_apply_affinity(TEXT(" 12 "), AFFINITY_REAL, &room), "real 12.0");
    assert_value(value_apply_affinity(value_real(-0x1p63), AFFINITY_INTEGER, &room),
                 "real -9.2233720368547758e+18");
    assert_value(value_apply_affinity(value_real(4.5), AFFINITY_TEXT, &room), "text 4.5");
    assert_value(value_apply_affinity(value_blob("1", 1), AFFINITY_NUMERIC, &room), "blob 1");
    assert_value(value_cast(TEXT("1e17"), AFFINITY_NUMERIC, &room), "real 1.0e+17");
    assert_value(value_cast(TEXT("3.0z"), AFFINITY_NUMERIC, &room), "integer 3");
    assert_value(value_cast(TEXT("1e3"), AFFINITY_INTEGER, &room), "integer 1");
    assert_value(value_cast(TEXT("99999999999999999999"), AFFINITY_INTEGER, &room),
                 "integer 9223372036854775807");
    assert_value(value_cast(value_real(-1e30), AFFINITY_INTEGER, &room),
                 "integer -9223372036854775808");
    assert_value(value_cast(value_integer(12), AFFINITY_BLOB, &room), "blob 12");
    assert_int_equal(affinity_of_type_name("FLOATING POINT", 14), AFFINITY_INTEGER);
    assert_int_equal(affinity_of_type_name("VarChar(2)", 10), AFFINITY_TEXT);
    assert_int_equal(affinity_of_type_name("STRING", 6), AFFINITY_NUMERIC);
}

static void
arithmetic_overflows_into_real(void **state)
{
    Value min = value_integer(INT64_MIN), minus_one = value_integer(-1);

    (void)state;
    assert_value(value_arithmetic(ARITHMETIC_ADD, min, minus_one), "real -9.2233720368547758e+18");
    assert_value(value_arithmetic(ARITHMETIC_DIVIDE, min, minus_one),
                 "real 9.2233720368547758e+18");
    assert_value(value_arithmetic(ARITHMETIC_REMAINDER, min, minus_one), "integer 0");
    assert_value(value_arithmetic(ARITHMETIC_REMAINDER, TEXT("1e2"), TEXT("7")), "real 1.0");
    assert_value(value_arithmetic(ARITHMETIC_REMAINDER, min, value_real(0.5)), "null ");
    assert_value(value_arithmetic(ARITHMETIC_DIVIDE, TEXT("-7"), TEXT("2x")), "integer -3");
    assert_value(value_arithmetic(ARITHMETIC_MULTIPLY, value_real(INFINITY), TEXT("")), "null ");
    assert_value(value_arithmetic(ARITHMETIC_SHIFT_LEFT, minus_one, min), "integer -1");
    assert_value(value_arithmetic(ARITHMETIC_SHIFT_RIGHT, minus_one, min), "integer 0");
}

static void
values_have_one_order(void **state)
{
    const Value ascending[] = {
        value_null(),
        value_real(-1e19),
        value_integer(INT64_MIN),
        value_real(-0.5),
        value_integer(0),
        value_real(0x1p53),
        value_integer(9007199254740993),
        value_integer(INT64_MAX),
        value_real(0x1p63),
        TEXT(""),
        TEXT("B"),
        TEXT("a"),
        TEXT("a "),
        TEXT("\xc3\xa9"),
        value_blob("", 0),
    };

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(ascending); i++) {
        for (size_t j = 0; j < LENGTH_OF(ascending); j++) {
            int order = value_compare(ascending[i], ascending[j], COLLATE_BINARY);

            assert_int_equal(order < 0, i < j);
            assert_int_equal(order > 0, i > j);
        }
    }
    assert_true(value_compare(TEXT("B"), TEXT("a"), COLLATE_NOCASE) > 0);
    assert_int_equal(value_compare(TEXT("a  "), TEXT("a"), COLLATE_RTRIM), 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_print_as_in_sqlite),
        cmocka_unit_test(numbers_survive_a_round_trip_through_text),
        cmocka_unit_test(digits_round_to_the_nearest_double),
        cmocka_unit_test(only_whole_numbers_parse),
        cmocka_unit_test(affinity_loses_nothing_and_cast_always_converts),
        cmocka_unit_test(arithmetic_overflows_into_real),
        cmocka_unit_test(values_have_one_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
