/* EXPLAIN ANALYZE's hint ends the spill of each operator, and a quarter of it does not. */
#include "engine/tests/queries.h"

typedef struct Advice {
    bool has_spilled;
    char statements[200];
} Advice;

static const struct {
    const char *holder, *query;
} SPILLS[] = {
    {"sort", "SELECT * FROM t ORDER BY k"},
    {"sort of copied strings", "SELECT c || c AS s FROM t ORDER BY s"},
    {"top-N sort", "SELECT * FROM t ORDER BY k LIMIT 6000"},
    {"hash join", "SELECT max(x.c || y.c) FROM t x JOIN t y USING (k)"},
    {"nested loop", "SELECT max(y.c) FROM t x LEFT JOIN t y ON x.k * y.a = 7 WHERE x.a < 4"},
    {"aggregate", "SELECT k, count(*), sum(a) FROM t GROUP BY k"},
    {"aggregate of repeated keys", "SELECT k % 3001, count(*), sum(a) FROM t GROUP BY 1"},
    {"aggregate of strings", "SELECT c || c, count(*) FROM t GROUP BY 1"},
    {"count(DISTINCT)", "SELECT count(DISTINCT k) FROM t"},
    {"grouped count(DISTINCT)", "SELECT a % 100, count(DISTINCT k) FROM t GROUP BY 1"},
    {"many medians", "SELECT k % 500, median(a) FROM t GROUP BY 1"},
    {"one median", "SELECT median(a) FROM t"},
    {"group_concat", "SELECT k % 500, group_concat(c) FROM t GROUP BY 1"},
    {"window's sort", "SELECT rank() OVER (PARTITION BY a % 900 ORDER BY k) FROM t"},
    {"window's partition", "SELECT c, ntile(7) OVER (ORDER BY k) FROM t"},
    {"stored CTE", "WITH m AS MATERIALIZED (SELECT k, c || c AS s FROM t) SELECT * FROM m"},
    {"recursion", "WITH RECURSIVE r(n) AS (SELECT k FROM t UNION SELECT n / 2 FROM r WHERE n < 0) "
                  "SELECT count(*) FROM r"},
    {"set of IN", "SELECT 7 IN (SELECT k FROM t)"},
};

static int
read_line(void *argument, int ncolumns, char **values, char **names)
{
    const char *prefix = "Hint: To avoid the spill: ";
    Advice *advice = argument;

    (void)ncolumns, (void)names;
    advice->has_spilled |= strstr(values[0], "Spilled: ") != NULL;
    if (strncmp(values[0], prefix, strlen(prefix)) == 0)
        snprintf(advice->statements, sizeof advice->statements, "%s", values[0] + strlen(prefix));
    return 0;
}

static Advice
analyze(sheaf *db, const char *query)
{
    Advice advice = {0};
    char sql[400];

    snprintf(sql, sizeof sql, "EXPLAIN (ANALYZE, TIMING off) %s", query);
    if (sheaf_exec(db, sql, read_line, &advice, NULL) != SHEAF_OK)
        fail_msg("%s: %s", sql, sheaf_errmsg(db));
    return advice;
}

static long
advised_kilobytes(const Advice *advice)
{
    const char *value = strchr(advice->statements, '\'');
    char *unit;

    assert_non_null(value);

    long number = strtol(value + 1, &unit, 10);

    return *unit == 'k' ? number : number * 1024;
}

static void
check_hint(sheaf *db, const char *holder, const char *query, const char *setting, const char *tight)
{
    run(db, "SET %s = '%s'", setting, tight);

    Advice advice = analyze(db, query);

    if (!advice.has_spilled || strstr(advice.statements, setting) == NULL)
        fail_msg("%s: no spill, or no hint, at %s = %s", holder, setting, tight);
    run(db, "%s", advice.statements);
    if (analyze(db, query).has_spilled)
        fail_msg("%s: spills after %s", holder, advice.statements);
    run(db, "SET %s = '%ldkB'", setting, MAX(advised_kilobytes(&advice) / 4, 64));
    if (!analyze(db, query).has_spilled)
        fail_msg("%s: needs under a quarter of %s", holder, advice.statements);
}

static sheaf *
open_with_table(int nrows, int nworkers)
{
    sheaf *db;

    assert_int_equal(sheaf_open(":memory:", &db), SHEAF_OK);
    run(db,
        "CREATE TABLE t AS SELECT n AS a, n * 2654435761 %% 4294967291 AS k, "
        "'the row ' || n AS c FROM generate_series(1, %d) n",
        nrows);
    run(db,
        "SET max_parallel_workers_per_gather = %d; SET parallel_setup_cost = 0;"
        "SET morsel_size = 2048",
        nworkers);
    return db;
}

static void
a_hint_of_work_mem_is_enough_and_not_four_times_too_much(void **state)
{
    (void)state;
    for (int nworkers = 0; nworkers <= 2; nworkers += 2) {
        sheaf *db = open_with_table(30000, nworkers);

        for (size_t i = 0; i < LENGTH_OF(SPILLS); i++)
            check_hint(db, SPILLS[i].holder, SPILLS[i].query, "work_mem", "128kB");
        assert_int_equal(sheaf_close(db), SHEAF_OK);
    }
}

/* Each query has several holders of rows, which share the limit. */
static void
so_is_a_hint_of_memory_limit(void **state)
{
    sheaf *db = open_with_table(1, 1);

    (void)state;
    run(db, "CREATE VIEW v AS SELECT n * 2654435761 %% 4294967291 AS k, printf('%%100d', n) AS c "
            "FROM generate_series(1, 60000) n");
    check_hint(db, "join and sort", "SELECT x.c, y.c FROM v x JOIN v y USING (k) ORDER BY 1",
               "memory_limit", "4MB");
    check_hint(db, "aggregate and sort", "SELECT c, count(*) FROM v GROUP BY c ORDER BY 2, 1",
               "memory_limit", "4MB");
    assert_int_equal(sheaf_close(db), SHEAF_OK);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hint_of_work_mem_is_enough_and_not_four_times_too_much),
        cmocka_unit_test(so_is_a_hint_of_memory_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
