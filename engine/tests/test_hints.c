/* EXPLAIN ANALYZE's hint ends the spill of each operator, and a quarter of it does not. */
#include "engine/tests/queries.h"

typedef struct Advice {
    bool has_spilled;
    char statements[200];
} Advice;

typedef struct Spill {
    const char *holder, *query;
    bool needs_it_for_each_worker; /* so that it needs less if some worker gets no rows */
} Spill;

static const Spill SPILLS[] = {
    {"sort", .query = "SELECT * FROM t ORDER BY k"},
    {"sort of copied strings", .query = "SELECT c || c AS s FROM t ORDER BY s"},
    {"top-N sort", .query = "SELECT * FROM t ORDER BY k LIMIT 6000",
     .needs_it_for_each_worker = true},
    {"hash join", .query = "SELECT max(x.c || y.c) FROM t x JOIN t y USING (k)"},
    {"nested loop", .query = "SELECT max(x.c || y.c) FROM t x JOIN t y ON x.k < y.a"},
    {"aggregate", .query = "SELECT k, count(*), sum(a) FROM t GROUP BY k"},
    {"aggregate of repeated keys", .query = "SELECT k % 3001, count(*), sum(a) FROM t GROUP BY 1",
     .needs_it_for_each_worker = true},
    {"aggregate of strings", .query = "SELECT c || c, count(*) FROM t GROUP BY 1"},
    {"count(DISTINCT)", .query = "SELECT count(DISTINCT k) FROM t"},
    {"grouped count(DISTINCT)", .query = "SELECT a % 100, count(DISTINCT k) FROM t GROUP BY 1"},
    {"many medians", .query = "SELECT k % 500, median(a) FROM t GROUP BY 1",
     .needs_it_for_each_worker = true},
    {"one median", .query = "SELECT median(a) FROM t"},
    {"group_concat", .query = "SELECT k % 500, group_concat(c) FROM t GROUP BY 1"},
    {"medians with NULLs", .query = "SELECT k % 500, median(nullif(a % 2, 0)) FROM t GROUP BY 1",
     .needs_it_for_each_worker = true},
    {"group_concat of digits",
     .query = "SELECT 'a rather long key ' || (k % 500), group_concat(a % 10) FROM t GROUP BY 1",
     .needs_it_for_each_worker = true},
    {"few long group_concats", .query = "SELECT k % 7, group_concat(c) FROM t GROUP BY 1",
     .needs_it_for_each_worker = true},
    {"window's sort", .query = "SELECT rank() OVER (PARTITION BY a % 900 ORDER BY k) FROM t"},
    {"window's partition", .query = "SELECT c, ntile(7) OVER (ORDER BY k) FROM t"},
    {"stored CTE",
     .query = "WITH m AS MATERIALIZED (SELECT k, c || c AS s FROM t) SELECT * FROM m"},
    {"recursion",
     .query = "WITH RECURSIVE r(n) AS (SELECT k FROM t UNION SELECT n / 2 FROM r WHERE n < 0) "
              "SELECT count(*) FROM r"},
    {"set of IN", .query = "SELECT 7 IN (SELECT k FROM t)"},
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

/* Returns the hint, in kB. */
static long
check_hint_is_enough(sheaf *db, const Spill *spill, const char *setting, const char *tight)
{
    run(db, "SET %s = '%s'", setting, tight);

    Advice advice = analyze(db, spill->query);

    if (!advice.has_spilled || strstr(advice.statements, setting) == NULL)
        fail_msg("%s: no spill, or no hint, at %s = %s", spill->holder, setting, tight);
    run(db, "%s", advice.statements);
    if (analyze(db, spill->query).has_spilled)
        fail_msg("%s: spills after %s", spill->holder, advice.statements);
    return advised_kilobytes(&advice);
}

static void
check_quarter_is_not(sheaf *db, const Spill *spill, const char *setting, long hint_kilobytes)
{
    run(db, "SET %s = '%ldkB'", setting, MAX(hint_kilobytes / 4, 64));
    if (!analyze(db, spill->query).has_spilled)
        fail_msg("%s: needs under a quarter of %ldkB", spill->holder, hint_kilobytes);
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

        for (const Spill *spill = SPILLS; spill < SPILLS + LENGTH_OF(SPILLS); spill++) {
            long hint = check_hint_is_enough(db, spill, "work_mem", "128kB");

            if (nworkers == 0 || !spill->needs_it_for_each_worker)
                check_quarter_is_not(db, spill, "work_mem", hint);
        }
        assert_int_equal(sheaf_close(db), SHEAF_OK);
    }
}

/* Each query has several holders of rows, which share the limit. */
static void
so_is_a_hint_of_memory_limit(void **state)
{
    static const Spill SHARERS[] = {
        {"join and sort", .query = "SELECT x.c, y.c FROM v x JOIN v y USING (k) ORDER BY 1"},
        {"aggregate and sort", .query = "SELECT c, count(*) FROM v GROUP BY c ORDER BY 2, 1"},
    };
    sheaf *db = open_with_table(1, 1);

    (void)state;
    run(db, "CREATE VIEW v AS SELECT n * 2654435761 %% 4294967291 AS k, printf('%%100d', n) AS c "
            "FROM generate_series(1, 60000) n");
    for (const Spill *spill = SHARERS; spill < SHARERS + LENGTH_OF(SHARERS); spill++)
        check_quarter_is_not(db, spill, "memory_limit",
                             check_hint_is_enough(db, spill, "memory_limit", "4MB"));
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
