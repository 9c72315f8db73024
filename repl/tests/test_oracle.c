/*
 * The oracle catches wrong answers, and no right ones. To get a wrong answer from an engine that
 * gives none, sheaf runs one statement while the oracle is told that it ran another.
 */
#include "repl/check/oracle.h"
#include "repl/tests/spawn.h"

static sheaf *db;
static Oracle *oracle;
static Buffer report;

static Verdict
verdict_on(const char *told, const char *run)
{
    Answer ours = answer_of(db, run, NULL);

    buffer_truncate(&report, 0);

    Verdict verdict = oracle_check(oracle, told, &ours, &report);

    answer_free(&ours);
    return verdict;
}

#define assert_caught(told, run) assert_int_equal(verdict_on(told, run), VERDICT_DIFFERENT)
#define assert_allowed(told, run) assert_int_equal(verdict_on(told, run), VERDICT_SAME)
#define assert_doubted(told, run) assert_int_equal(verdict_on(told, run), VERDICT_UNCHECKED)
#define assert_agreed(sql) assert_allowed(sql, sql)

static int
setup(void **state)
{
    (void)state;
    sheaf_open(NULL, &db);
    sheaf_exec(db,
               "CREATE TABLE t(k, v); "
               "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (2, 'c'), (2, 'd'), (3, 'e')",
               NULL, NULL, NULL);
    oracle = oracle_open(db, NULL, &report);
    return oracle ? 0 : -1;
}

static int
teardown(void **state)
{
    (void)state;
    oracle_close(oracle);
    buffer_free(&report);
    return sheaf_close(db);
}

static void
values_and_types_must_match(void **state)
{
    (void)state;
    assert_caught("SELECT 1", "SELECT 2");
    assert_contains(report.bytes, "only sheaf has  (2)\n  only SQLite has (1)");
    assert_caught("SELECT 1", "SELECT 1.0");
    assert_caught("SELECT 1", "SELECT '1'");
    assert_caught("SELECT 'a'", "SELECT x'61'");
    assert_caught("SELECT ''", "SELECT NULL");
    assert_caught("SELECT 1", "SELECT 1, 1");
    assert_caught("SELECT 1 WHERE 0", "SELECT 1, 1 WHERE 0");
    assert_caught("SELECT 9007199254740993", "SELECT 9007199254740992");
    assert_caught("SELECT 1.0", "SELECT 1.00000001");
    assert_caught("SELECT 1e999", "SELECT 1e308");
    assert_caught("SELECT '0.5'", "SELECT '0.50'");
    assert_allowed("SELECT 1.0", "SELECT 1.0000000001");
}

static void
rows_are_counted_but_their_order_is_free(void **state)
{
    (void)state;
    assert_allowed("SELECT k FROM t", "VALUES (2), (3), (2), (1), (2)");
    assert_caught("SELECT k FROM t", "VALUES (1), (2), (2), (3), (3)");
    assert_caught("SELECT k FROM t", "VALUES (1), (2), (3)");
    assert_allowed("VALUES (1.0, 9.0), (1.00000000001, 8.0)",
                   "VALUES (1.0, 8.0), (1.00000000001, 9.0)");
}

static void
order_counts_up_to_ties(void **state)
{
    const char *ordered = "SELECT v FROM t ORDER BY k";

    (void)state;
    assert_allowed(ordered, "VALUES ('a'), ('d'), ('b'), ('c'), ('e')");
    assert_caught(ordered, "VALUES ('b'), ('a'), ('c'), ('d'), ('e')");
    assert_caught(ordered, "VALUES ('a'), ('b'), ('c'), ('e'), ('d')");
    assert_caught("SELECT 1 UNION SELECT 2 ORDER BY 1 DESC;", "VALUES (1), (2)");
    assert_allowed("SELECT * FROM (VALUES (1), (1), (1.0)) ORDER BY 1", "VALUES (1.0), (1), (1)");
    assert_allowed("SELECT * FROM (SELECT v FROM t ORDER BY k)", "SELECT v FROM t ORDER BY k DESC");
}

static void
a_limit_may_keep_any_rows_that_tie(void **state)
{
    (void)state;
    assert_allowed("SELECT v FROM t ORDER BY k LIMIT 2", "VALUES ('a'), ('d')");
    assert_caught("SELECT v FROM t ORDER BY k LIMIT 2", "VALUES ('a'), ('e')");
    assert_caught("SELECT v FROM t ORDER BY k LIMIT 2", "VALUES ('b'), ('c')");
    assert_allowed("SELECT v FROM t ORDER BY k LIMIT 3, 2", "VALUES ('b'), ('e')");
    assert_allowed("SELECT v FROM t ORDER BY k OFFSET 1 + 2", "VALUES ('c'), ('e')");
    assert_caught("SELECT v FROM t ORDER BY k OFFSET 3", "VALUES ('a'), ('e')");
    assert_allowed("SELECT v FROM t LIMIT 2", "VALUES ('e'), ('c')");
    assert_caught("SELECT v FROM t LIMIT 2", "VALUES ('e'), ('e')");
    assert_caught("SELECT v FROM t LIMIT 2", "VALUES ('a'), ('z')");
    assert_caught("SELECT v FROM t LIMIT 2", "VALUES ('a')");
}

static void
an_open_choice_is_neither_an_alarm_nor_a_pass(void **state)
{
    (void)state;
    assert_doubted("SELECT max(v) FROM (SELECT v FROM t LIMIT 2)", "SELECT 'e'");
    assert_doubted("SELECT max(v) FROM (SELECT v FROM t ORDER BY k LIMIT 2)", "SELECT 'c'");
    assert_caught("SELECT max(v) FROM (SELECT v FROM t ORDER BY v LIMIT 2)", "SELECT 'c'");
    assert_doubted("SELECT group_concat(v) FROM t WHERE k = 2 GROUP BY k", "SELECT 'c,b,d'");
    assert_doubted("SELECT 1 UNION SELECT 1.0 UNION SELECT 1", "SELECT 1.0");
    assert_caught("SELECT 1 UNION ALL SELECT 1", "VALUES (1), (1.0)");
    assert_agreed("CREATE VIEW w AS SELECT 1 UNION SELECT 1.0 UNION SELECT 1 UNION SELECT 2");
    assert_doubted("SELECT * FROM w LIMIT 1", "SELECT 2.0");
    assert_caught("SELECT * FROM w LIMIT 1", "SELECT 3");
    assert_agreed("CREATE VIEW plain(key, value) AS SELECT k, v FROM t");
    assert_doubted("SELECT group_concat(value) FROM plain WHERE key = 2 GROUP BY key",
                   "SELECT 'c,b,d'");
    assert_caught("SELECT max(value) FROM plain WHERE key = 2 GROUP BY key", "SELECT 'c'");
    assert_doubted("CREATE TABLE bare AS SELECT v FROM t GROUP BY k > 0",
                   "CREATE TABLE bare AS SELECT 'c' AS v");
    assert_caught("CREATE TABLE last AS SELECT max(v) AS v FROM t",
                  "CREATE TABLE last AS SELECT 'c' AS v");
    assert_doubted("SELECT x FROM (SELECT iif(k > 1, 1.0, 1) AS x FROM t GROUP BY k) GROUP BY x",
                   "SELECT 1.0");
    assert_caught("SELECT k FROM t WHERE k = 1 GROUP BY k", "SELECT 1.0");
    assert_agreed("CREATE VIEW sorted AS SELECT 1 AS k, 2 AS x UNION SELECT 2, 2.0");
    assert_doubted("SELECT typeof(min(x)) FROM sorted", "SELECT 'real'");
    assert_caught("SELECT typeof(min(k)) FROM sorted", "SELECT 'real'");
    assert_doubted("SELECT random()", "SELECT random()");
    assert_doubted("SELECT stddev(k) FROM t", "SELECT stddev(k) FROM t");
    assert_doubted("SHOW work_mem", "SHOW work_mem");
}

static void
a_failure_must_be_shared(void **state)
{
    (void)state;
    assert_caught("SELECT 1", "SELECT nothing_here");
    assert_caught("SELECT nothing_here", "SELECT 1");
    assert_caught("SELECT abs(-9223372036854775807 - 1)", "SELECT 1");
    assert_agreed("SELECT nothing_here");
    /* What excuses a failure may lie in a view. */
    assert_agreed(
        "CREATE VIEW s AS SELECT sum(column1) FROM (VALUES (9223372036854775807), (1), (-1))");
    assert_doubted("SELECT * FROM s", "SELECT * FROM s");
    /* SQLite's write is taken back, so the two still agree. */
    assert_caught("DELETE FROM t", "DELETE FROM nothing_here");
    assert_agreed("SELECT * FROM t");
    assert_agreed("CREATE TABLE u(a UNIQUE)");
    assert_agreed("INSERT OR FAIL INTO u SELECT k FROM t");
    assert_agreed("SELECT * FROM u");
    assert_int_equal(oracle_last_answer(oracle)->nrows, 2);
}

static void
a_wrong_write_is_reported_once(void **state)
{
    (void)state;
    assert_caught("UPDATE t SET v = 'x' WHERE k = 1", "UPDATE t SET v = 'y' WHERE k = 1");
    assert_contains(report.bytes, "table \"t\"");
    assert_agreed("SELECT * FROM t");
    assert_caught("UPDATE t SET v = v", "UPDATE t SET v = v WHERE k = 1");
    assert_caught("CREATE TABLE u AS SELECT 1 AS a", "CREATE TABLE u AS SELECT 2 AS a");
    assert_caught("EXPLAIN ANALYZE DELETE FROM u", "EXPLAIN DELETE FROM u");
    assert_agreed("SELECT * FROM u");
}

static void
a_check_that_was_put_off_is_made_in_the_end(void **state)
{
    (void)state;
    assert_agreed("INSERT INTO t SELECT n, n FROM generate_series(1, 1000) n");
    assert_allowed("INSERT INTO t VALUES (0, 'right')", "INSERT INTO t VALUES (0, 'wrong')");
    assert_int_equal(oracle_settle(oracle, &report), VERDICT_DIFFERENT);
    assert_contains(report.bytes, "'wrong'");
    assert_int_equal(oracle_settle(oracle, &report), VERDICT_SAME);
}

static void
extensions_are_translated(void **state)
{
    (void)state;
    assert_agreed("SELECT s, s.value, value, * FROM generate_series(9, 1, -4) AS s");
    assert_caught("SELECT generate_series(1, 3)", "SELECT generate_series(1, 4)");
    assert_agreed("SELECT sum(x) FROM (SELECT generate_series(1, 3) x)");
    assert_agreed("SELECT * FROM (SELECT k FROM t ORDER BY k DESC OFFSET 1) ORDER BY 1 OFFSET 2");
    assert_agreed("SELECT \"offset\" FROM (SELECT 1 AS offset) LIMIT (SELECT 1 LIMIT 1) OFFSET 0");
    assert_agreed("VACUUM FREEZE t");
}

static void
what_sqlite_cannot_run_is_copied_over(void **state)
{
    const char *load = "COPY t FROM 'more.csv'";
    const char *create = "CREATE TABLE u AS SELECT stddev(k) AS s FROM t";

    (void)state;
    write_file("more.csv", "7,x\n");
    assert_int_equal(verdict_on(load, load), VERDICT_TRUSTED);
    assert_doubted(create, create);
    assert_agreed("SELECT * FROM t, u");
    assert_int_equal(oracle_last_answer(oracle)->nrows, 6);
}

static void
an_older_sqlite_raises_no_alarm(void **state)
{
    (void)state;
    assert_agreed("SELECT 'x' || (1.0 / 3), CAST(0.1 + 0.2 AS TEXT), 1e15 || ''");
    assert_agreed("SELECT round(2.675, 2), round(0.125, 2), round(-99.96, 1), round(2.5, 0)");
    assert_agreed("SELECT sum(column1), avg(column1) FROM (VALUES (1e100), (1.0), (-1e100))");
    assert_agreed("SELECT concat(k, NULL, v), concat_ws('-', k, NULL, v), octet_length(v) FROM t");
    assert_agreed("SELECT string_agg(k, '+') FROM t WHERE k = 2");
}

#define oracle_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        oracle_test(values_and_types_must_match),
        oracle_test(rows_are_counted_but_their_order_is_free),
        oracle_test(order_counts_up_to_ties),
        oracle_test(a_limit_may_keep_any_rows_that_tie),
        oracle_test(an_open_choice_is_neither_an_alarm_nor_a_pass),
        oracle_test(a_failure_must_be_shared),
        oracle_test(a_wrong_write_is_reported_once),
        oracle_test(a_check_that_was_put_off_is_made_in_the_end),
        oracle_test(extensions_are_translated),
        oracle_test(what_sqlite_cannot_run_is_copied_over),
        oracle_test(an_older_sqlite_raises_no_alarm),
    };

    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
