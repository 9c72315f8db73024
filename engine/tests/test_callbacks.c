/* The program's code inside a query: scalar functions and the progress handler. */
#include "engine/tests/answers.h"

#define PARALLEL "SET max_parallel_workers_per_gather = 3; SET parallel_setup_cost = 0;"

/* Each argument as type:bytes:text. */
static void
describe(sheaf_context *context, int nargs, sheaf_value **args)
{
    char text[ANSWER_BYTES] = "";

    for (int i = 0; i < nargs; i++) {
        const char *value = (const char *)sheaf_value_text(args[i]);
        size_t length = strlen(text);

        snprintf(text + length, sizeof text - length, "[%d:%d:%s]", sheaf_value_type(args[i]),
                 sheaf_value_bytes(args[i]), value != NULL ? value : "-");
    }
    sheaf_result_text(context, text, -1, SHEAF_TRANSIENT);
}

static void
halve(sheaf_context *context, int nargs, sheaf_value **args)
{
    (void)nargs;
    if (sheaf_value_int(args[0]) == 13)
        sheaf_result_error(context, "unlucky number", 7);
    else if (sheaf_value_type(args[0]) == SHEAF_BLOB)
        sheaf_result_blob(context, sheaf_value_blob(args[0]), sheaf_value_bytes(args[0]) / 2,
                          SHEAF_STATIC);
    else if (sheaf_value_type(args[0]) != SHEAF_NULL)
        sheaf_result_double(context, sheaf_value_double(args[0]) / 2);
}

/* Not thread-safe, on purpose. */
static void
count_up(sheaf_context *context, int nargs, sheaf_value **args)
{
    int *count = sheaf_user_data(context);

    (void)nargs, (void)args;
    sheaf_result_int(context, ++*count);
}

static void
functions_take_and_return_every_type(void **state)
{
    int pure = SHEAF_UTF8 | SHEAF_DETERMINISTIC | SHEAF_THREADSAFE;

    assert_ok(sheaf_create_function(*state, "f", -1, pure, NULL, describe, NULL, NULL));
    assert_ok(sheaf_create_function(*state, "F", 1, pure, NULL, halve, NULL, NULL));
    expect(*state, "SELECT f(12, 0.5, 'abc', x'41', NULL), f()",
           "[1:2:12][2:3:0.5][3:3:abc][4:1:A][5:0:-]|;");
    expect(*state, "SELECT f(3), f(NULL), hex(f(x'AABB'))", "1.5|NULL|AA;");
    expect_failure(*state, PARALLEL "SELECT sum(f(value)) FROM generate_series(-300000, 300000)",
                   SHEAF_ERROR, "unlucky");
    assert_string_equal(sheaf_errmsg(*state), "unlucky");
    assert_ok(sheaf_create_function(*state, "regexp", 2, pure, NULL, describe, NULL, NULL));
    expect(*state, "SELECT 'a' REGEXP 'b'", "[3:1:b][3:1:a];");
    assert_int_equal(sheaf_create_function(*state, "g", 1, 0, NULL, NULL, halve, NULL),
                     SHEAF_MISUSE);
    assert_int_equal(sheaf_create_function(*state, "g", 999, 0, NULL, halve, NULL, NULL),
                     SHEAF_MISUSE);
}

static void
a_new_definition_reaches_prepared_statements(void **state)
{
    sheaf_stmt *stmt = prepare(*state, "SELECT abs(-5)");

    assert_ok(sheaf_create_function(*state, "abs", 1, SHEAF_UTF8, NULL, halve, NULL, NULL));
    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    assert_string_equal(sheaf_column_text(stmt, 0), "-2.5");
    assert_int_equal(sheaf_create_function(*state, "abs", 1, 0, NULL, NULL, NULL, NULL),
                     SHEAF_BUSY);
    assert_ok(sheaf_reset(stmt));
    assert_ok(sheaf_create_function(*state, "abs", 1, 0, NULL, NULL, NULL, NULL));
    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    assert_string_equal(sheaf_column_text(stmt, 0), "5");
    assert_ok(sheaf_finalize(stmt));
}

static void
workers_call_a_function_one_at_a_time(void **state)
{
    int count = 0;

    assert_ok(sheaf_create_function(*state, "next", 0, SHEAF_UTF8, &count, count_up, NULL, NULL));
    expect(*state, PARALLEL "SELECT count(DISTINCT next()) FROM generate_series(1, 300000)",
           "300000;");
    assert_int_equal(count, 300000);
}

static int
stop_at_third_call(void *count)
{
    return ++*(int *)count >= 3;
}

static void
the_progress_handler_can_interrupt(void **state)
{
    int count = 0;

    assert_ok(sheaf_progress_handler(*state, 1, stop_at_third_call, &count));
    expect_failure(*state,
                   PARALLEL "SELECT sum(value % 2) FROM generate_series(1, 1000000000000000)",
                   SHEAF_INTERRUPT, "interrupted");
    assert_true(count >= 3);
    count = 0;
    assert_ok(sheaf_progress_handler(*state, 0, NULL, NULL));
    expect(*state, "SELECT count(*) FROM generate_series(1, 10000)", "10000;");
    assert_int_equal(count, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(functions_take_and_return_every_type),
        database_test(a_new_definition_reaches_prepared_statements),
        database_test(workers_call_a_function_one_at_a_time),
        database_test(the_progress_handler_can_interrupt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
