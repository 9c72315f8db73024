/*
 * Functions that SQLite has changed or gained since 3.40, for a library older than the release that
 * sheaf follows. They are written from SQLite's documentation and share no code with the engine.
 */
#include <math.h>

#include "repl/check/reference.h"

#define PURE (SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)
#define MAX_ROUND_DIGITS 30
#define EXACT_DIGITS 1100 /* enough for the whole decimal expansion of any double */

/* Since 3.43 sums are compensated, and a REAL that comes later cures an integer overflow. */
typedef struct Sum {
    double total;
    double error;
    int64_t integer;
    int64_t count;
    bool is_real;
    bool has_overflowed;
} Sum;

static void
sum_add(Sum *sum, double term)
{
    double total = sum->total + term;

    sum->error +=
        fabs(sum->total) > fabs(term) ? (sum->total - total) + term : (term - total) + sum->total;
    sum->total = total;
}

static void
sum_change(sqlite3_context *context, sqlite3_value *value, int sign)
{
    Sum *sum = sqlite3_aggregate_context(context, sizeof *sum);
    int type = sqlite3_value_numeric_type(value);
    int64_t integer = sqlite3_value_int64(value);

    if (!sum || type == SQLITE_NULL)
        return;
    if (type == SQLITE_INTEGER) { /* in two parts, each of which a double holds exactly */
        sum_add(sum, sign * (double)(integer - integer % (1 << 16)));
        sum_add(sum, sign * (double)(integer % (1 << 16)));
    } else {
        sum_add(sum, sign * sqlite3_value_double(value));
    }
    sum->count += sign;
    sum->is_real |= type != SQLITE_INTEGER;
    sum->has_overflowed |= sign > 0 ? __builtin_add_overflow(sum->integer, integer, &sum->integer)
                                    : __builtin_sub_overflow(sum->integer, integer, &sum->integer);
}

static void
sum_step(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    sum_change(context, argv[0], 1);
}

static void
sum_inverse(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    sum_change(context, argv[0], -1);
}

static double
sum_as_real(const Sum *sum)
{
    return isfinite(sum->error) ? sum->total + sum->error : sum->total;
}

static void
sum_result(sqlite3_context *context)
{
    const Sum *sum = sqlite3_aggregate_context(context, 0);

    if (!sum || sum->count == 0)
        return;
    if (sum->is_real)
        sqlite3_result_double(context, sum_as_real(sum));
    else if (sum->has_overflowed)
        sqlite3_result_error(context, "integer overflow", -1);
    else
        sqlite3_result_int64(context, sum->integer);
}

static void
total_result(sqlite3_context *context)
{
    const Sum *sum = sqlite3_aggregate_context(context, 0);

    sqlite3_result_double(context, sum ? sum_as_real(sum) : 0);
}

static void
avg_result(sqlite3_context *context)
{
    const Sum *sum = sqlite3_aggregate_context(context, 0);

    if (sum && sum->count > 0)
        sqlite3_result_double(context, sum_as_real(sum) / (double)sum->count);
}

/* The double's exact value decides, and a half goes away from zero: round(2.675, 2) is 2.67. */
static void
round_digits(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    double real = sqlite3_value_double(argv[0]);
    int64_t ndigits = sqlite3_value_int64(argv[1]);
    char text[EXACT_DIGITS + 32];

    (void)argc;
    if (sqlite3_value_type(argv[0]) == SQLITE_NULL || sqlite3_value_type(argv[1]) == SQLITE_NULL)
        return;
    if (fabs(real) > 0x1p52 || ndigits <= 0) {
        sqlite3_result_double(context,
                              fabs(real) > 0x1p52 ? real : trunc(real + copysign(0.5, real)));
        return;
    }
    ndigits = ndigits < MAX_ROUND_DIGITS ? ndigits : MAX_ROUND_DIGITS;
    snprintf(text, sizeof text, "0%.*f", EXACT_DIGITS, fabs(real));

    char *cut = text + strcspn(text, ".") + ndigits + 1;
    bool carries = *cut >= '5';

    *cut = '\0';
    for (char *digit = cut - 1; carries; digit--) {
        if (*digit != '.') {
            carries = *digit == '9';
            *digit = carries ? '0' : *digit + 1;
        }
    }
    sqlite3_result_double(context, copysign(strtod(text, NULL), real));
}

static void
join_values(sqlite3_context *context, sqlite3_value *separator, int argc, sqlite3_value **argv)
{
    Buffer text = {0};
    bool is_first = true;

    for (int i = 0; i < argc; i++) {
        const unsigned char *between = separator ? sqlite3_value_text(separator) : NULL;
        const unsigned char *part = sqlite3_value_text(argv[i]);

        if (sqlite3_value_type(argv[i]) == SQLITE_NULL)
            continue;
        if (between && !is_first)
            buffer_append(&text, between, sqlite3_value_bytes(separator));
        buffer_append(&text, part, sqlite3_value_bytes(argv[i]));
        is_first = false;
    }
    sqlite3_result_text(context, buffer_text(&text), (int)text.length, SQLITE_TRANSIENT);
    buffer_free(&text);
}

static void
concat(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    if (argc < 1)
        sqlite3_result_error(context, "wrong number of arguments to function concat()", -1);
    else
        join_values(context, NULL, argc, argv);
}

static void
concat_ws(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    if (argc < 2)
        sqlite3_result_error(context, "wrong number of arguments to function concat_ws()", -1);
    else if (sqlite3_value_type(argv[0]) != SQLITE_NULL)
        join_values(context, argv[0], argc - 1, argv + 1);
}

static void
octet_length(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    if (sqlite3_value_type(argv[0]) != SQLITE_NULL)
        sqlite3_result_int(context, sqlite3_value_bytes(argv[0]));
}

static void
define_sum(sqlite3 *db, const char *name, void (*result)(sqlite3_context *))
{
    sqlite3_create_window_function(db, name, 1, PURE, NULL, sum_step, result, result, sum_inverse,
                                   NULL);
}

void
upgrade_functions(sqlite3 *db)
{
    define_sum(db, "sum", sum_result);
    define_sum(db, "total", total_result);
    define_sum(db, "avg", avg_result);
    sqlite3_create_function(db, "round", 2, PURE, NULL, round_digits, NULL, NULL);
    sqlite3_create_function(db, "concat", -1, PURE, NULL, concat, NULL, NULL);
    sqlite3_create_function(db, "concat_ws", -1, PURE, NULL, concat_ws, NULL, NULL);
    sqlite3_create_function(db, "octet_length", 1, PURE, NULL, octet_length, NULL, NULL);
}
