/* Files that are larger than the start from which types are guessed. No guess may ever show. */
#include "engine/tests/csv_files.h"

#include <stdatomic.h>
#include <sys/stat.h>

#define NROWS 30000

/* Each test runs serially, in parallel with small morsels, and without fast paths. */
static const char *const SETUPS[] = {
    "SET max_parallel_workers_per_gather = 0",
    "SET max_parallel_workers_per_gather = 3; SET morsel_size = 200; SET parallel_setup_cost = 0",
    "SET enable_fast_paths = off",
};

/* A new connection for each, since one that has read the file remembers its types. */
static void
expect_afresh(const char *sql, const char *rows, const char *notice)
{
    for (size_t i = 0; i < LENGTH_OF(SETUPS); i++) {
        sheaf *db;

        assert_int_equal(sheaf_open(":memory:", &db), SHEAF_OK);
        run(db, "%s", SETUPS[i]);
        expect(db, sql, rows);
        expect_notice(db, notice);
        assert_int_equal(sheaf_close(db), SHEAF_OK);
    }
}

static void
the_last_row_can_change_a_type(void **state)
{
    (void)state;
    write_rows("t.csv", "zip,n\n", "%d,%d\n", NROWS, "00420,2.75\n");
    expect_afresh("SELECT zip, typeof(zip), n FROM 't.csv' LIMIT 2", "1|text|1.0;2|text|2.0;",
                  NULL);
    expect_afresh("SELECT max(zip), min(zip), sum(n / 2) FROM 't.csv'", "9999|00420|225007501.375;",
                  NULL);
    expect_afresh("SELECT n FROM 't.csv' WHERE zip = 420", "420.0;", NULL);
    expect_afresh("SELECT count(*) FROM 't.csv' WHERE zip < 2", "11112;", NULL);
    expect_afresh("SELECT a.n FROM 't.csv' a JOIN 't.csv' b USING (zip) WHERE b.n = 2.75", "2.75;",
                  NULL);
    expect_afresh("SELECT (SELECT n FROM 't.csv' LIMIT 1)", "1.0;", NULL);
    expect_afresh("CREATE TABLE t AS SELECT * FROM 't.csv' LIMIT 1; SELECT *, typeof(zip) FROM t",
                  "1|1.0|text;", NULL);

    /* As integers, these would overflow in the first rows. */
    expect_afresh("SELECT sum(n * 100000000000000) > 0 FROM 't.csv'", "1;", NULL);
}

static void
late_values_get_their_notices(void **state)
{
    (void)state;
    write_rows("t.csv", "a,b\n", "%d,%d\n", NROWS, "1,first\n2,second\n");
    expect_afresh("SELECT max(b) FROM 't.csv'", "second;",
                  "column b, which has 'first', stays text");
    expect_afresh("SELECT b FROM 't.csv' LIMIT 1", "1;", "column b, which has 'first', stays text");
    expect_afresh("SELECT max(a) FROM 't.csv'", "30000;", NULL);

    write_rows("t.csv", "a,b,day\n", "%d,%d,1/2/2024\n", NROWS, "");
    expect_afresh("SELECT min(day) FROM 't.csv'", "1/2/2024;", "date_order");
    write_rows("t.csv", "a,b,day\n", "%d,%d,1/2/2024\n", NROWS, "0,0,13/2/2024\n");
    expect_afresh("SELECT min(day) FROM 't.csv'", "2024-02-01;", NULL);
    expect_afresh("SELECT max(a) FROM 't.csv'", "30000;", NULL);

    write_rows("t.csv", "a,b,late\n", "%d,%d,\n", NROWS, "0,0,5\n");
    expect_afresh("SELECT typeof(max(late)) FROM 't.csv'", "integer;", NULL);
}

static void
columns_that_are_not_named_can_matter(void **state)
{
    (void)state;

    /* Only the last value of b says that the points in a part thousands. */
    write_rows("t.csv", "a;b;c\n", "1.234;%d;%d\n", NROWS, "1.234;2,5;0\n");
    expect_afresh("SELECT max(a) FROM 't.csv'", "1234;", NULL);

    /* The first row looks like data until no column is left that has only numbers. */
    write_rows("t.csv", "1,2\n", "%d,%d\n", NROWS, "");
    expect_afresh("SELECT count(column1) FROM 't.csv'", "30001;", "read as data");
    write_rows("t.csv", "1,2\n", "%d,%d\n", NROWS, "007,007\n");
    expect_afresh("SELECT count(*) FROM 't.csv'", "30001;", NULL);
    expect_afresh("SELECT min(\"2\") FROM 't.csv'", "007;", NULL);
}

static void
the_first_fault_comes_before_any_row(void **state)
{
    write_rows("t.csv", "a,b\n", "%d,\"x\n%d\"\n", NROWS, "1,\"x\"y\n1,2,3\n");
    for (size_t i = 0; i < LENGTH_OF(SETUPS); i++) {
        run(*state, "%s", SETUPS[i]);
        expect_failure(*state, "SELECT a FROM 't.csv' LIMIT 1", SHEAF_ERROR,
                       "line 60002, column 2");
        expect_failure(*state, "SELECT count(*) FROM 't.csv'", SHEAF_ERROR, "line 60002, column 2");
    }
    expect_failure(*state, "SELECT c FROM 't.csv'", SHEAF_ERROR, "no such column: c");

    sheaf_stmt *stmt = prepare(*state, "SELECT a FROM 't.csv'");

    assert_null(sheaf_column_decltype(stmt, 0));
    assert_non_null(strstr(sheaf_errmsg(*state), "line 60002"));
    assert_int_equal(sheaf_step(stmt), SHEAF_ERROR);
    assert_non_null(strstr(sheaf_errmsg(*state), "line 60002"));
    sheaf_finalize(stmt);
}

static void
a_declared_type_is_never_a_guess(void **state)
{
    write_rows("t.csv", "zip,n\n", "%d,%d\n", NROWS, "00420,2.75\n");

    sheaf_stmt *stmt = prepare(*state, "SELECT * FROM 't.csv'");
    const char *name = sheaf_column_name(stmt, 0);

    assert_string_equal(sheaf_column_decltype(stmt, 0), "TEXT");
    assert_string_equal(sheaf_column_decltype(stmt, 1), "REAL");
    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    assert_int_equal(sheaf_column_type(stmt, 1), SHEAF_FLOAT);
    assert_string_equal(name, "zip");
    sheaf_finalize(stmt);
}

static void
each_run_sees_the_file_as_it_is(void **state)
{
    write_rows("t.csv", "zip,n\n", "%d,%d\n", NROWS, "");

    sheaf_stmt *stmt = prepare(*state, "SELECT min(n) FROM 't.csv'");

    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    assert_int_equal(sheaf_column_type(stmt, 0), SHEAF_INTEGER);
    sheaf_reset(stmt);
    write_rows("t.csv", "zip,n\n", "%d,%d\n", NROWS, "0,0.5\n");
    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
    assert_true(sheaf_column_double(stmt, 0) == 0.5);
    sheaf_finalize(stmt);
}

static void
wide_rows_need_little_memory(void **state)
{
    FILE *file = fopen("t.csv", "we");

    for (int row = 0; row <= 150; row++) {
        for (int i = 1; i <= 2000; i++)
            fprintf(file, row == 0 ? "c%d%c" : "%d.5%c", row + i, i < 2000 ? ',' : '\n');
    }
    assert_int_equal(fclose(file), 0);
    run(*state, "%s; SET memory_limit = '8MB'", SETUPS[1]);
    expect(*state, "SELECT count(*), max(c2000) FROM 't.csv'", "150|2150.5;");
    run(*state, "SET memory_limit = '32MB'; COPY (SELECT * FROM 't.csv') TO 'out.csv' (HEADER)");
    expect(*state, "SELECT c1999 FROM 'out.csv' LIMIT 1 OFFSET 149", "2149.5;");
}

static void
count_call(sheaf_context *context, int nargs, sheaf_value **args)
{
    (void)nargs;
    atomic_fetch_add((_Atomic int *)sheaf_user_data(context), 1);
    sheaf_result_value(context, args[0]);
}

static void
a_host_function_sees_each_row_once(void **state)
{
    _Atomic int ncalls = 0;

    write_rows("t.csv", "zip,n\n", "%d,%d\n", NROWS, "00420,2.75\n");
    assert_int_equal(sheaf_create_function(*state, "seen", 1, SHEAF_UTF8 | SHEAF_DETERMINISTIC,
                                           (void *)&ncalls, count_call, NULL, NULL),
                     SHEAF_OK);
    expect(*state, "SELECT min(seen(zip)) FROM 't.csv'", "00420;");
    assert_int_equal(ncalls, NROWS + 1);
}

static void
a_pipe_is_read_once(void **state)
{
    char sql[80];

    write_rows("t.csv", "zip,n\n", "%d,%d\n", NROWS, "00420,2.75\n");

    FILE *pipe = popen("cat t.csv", "re"); // NOLINT(cert-env33-c): the command is a constant

    snprintf(sql, sizeof sql, "SELECT min(zip), count(*) FROM '/dev/fd/%d'", fileno(pipe));
    expect(*state, sql, "00420|30001;");
    assert_int_equal(pclose(pipe), 0);
}

static void
a_preview_says_so_and_stores_nothing(void **state)
{
    write_rows("t.csv", "zip,n\n", "%d,%d\n", 12 * NROWS, "00420,2.75\n1,2,3\n");
    run(*state, "SET csv_preview = on");
    expect(*state, "SELECT n, typeof(zip) FROM 't.csv' LIMIT 1", "1|integer;");
    expect_notice(*state, "csv_preview");
    expect(*state, "SELECT n FROM 't.csv' LIMIT 2 OFFSET 50000", "50001;50002;");

    static const char *const NO_PREVIEWS[] = {
        "SELECT n FROM 't.csv' WHERE n > 1 LIMIT 1",
        "SELECT max(n) FROM 't.csv' LIMIT 1",
        "SELECT n FROM 't.csv' ORDER BY 1 LIMIT 1",
        "SELECT n, row_number() OVER () FROM 't.csv' LIMIT 1",
        "SELECT n FROM 't.csv' LIMIT -1",
        "CREATE TABLE t AS SELECT * FROM 't.csv' LIMIT 1",
        "COPY (SELECT * FROM 't.csv' LIMIT 1) TO 'out.csv'",
        "SET csv_preview = off; SELECT n FROM 't.csv' LIMIT 1",
    };
    for (size_t i = 0; i < LENGTH_OF(NO_PREVIEWS); i++)
        expect_failure(*state, NO_PREVIEWS[i], SHEAF_ERROR, "expected 2 fields but found 3");

    write_rows("t.csv", "zip,n\n", "%d,%d\n", NROWS, "00420,2.75\n");
    expect(*state, "SET csv_preview = on; SELECT n FROM 't.csv' LIMIT 1", "1.0;");
    expect_notice(*state, NULL);
}

static void
types_are_remembered_until_the_file_changes(void **state)
{
    struct stat status;

    write_rows("t.csv", "zip,n\n", "%d,%d\n", 12 * NROWS, "00420,2.75\n");
    assert_int_equal(stat("t.csv", &status), 0);
    usleep(status.st_ctim.tv_nsec != 0 ? 100000 : 3000000); /* a fresh file is not remembered */
    expect(*state, "SELECT min(n) FROM 't.csv'", "1.0;");

    /* What is known needs no preview. */
    expect(*state, "SET csv_preview = on; SELECT n FROM 't.csv' LIMIT 1", "1.0;");
    expect_notice(*state, NULL);
    expect(*state, "SELECT typeof(zip) FROM 't.csv' LIMIT 1", "integer;");
    expect(*state, "SELECT min(n) FROM read_csv('t.csv', null => '2.75')", "1;");

    /* The same size, and the same time of modification. */
    write_rows("t.csv", "zip,n\n", "%d,%d\n", 12 * NROWS, "00420,2275\n");
    assert_int_equal(
        utimensat(AT_FDCWD, "t.csv", (struct timespec[]){status.st_atim, status.st_mtim}, 0), 0);
    expect(*state, "SELECT min(n) FROM 't.csv'", "1;");
}

static void
many_files_keep_their_order(void **state)
{
    char path[32], row[32];

    for (int i = 10; i < 50; i++) {
        snprintf(path, sizeof path, "part%d.csv", i);
        snprintf(row, sizeof row, i % 2 == 0 ? "%d,%%d\n" : "%%d,%d\n", i);

        /* One is empty, and one is so large that threads share it. */
        write_rows(path, i % 2 == 0 ? "file,n\n" : "n,file\n", row,
                   i == 30   ? 16 * NROWS
                   : i == 20 ? 0
                             : i,
                   "");
    }
    expect_afresh("SELECT count(*), sum(step < 0) FROM (SELECT file * 1000000 + n - "
                  "lag(file * 1000000 + n) OVER () AS step FROM 'part*.csv')",
                  "481130|0;", NULL);
    expect_afresh("SELECT * FROM 'part*.csv' LIMIT 2 OFFSET 481120", "49|40;49|41;", NULL);
    assert_int_equal(unlink("part30.csv"), 0);

    write_rows("part60.csv", "Monthly report\nfile,n\n", "60,%d\n", 2, "");
    expect_afresh("SELECT max(n) FROM 'part*.csv'", "49;", "part60.csv: all above line 2");
    write_rows("part60.csv", "file,n\n", "60,%d.5\n", 2, "");
    expect_afresh("SELECT max(n) FROM 'part*.csv'", "49.0;", NULL);
    write_rows("part45.csv", "file,other\n", "45,%d\n", 2, "");
    write_rows("part46.csv", "file,n\n", "%d\n", 2, "");
    run(*state, "%s", SETUPS[1]);
    expect_failure(*state, "SELECT n FROM 'part*.csv' LIMIT 1", SHEAF_ERROR,
                   "part45.csv: its header");
}

static void
a_late_character_decides_the_encoding(void **state)
{
    (void)state;
    write_rows("t.csv", "n,name\n", "%d,x%d\n", 4 * NROWS, "0,\xe9\n");
    FILE *file = fopen("t.csv", "ae");

    for (int i = 0; i < 5 * NROWS; i++)
        fputs(i == NROWS ? "0,\xc3\xa9\n" : "1,abc\n", file);
    fclose(file);
    expect_afresh("SELECT name FROM 't.csv' WHERE n = 0", "é;Ã©;", NULL);
}

static void
memory_does_not_grow_with_the_file(void **state)
{
    write_rows("t.csv", "a,b,c\n", "%d,%d.25,some text that makes the row about as long as most\n",
               8 * NROWS, "");
    run(*state, "SET memory_limit = '4MB'; SET max_parallel_workers_per_gather = 3");
    expect(*state, "SELECT a FROM 't.csv' LIMIT 1", "1;");
    expect(*state, "SELECT count(*), sum(b) FROM 't.csv' WHERE a > 0", "240000|28800180000.0;");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_row_can_change_a_type),
        cmocka_unit_test(late_values_get_their_notices),
        cmocka_unit_test(columns_that_are_not_named_can_matter),
        database_test(the_first_fault_comes_before_any_row),
        database_test(a_declared_type_is_never_a_guess),
        database_test(each_run_sees_the_file_as_it_is),
        database_test(wide_rows_need_little_memory),
        database_test(a_host_function_sees_each_row_once),
        database_test(a_pipe_is_read_once),
        database_test(a_preview_says_so_and_stores_nothing),
        database_test(types_are_remembered_until_the_file_changes),
        database_test(many_files_keep_their_order),
        cmocka_unit_test(a_late_character_decides_the_encoding),
        database_test(memory_does_not_grow_with_the_file),
    };
    Scratch scratch = scratch_enter();
    int nfailed = cmocka_run_group_tests(tests, NULL, NULL);

    scratch_leave(&scratch);
    return nfailed;
}
