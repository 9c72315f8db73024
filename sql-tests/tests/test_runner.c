/* The runner fails what it should, and the shrinker shrinks. */
#include "repl/tests/spawn.h"
#include "sql-tests/generator/shrink.h"

/* The runner's report on a file that must fail. */
static const char *
failure_of(const char *name, const char *text)
{
    write_file(name, text);

    Finished run = run_program("", ARGV("sql-test", "--config", "base,serial", name));

    assert_int_equal(run.status, 1);
    return run.out;
}

static void
every_directive_can_pass(void **state)
{
    (void)state;
    write_file("good.sql", "-- @file in.csv 1,a\\x41\\n\nCREATE TABLE t(a UNIQUE, b);\n"
                           "COPY t FROM '$SCRATCH/in.csv';\n"
                           "-- @row aA|NULL\nSELECT b, NULL FROM t;\n"
                           "-- @empty\nSELECT 1 WHERE 0;\n"
                           "-- @error UNIQUE\nINSERT INTO t SELECT * FROM t;\n"
                           "-- @refuse row value\nSELECT (1, 2) = (1, 2);\n"
                           "-- @with work_mem=3MB\n-- @contains 3MB\nSHOW work_mem;\n"
                           "-- @lacks 3MB\nSHOW work_mem;\n"
                           "-- @unchecked\nSELECT random();\n");

    Finished run = run_program("", ARGV("sql-test", "good.sql"));

    assert_string_equal(run.out, "9 passed, 0 failed\n");
    assert_int_equal(run.status, 0);
}

static void
every_directive_can_fail(void **state)
{
    static const char *const CASES[][2] = {
        {"SELECT 1;\n\nSELECT nope;", "bad.sql:3: [base] failed: no such column"},
        {"-- @row 2\nSELECT 1;", "expected the rows\n2\nbut the output is\n1"},
        {"-- @empty\nSELECT 1;", "expected the rows"},
        {"-- @row 2048\nSHOW vector_size;", "[serial] expected the rows"},
        {"-- @error x\nSELECT 1;", "succeeded, but should fail"},
        {"-- @error other\nSELECT nope;", "not with \"other\""},
        {"-- @error row value\nSELECT (1, 2) = (1, 2);", "SQLite runs what sheaf fails"},
        {"-- @contains Sort\nEXPLAIN SELECT 1;", "expected \"Sort\""},
        {"-- @lacks 1\nSELECT 1;", "expected no \"1\""},
        {"SELECT random();", "cannot be checked"},
        {"-- @rwo 1\nSELECT 1;", "unknown directive"},
        {"SELECT 1;\n-- @row 1\n", "no statement after it"},
        {"", "0 passed, 0 failed"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(CASES); i++)
        assert_contains(failure_of("bad.sql", CASES[i][0]), CASES[i][1]);
}

static void
a_hang_is_reported_with_its_statement(void **state)
{
    (void)state;
    write_file("slow.sql", "SELECT sum(n % 3) FROM generate_series(1, 1000000000000) n;");
    setenv("TMPDIR", ".", 1); /* a file that is killed leaves its scratch folder */

    Finished run =
        run_program("", ARGV("sql-test", "--config", "base", "--timeout", "1", "slow.sql"));

    assert_int_equal(run.status, 1);
    assert_contains(run.out, "slow.sql:1: [base] timed out\n  in: SELECT sum");
}

static void
a_run_without_spills_proves_nothing(void **state)
{
    (void)state;
    write_file("small.sql", "SELECT 1;");

    Finished run = run_program("", ARGV("sql-test", "--prove", "--config", "spill", "small.sql"));

    assert_int_equal(run.status, 1);
    assert_contains(run.out, "nothing spilled");
}

static void
a_large_script_still_spills_and_runs_without_fast_paths(void **state)
{
    (void)state;
    write_file("large.sql", "-- @large\nSELECT n FROM generate_series(1, 20000) n ORDER BY -n;");

    Finished run = run_program("", ARGV("sql-test", "--prove", "--config", "spill", "large.sql"));

    assert_contains(run.out, "2 passed, 0 failed");
    run = run_program("", ARGV("sql-test", "--config", "general", "large.sql"));
    assert_contains(run.out, "1 passed, 0 failed");
    run = run_program("", ARGV("sql-test", "--config", "tiny", "large.sql"));
    assert_contains(run.out, "0 passed, 0 failed");
}

static void
logic_tests_are_read_by_their_rules(void **state)
{
    (void)state;
    write_file("good.test", "statement ok\nCREATE TABLE t(a); INSERT INTO t VALUES (2), (10)\n\n"
                            "statement error\nSELECT nope\n\n"
                            "onlyif mysql # not here\nquery I\nSELECT 1\n----\n2\n\n"
                            "query IRT rowsort\nSELECT a + 4294967296, a, char(233) FROM t\n----\n"
                            "10\n10.000\n@@\n2\n2.000\n@@\n\n"
                            "query TT valuesort\nSELECT NULL, ''\n----\n(empty)\nNULL\n\n"
                            "query I nosort\nSELECT 1\n----\n"
                            "1 values hashing to b026324c6904b2a9cb4b88d6d61c81d1\n\n"
                            "halt\n\nstatement ok\nnonsense\n");
    assert_contains(run_program("", ARGV("sql-test", "--config", "base,sqlite", "good.test")).out,
                    "10 passed, 0 failed");
    assert_contains(failure_of("bad.test",
                               "query I\nSELECT 1\n----\n2\n\nquery I\nSELECT 2\n----\n"
                               "1 values hashing to b026324c6904b2a9cb4b88d6d61c81d1\n"),
                    "      4  wrong answer");
    assert_contains(failure_of("bad.test", "statement error\nSELECT 1\n"), "should fail");
    assert_contains(failure_of("bad.test", "query I\nSELECT a\n----\n1\n"), "no such column");
}

static bool
has_both_culprits(const char *plain, void *unused)
{
    (void)unused;
    return strstr(plain, "row 2;") && strstr(plain, "bad()");
}

static void
shrinking_keeps_only_what_fails(void **state)
{
    Buffer marked = {0}, plain = {0};

    (void)state;
    buffer_put(&marked, OPTIONAL OPTIONAL "row 1;" END OPTIONAL "row 2;" END END);
    buffer_put(&marked,
               QUERY "outer (" QUERY "select " EXPRESSION "f(" EXPRESSION "1 + 2" END ", ");
    buffer_put(&marked, EXPRESSION "bad()" END ")" END ", " EXPRESSION "other" END);
    buffer_put(&marked, OPTIONAL " where" END END ")" END OPTIONAL "later" END);
    shrink(&marked, 100, has_both_culprits, NULL);
    marks_strip(marked.bytes, &plain);
    assert_string_equal(plain.bytes, "row 2;select bad(), 1");
    buffer_free(&marked);
    buffer_free(&plain);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_directive_can_pass),
        cmocka_unit_test(every_directive_can_fail),
        cmocka_unit_test(a_hang_is_reported_with_its_statement),
        cmocka_unit_test(a_run_without_spills_proves_nothing),
        cmocka_unit_test(a_large_script_still_spills_and_runs_without_fast_paths),
        cmocka_unit_test(logic_tests_are_read_by_their_rules),
        cmocka_unit_test(shrinking_keeps_only_what_fails),
    };

    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
