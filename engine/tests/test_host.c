/* The library as a guest in a program: what it leaves alone, and how it shares what it takes. */
#include "engine/tests/answers.h"

#include <dirent.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#define WITH_WORKERS                                                        \
    "SET max_parallel_workers_per_gather = 3; SET parallel_setup_cost = 0;" \
    "SET parallel_tuple_cost = 0;"
#define ENDLESS "SELECT value, 'row ' || value FROM generate_series(1, 9000000000000000000)"

static int
count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;

    assert_non_null(tasks);
    for (const struct dirent *task; (task = readdir(tasks)) != NULL;)
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

/* The kernel lists a thread for a moment after it has been joined. */
static void
await_threads(int count)
{
    for (int i = 0; i < 60000 && count_threads() != count; i++)
        usleep(1000);
    assert_int_equal(count_threads(), count);
}

static void
threads_come_when_needed_and_no_handler_ever(void **state)
{
    struct sigaction before[32] = {0}, after = {0};
    sheaf *first = *state, *db;

    /* A sanitizer starts a thread of its own beside the first. */
    expect(first, WITH_WORKERS "SELECT count(*) FROM generate_series(1, 500000)", "500000;");
    int nthreads = count_threads();

    for (int number = 1; number < (int)LENGTH_OF(before); number++)
        sigaction(number, NULL, &before[number]);
    assert_ok(sheaf_open(NULL, &db));
    expect(db, "CREATE TABLE t AS SELECT 1 a; SELECT * FROM t, t u ORDER BY 1", "1|1;");
    assert_int_equal(count_threads(), nthreads);

    /* The other database's idle workers are not this one's. */
    expect(db, WITH_WORKERS "SELECT count(*) FROM generate_series(1, 500000)", "500000;");

    /* A worker that is done before the next is launched is used again, so there may be fewer. */
    assert_in_range(count_threads(), nthreads + 1, nthreads + 3);
    for (int number = 1; number < (int)LENGTH_OF(before); number++) {
        sigaction(number, NULL, &after);
        assert_true(after.sa_handler == before[number].sa_handler);
    }
    assert_ok(sheaf_close(db));
    await_threads(nthreads);
}

static sheaf_int64
bytes_in_use(sheaf *db)
{
    sheaf_stmt *stmt = prepare(db, "SELECT total(own_bytes) FROM sheaf_memory_contexts");

    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    sheaf_int64 size_bytes = sheaf_column_int64(stmt, 0);

    assert_ok(sheaf_finalize(stmt));
    return size_bytes;
}

static void
a_stalled_query_takes_no_more_memory_and_starves_nobody(void **state)
{
    sheaf *other;

    run(*state, WITH_WORKERS);
    sheaf_stmt *endless = prepare(*state, ENDLESS);

    assert_int_equal(sheaf_step(endless), SHEAF_ROW);
    assert_ok(sheaf_connect(*state, &other));
    for (int i = 0; i < 20; i++) {
        usleep(10000);
        assert_int_equal(sheaf_step(endless), SHEAF_ROW);
        assert_in_range(bytes_in_use(other), 1, 16 * MIB);
    }
    int nthreads = count_threads();

    expect(other, WITH_WORKERS "SELECT count(*) FROM generate_series(1, 500000)", "500000;");
    assert_true(count_threads() > nthreads);
    assert_ok(sheaf_finalize(endless));
    assert_ok(sheaf_close(other));
}

static void
the_locale_changes_no_answer(void **state)
{
    /* Turkish has a decimal comma, and no dotted capital for i. */
    if (setlocale(LC_ALL, "tr_TR.UTF-8") == NULL && setlocale(LC_ALL, "de_DE.UTF-8") == NULL)
        skip();
    expect(*state,
           "select 1.5 + '2.25', printf('%.2f %e', 1e3, 0.5), upper('i'), 'I' like 'i', "
           "MIN(2.5), cast(0.1 as text), strftime('%f', '12:00:01.5')",
           "3.75|1000.00 5.000000e-01|I|1|2.5|0.1|01.500;");
    setlocale(LC_ALL, "C");
}

static void
a_missing_handle_or_a_wrong_index_is_an_error_code(void **state)
{
    sheaf_stmt *stmt = prepare(*state, "SELECT ?");
    sheaf *none;
    const int misused[] = {
        sheaf_open("", NULL),
        sheaf_connect(NULL, &none),
        sheaf_connect(*state, NULL),
        sheaf_busy_timeout(NULL, 1),
        sheaf_exec(NULL, "SELECT 1", NULL, NULL, NULL),
        sheaf_clear_bindings(NULL),
        sheaf_append(NULL),
        sheaf_append(stmt),
        sheaf_flush(NULL),
        sheaf_progress_handler(NULL, 1, NULL, NULL),
        sheaf_create_function(NULL, "f", 0, SHEAF_UTF8, NULL, NULL, NULL, NULL),
        sheaf_create_function(*state, NULL, 0, SHEAF_UTF8, NULL, NULL, NULL, NULL),
        sheaf_arrow_export(NULL, NULL),
        sheaf_arrow_import(NULL, "t", NULL),
        sheaf_arrow_import(*state, "t", NULL),
    };

    for (size_t i = 0; i < LENGTH_OF(misused); i++)
        assert_int_equal(misused[i], SHEAF_MISUSE);
    assert_int_equal(sheaf_bind_int(stmt, 0, 1), SHEAF_RANGE);
    assert_int_equal(sheaf_bind_int(stmt, 2, 1), SHEAF_RANGE);
    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    assert_null(sheaf_column_text(stmt, -1));
    assert_int_equal(sheaf_errcode(*state), SHEAF_RANGE);

    /* So no statement can outlive its connection. */
    assert_int_equal(sheaf_close(*state), SHEAF_BUSY);
    assert_int_equal(sheaf_step(stmt), SHEAF_DONE);
    assert_ok(sheaf_finalize(stmt));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(threads_come_when_needed_and_no_handler_ever),
        database_test(a_stalled_query_takes_no_more_memory_and_starves_nobody),
        database_test(the_locale_changes_no_answer),
        database_test(a_missing_handle_or_a_wrong_index_is_an_error_code),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
