/* The program's code inside a query: functions, aggregates and the progress handler. */
#include "engine/connection.h"
#include "engine/tests/answers.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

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

    /* It also wins over the SQL for analysis, but not over syntax that only stands for a call. */
    static const char *const NAMES[] = {"rollup",  "cube",     "grouping", "count_if",  "any_value",
                                        "extract", "try_cast", "greatest", "date_part", "like"};

    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        assert_ok(sheaf_create_function(*state, NAMES[i], -1, pure, NULL, describe, NULL, NULL));
    expect(*state,
           "SELECT grouping('a'), count_if('b'), any_value('c'), extract('d'), "
           "try_cast('e'), greatest('f')",
           "[3:1:a]|[3:1:b]|[3:1:c]|[3:1:d]|[3:1:e]|[3:1:f];");
    expect(*state, "SELECT count(*) FROM (SELECT 1 AS a) GROUP BY rollup(a), cube(a)", "1;");
    expect(*state, "SELECT 'a' ILIKE 'A', extract(day FROM '2024-01-31')", "1|31;");
    assert_int_equal(sheaf_create_function(*state, "g", 1, 0, NULL, NULL, halve, NULL),
                     SHEAF_MISUSE);
    assert_int_equal(sheaf_create_function(*state, "g", 999, 0, NULL, halve, NULL, NULL),
                     SHEAF_MISUSE);
}

static void
is_negative(sheaf_context *context, int nargs, sheaf_value **args)
{
    sheaf_result_int(context, nargs > 0 && signbit(sheaf_value_double(args[0])));
}

/* The planner knows what the built-in pow() does with a zero, and nothing of this one. */
static void
a_function_may_tell_zeros_apart_whatever_its_name(void **state)
{
    int pure = SHEAF_UTF8 | SHEAF_DETERMINISTIC;

    assert_ok(sheaf_create_function(*state, "pow", -1, pure, NULL, is_negative, NULL, NULL));
    assert_ok(sheaf_create_function(*state, "negative", 1, pure, NULL, is_negative, NULL, NULL));
    expect(*state, "SELECT pow(), pow(-2)", "0|1;");
    run(*state, "CREATE TABLE z AS SELECT value %% 20 AS k, iif(value %% 3, 0.0, -1 * 0.0) AS x "
                "FROM generate_series(1, 9000);"
                "CREATE TABLE few AS SELECT value AS id, value %% 20 AS k "
                "FROM generate_series(1, 100)");
    expect(*state, "SELECT sum(negative((SELECT max(z.x * id) FROM few WHERE few.k = z.k))) FROM z",
           "3000;");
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

/* Where and when callbacks were called. */
typedef struct Witness {
    pthread_t caller;
    _Atomic int ncalls, nelsewhere;
} Witness;

static int
note_call(void *argument)
{
    Witness *witness = argument;

    witness->ncalls++;
    witness->nelsewhere += !pthread_equal(pthread_self(), witness->caller);
    return 0;
}

static void
witnessed(sheaf_context *context, int nargs, sheaf_value **args)
{
    (void)nargs;
    note_call(sheaf_user_data(context));
    sheaf_result_int64(context, sheaf_value_int64(args[0]));
}

/* Workers would go on searching for rows after the first step. */
static void
expect_no_call_between_steps(sheaf *db, Witness *witness, const char *column)
{
    char sql[128];

    run(db, PARALLEL "SET parallel_tuple_cost = 0");
    snprintf(sql, sizeof sql,
             "SELECT 1 FROM generate_series(1, 1000000000000) WHERE %s %% 1000000007 = 1", column);
    sheaf_stmt *stmt = prepare(db, sql);

    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    int ncalls = witness->ncalls;

    usleep(50000);
    int nlater = witness->ncalls - ncalls;

    assert_ok(sheaf_finalize(stmt));
    assert_int_equal(nlater, 0);
}

static void
a_function_runs_within_a_step_on_its_thread(void **state)
{
    Witness witness = {.caller = pthread_self()};
    int flags = SHEAF_UTF8 | SHEAF_DETERMINISTIC;

    assert_ok(sheaf_create_function(*state, "f", 1, flags, &witness, witnessed, NULL, NULL));
    expect_no_call_between_steps(*state, &witness, "f(value)");
    expect(*state, "SELECT sum(f(value)) FROM generate_series(1, 400000)", "80000200000;");
    assert_int_equal(witness.nelsewhere, 0);

    /* A join has the planner try its conditions on a sample of the rows. */
    run(*state, "CREATE TABLE t AS SELECT value AS k FROM generate_series(1, 20000)");
    witness.ncalls = 0;
    assert_ok(
        sheaf_finalize(prepare(*state, "SELECT 1 FROM t JOIN t u USING (k) WHERE f(t.k) > 5")));
    assert_int_equal(witness.ncalls, 0);
}

static void
so_does_one_in_a_check_or_a_default(void **state)
{
    Witness witness = {.caller = pthread_self()};

    assert_ok(sheaf_create_function(*state, "f", 1, SHEAF_UTF8, &witness, witnessed, NULL, NULL));
    expect(*state,
           PARALLEL
           "CREATE TABLE t(a CHECK (f(a) > 0), b DEFAULT (f(2)));"
           "INSERT INTO t(a) SELECT value FROM generate_series(1, 300000); SELECT sum(b) FROM t",
           "600000;");
    assert_int_equal(witness.ncalls, 600000);
    assert_int_equal(witness.nelsewhere, 0);
}

static void
a_thread_safe_function_runs_on_the_workers(void **state)
{
    Witness witness = {.caller = pthread_self()};

    assert_ok(
        sheaf_create_function(*state, "f", 1, SHEAF_THREADSAFE, &witness, witnessed, NULL, NULL));
    expect(*state,
           PARALLEL "SET parallel_tuple_cost = 0; SET parallel_leader_participation = off;"
                    "SELECT f(value) FROM generate_series(1, 300000) WHERE value % 200000 = 0",
           "200000;");
    assert_int_not_equal(witness.nelsewhere, 0);
}

static void
the_progress_handler_rests_between_steps(void **state)
{
    Witness witness = {.caller = pthread_self()};

    assert_ok(sheaf_progress_handler(*state, 1, note_call, &witness));
    expect_no_call_between_steps(*state, &witness, "value");
}

/* Each gives the result code of what it tries. */
static void
try_sql(sheaf_context *context, int nargs, sheaf_value **args)
{
    const char *sql = (const char *)sheaf_value_text(args[0]);

    (void)nargs;
    sheaf_result_int(context, sheaf_exec(sheaf_context_db_handle(context), sql, NULL, NULL, NULL));
}

static void
try_own_statement(sheaf_context *context, int nargs, sheaf_value **args)
{
    sheaf_stmt *own = *(sheaf_stmt **)sheaf_user_data(context);

    (void)nargs, (void)args;
    sheaf_result_int(context, sheaf_step(own) & sheaf_reset(own) & sheaf_finalize(own));
}

static void
a_function_cannot_disturb_the_statement_that_calls_it(void **state)
{
    sheaf_stmt *stmt;

    assert_ok(sheaf_create_function(*state, "try", 1, SHEAF_UTF8, NULL, try_sql, NULL, NULL));
    expect(*state,
           "CREATE TABLE t(a); SELECT try('INSERT INTO t VALUES (7)'); BEGIN;"
           "INSERT INTO t VALUES (try('DELETE FROM t')), (try('COMMIT')), (try('SELECT * FROM t'));"
           "COMMIT; SELECT a FROM t",
           "0;7;21;21;0;");
    assert_ok(sheaf_create_function(*state, "own", 0, 0, &stmt, try_own_statement, NULL, NULL));
    stmt = prepare(*state, "SELECT own()");
    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    assert_int_equal(sheaf_column_int(stmt, 0), SHEAF_MISUSE);
    assert_ok(sheaf_finalize(stmt));
}

/* digest(x) depends on every value and on their order. It counts the states that are open. */
typedef struct Digest {
    uint64_t hash;
    bool is_open;
} Digest;

static uint64_t
hash_text(uint64_t hash, const unsigned char *text)
{
    for (; text != NULL && *text != '\0'; text++)
        hash = hash * 1000003 + *text;
    return hash;
}

static void
digest_step(sheaf_context *context, int nargs, sheaf_value **args)
{
    Digest *digest = sheaf_aggregate_context(context, sizeof *digest);

    if (digest == NULL)
        return;
    *(int *)sheaf_user_data(context) += !digest->is_open;
    digest->is_open = true;
    digest->hash = hash_text(digest->hash, sheaf_value_text(args[0]));
    if (nargs == 2 && sheaf_value_int(args[1]))
        sheaf_interrupt(sheaf_context_db_handle(context));
}

static void
digest_final(sheaf_context *context)
{
    const Digest *digest = sheaf_aggregate_context(context, 0);

    *(int *)sheaf_user_data(context) -= digest != NULL;
    sheaf_result_int64(context, digest != NULL ? (sheaf_int64)digest->hash : 0);
}

static void
digest_of_text(sheaf_context *context, int nargs, sheaf_value **args)
{
    (void)nargs;
    sheaf_result_int64(context, (sheaf_int64)hash_text(0, sheaf_value_text(args[0])));
}

static void
define_digest(sheaf *db, int *nopen)
{
    assert_ok(sheaf_create_function(db, "digest", -1, 0, nopen, NULL, digest_step, digest_final));
    assert_ok(sheaf_create_function(db, "digest_of", 1, 0, NULL, digest_of_text, NULL, NULL));
}

static void
an_aggregate_gets_its_rows_in_the_order_of_group_concat(void **state)
{
    static const char *const SETTINGS[] = {
        PARALLEL,
        "SET work_mem = '64kB'",
        "SET work_mem = '300kB'; SET vector_size = 17; SET morsel_size = 40",
    };
    static const char *const KEYS[] = {"0 * n", "n % 3", "iif(n % 2, n % 6, n % 2003)"};
    static const char *const CALLS[] = {"v)", "DISTINCT v)", "v ORDER BY n % 10 DESC, -n)",
                                        "v) FILTER (WHERE n % 5)",
                                        "DISTINCT v ORDER BY v) FILTER (WHERE n % 5)"};
    char sql[512];
    int nopen = 0;

    define_digest(*state, &nopen);
    run(*state, "CREATE TABLE t AS SELECT n, iif(n %% 9, 'value ' || (n * 7919 %% 5003), NULL) v "
                "FROM generate_series(1, 20000) n");
    for (size_t s = 0; s < LENGTH_OF(SETTINGS); s++) {
        run(*state, "%s", SETTINGS[s]);
        for (size_t i = 0; i < LENGTH_OF(KEYS) * LENGTH_OF(CALLS); i++) {
            const char *call = CALLS[i % LENGTH_OF(CALLS)];

            snprintf(sql, sizeof sql,
                     "SELECT min(same) FROM (SELECT digest(%s = digest_of(replace(group_concat(%s,"
                     "',', '')) same FROM t GROUP BY %s)",
                     call, call, KEYS[i / LENGTH_OF(CALLS)]);
            expect(*state, sql, "1;");
        }
    }
    assert_int_equal(nopen, 0);
}

/* A left join would give NULL where there is no group, and the host's result over no rows is 0. */
static void
a_correlated_aggregate_of_no_rows_is_run(void **state)
{
    int nopen = 0;

    define_digest(*state, &nopen);
    run(*state, "CREATE TABLE t AS SELECT n FROM generate_series(1, 2000) n");
    expect(*state, "SELECT sum((SELECT digest(n) FROM t WHERE n = o.n + 1500) IS 0) FROM t o",
           "1500;");
}

static int64_t
digest_of_series(int step)
{
    uint64_t hash = 0;
    char text[256];

    for (int n = step; n <= 200000; n += step) {
        snprintf(text, sizeof text, "%200d", n);
        hash = hash_text(hash, (const unsigned char *)text);
    }
    return (int64_t)hash;
}

/* Held whole, the texts would take 40MB. */
static void
an_aggregate_spills_a_long_group(void **state)
{
    char expected[32];
    int nopen = 0;

    define_digest(*state, &nopen);
    run(*state, "SET memory_limit = '16MB'; CREATE VIEW v AS "
                "SELECT n, printf('%%200d', n) text FROM generate_series(1, 200000) n");
    snprintf(expected, sizeof expected, "%" PRId64 ";", digest_of_series(1));
    expect(*state, "SELECT digest(text) FROM v", expected);

    /* Half the rows are groups of their own, so the table gives up on finding their groups. */
    snprintf(expected, sizeof expected, "%" PRId64 ";", digest_of_series(2));
    expect(*state, "SELECT digest(text) FROM v GROUP BY iif(n % 2, n, 0) HAVING count(*) > 1",
           expected);
}

static void
an_interrupted_aggregate_is_finalised(void **state)
{
    int nopen = 0;

    define_digest(*state, &nopen);
    expect_failure(*state, "SELECT digest(n, n = 5) FROM generate_series(1, 20000) n",
                   SHEAF_INTERRUPT, "interrupted");
    assert_int_equal(nopen, 0);
}

static void
an_aggregate_without_memory_is_finalised(void **state)
{
    Dsm *dsm = ((sheaf *)*state)->database->dsm;
    const char *sql =
        "SELECT digest(n), digest(DISTINCT n) FROM generate_series(1, 300) n GROUP BY n % 2";
    int nopen = 0, code = SHEAF_NOMEM;
    uint64_t nth = 0;

    define_digest(*state, &nopen);
    while (code == SHEAF_NOMEM) {
        dsm_plan_fault(dsm, ++nth, true);
        code = sheaf_exec(*state, sql, NULL, NULL, NULL);
        dsm_plan_fault(dsm, 0, false);
        assert_int_equal(nopen, 0);
    }
    assert_ok(code);
    assert_true(nth > 1);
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
    assert_ok(sheaf_progress_handler(*state, 0, stop_at_third_call, &count));
    expect(*state, "SELECT count(*) FROM generate_series(1, 10000)", "10000;");
    assert_int_equal(count, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(functions_take_and_return_every_type),
        database_test(a_function_may_tell_zeros_apart_whatever_its_name),
        database_test(a_new_definition_reaches_prepared_statements),
        database_test(a_function_runs_within_a_step_on_its_thread),
        database_test(so_does_one_in_a_check_or_a_default),
        database_test(a_thread_safe_function_runs_on_the_workers),
        database_test(the_progress_handler_rests_between_steps),
        database_test(a_function_cannot_disturb_the_statement_that_calls_it),
        database_test(an_aggregate_gets_its_rows_in_the_order_of_group_concat),
        database_test(an_aggregate_spills_a_long_group),
        database_test(a_correlated_aggregate_of_no_rows_is_run),
        database_test(an_interrupted_aggregate_is_finalised),
        database_test(an_aggregate_without_memory_is_finalised),
        database_test(the_progress_handler_can_interrupt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
