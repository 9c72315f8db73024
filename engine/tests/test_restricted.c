/* SET restricted = on: every way in which SQL reaches a file or a limit is closed, and stays so. */
#include "engine/tests/answers.h"
#include "engine/tests/scratch.h"

#define REFUSAL "because restricted is on"

static Scratch scratch;

static int
enter_scratch(void **state)
{
    (void)state;
    scratch = scratch_enter();
    FILE *file = fopen("in.csv", "w");

    return file == NULL || fputs("a\n1\n2\n", file) < 0 || fclose(file) != 0;
}

static int
leave_scratch(void **state)
{
    (void)state;
    scratch_leave(&scratch);
    return 0;
}

static void
expect_refusals(sheaf *db, const char *const *statements, size_t count)
{
    for (size_t i = 0; i < count; i++)
        expect_failure(db, statements[i], SHEAF_ERROR, REFUSAL);
}

static void
no_statement_touches_a_file(void **state)
{
    static const char *const statements[] = {
        "SELECT * FROM 'in.csv'",
        "SELECT * FROM 'missing.csv'",
        "SELECT * FROM '*.csv'",
        "SELECT * FROM read_csv('in.csv', header => true)",
        "SELECT * FROM read_csv('-')",
        "SELECT 1 WHERE 0 AND EXISTS (SELECT * FROM 'in.csv')",
        "WITH c AS (SELECT * FROM 'in.csv') SELECT * FROM c",
        "SELECT * FROM earlier",
        "CREATE VIEW later AS SELECT * FROM 'in.csv'; SELECT * FROM later",
        "PRAGMA table_info(earlier)",
        "EXPLAIN SELECT * FROM 'in.csv'",
        "CREATE TABLE u AS SELECT * FROM 'in.csv'",
        "INSERT INTO t SELECT * FROM 'in.csv'",
        "UPDATE t SET a = (SELECT max(a) FROM 'in.csv')",
        "DELETE FROM t WHERE a IN (SELECT a FROM 'in.csv')",
        "COPY t FROM 'in.csv' (HEADER)",
        "COPY t FROM '-'",
        "COPY t FROM 'missing.parquet'",
        "COPY t FROM 'missing*.json'",
        "EXPLAIN COPY t FROM 'in.csv' (FORMAT parquet)",
        "COPY t TO 'out.csv'",
        "COPY (SELECT 1) TO 'out.csv'",
        "EXPLAIN ANALYZE COPY t TO 'out.csv'",
    };
    sheaf *db = *state;

    run(db, "CREATE TABLE t AS SELECT * FROM 'in.csv';"
            "CREATE VIEW earlier AS SELECT * FROM 'in.csv'; SET restricted = on");
    expect_refusals(db, statements, LENGTH_OF(statements));
    expect_failure(db, "VACUUM INTO 'out.csv'", SHEAF_ERROR, "restricted is on");
    expect_failure(db, "ATTACH 'out.csv' AS other", SHEAF_ERROR, "restricted is on");
    expect_failure(db, "PRAGMA temp_store_directory = '.'", SHEAF_ERROR, "not supported");
    assert_int_equal(access("out.csv", F_OK), -1);
    expect(db, "INSERT INTO t VALUES (3); VACUUM; SELECT sum(a) FROM 't'", "6;");
}

static void
it_holds_for_other_connections_and_prepared_statements(void **state)
{
    sheaf *db = *state, *earlier, *later;

    run(db, "CREATE TABLE t (a)");
    assert_int_equal(sheaf_connect(db, &earlier), SHEAF_OK);
    sheaf_stmt *prepared[] = {prepare(earlier, "SELECT * FROM 'in.csv'"),
                              prepare(earlier, "INSERT INTO t SELECT * FROM 'in.csv'"),
                              prepare(earlier, "COPY t FROM 'in.csv'"),
                              prepare(earlier, "COPY t TO 'out.csv'"),
                              prepare(earlier, "SET memory_limit = '1TB'")};

    run(db, "BEGIN; SET restricted = on; ROLLBACK");
    for (size_t i = 0; i < LENGTH_OF(prepared); i++) {
        assert_int_equal(sheaf_step(prepared[i]), SHEAF_ERROR);
        assert_non_null(strstr(sheaf_errmsg(earlier), REFUSAL));
        sheaf_finalize(prepared[i]);
    }
    assert_int_equal(sheaf_connect(db, &later), SHEAF_OK);
    expect_failure(later, "SELECT * FROM 'in.csv'", SHEAF_ERROR, REFUSAL);
    sheaf_close(earlier);
    sheaf_close(later);
}

static void
limits_only_go_down(void **state)
{
    static const char *const statements[] = {
        "SET restricted = off",
        "RESET restricted",
        "SET restricted TO DEFAULT",
        "SET memory_limit = '65MB'",
        "SET memory_limit = '63MB'",
        "RESET memory_limit",
        "SET min_dynamic_shared_memory = 8",
        "SET dynamic_shared_memory_type = posix",
        "SET huge_pages = on",
        "SET huge_page_size = '1GB'",
        "SET glibc_malloc_max_trim_threshold = '1MB'",
        "SET temp_directory = '.'",
        "SET temp_directory = 'missing'",
        "RESET temp_directory",
        "SET work_mem = '2MB'",
        "SET work_mem = auto",
        "SET temp_file_limit = '2MB'",
        "SET temp_file_limit = -1",
        "SET statement_timeout = '2h'",
        "SET statement_timeout = 0",
        "RESET statement_timeout",
        "SET max_parallel_workers_per_gather = 2",
        "PRAGMA busy_timeout = 11",
    };
    sheaf *db = *state;

    run(db, "SET memory_limit = '64MB'; SET work_mem = '1MB'; SET temp_file_limit = '1MB';"
            "SET statement_timeout = '1h'; SET max_parallel_workers_per_gather = 1;"
            "PRAGMA busy_timeout = 10; SET vector_size = 7; SET restricted = on");
    expect_refusals(db, statements, LENGTH_OF(statements));
    expect(db,
           "SET restricted = on; RESET ALL; SHOW restricted; SHOW memory_limit; SHOW work_mem;"
           "SHOW temp_file_limit; SHOW statement_timeout; SHOW vector_size",
           "on;64MB;1MB;1MB;1h;2048;");
    run(db, "SET work_mem = '64kB'; SET temp_file_limit = 0; SET statement_timeout = '59min';"
            "SET max_parallel_workers_per_gather = 0; PRAGMA busy_timeout = 0");
    expect_failure(db, "SELECT value FROM generate_series(1, 50000) ORDER BY -value", SHEAF_FULL,
                   "temp_file_limit");
}

static void
a_limit_can_be_set_where_there_was_none(void **state)
{
    expect(*state,
           "SET restricted = on; SET statement_timeout = '1h'; SET work_mem = '1GB';"
           "SET temp_file_limit = '1TB'; SHOW statement_timeout",
           "1h;");
}

/* Left to run, each would take the product of two great lengths. */
static void
a_timeout_ends_one_long_call(void **state)
{
    run(*state, "SET statement_timeout = '100ms'; SET restricted = on");
    expect_failure(*state, "SELECT trim(printf('%.999999c', 'a'), printf('%.999999c', 'b') || 'a')",
                   SHEAF_INTERRUPT, "timeout");
    expect_failure(*state, "SELECT printf('%.9999999c', 'a') LIKE printf('%%%.49000cb%%', '_')",
                   SHEAF_INTERRUPT, "timeout");
    expect_failure(*state,
                   "SELECT printf('%.*c', 9999999 + value, 'a') GLOB printf('*%.49000cb*', 'a')"
                   " FROM generate_series(1, 2)",
                   SHEAF_INTERRUPT, "timeout");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(no_statement_touches_a_file),
        database_test(it_holds_for_other_connections_and_prepared_statements),
        database_test(limits_only_go_down),
        database_test(a_timeout_ends_one_long_call),
        database_test(a_limit_can_be_set_where_there_was_none),
    };

    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
