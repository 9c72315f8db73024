/* What EXPLAIN ANALYZE measures: times that nest, and the timeline. */
#include "engine/tests/answers.h"

#include <math.h>
#include <regex.h>
#include <time.h>

#define MAX_LINES 200
#define ROUNDING_MS 0.001

typedef struct PlanLines {
    char lines[MAX_LINES][256];
    size_t count;
} PlanLines;

static int
keep_line(void *argument, int ncolumns, char **values, char **names)
{
    PlanLines *plan = argument;

    (void)ncolumns, (void)names;
    assert_true(plan->count < MAX_LINES);
    snprintf(plan->lines[plan->count++], sizeof plan->lines[0], "%s", values[0]);
    return 0;
}

/* Valid until the next call. */
static const PlanLines *
explain(sheaf *db, const char *options, const char *query)
{
    static PlanLines plan;
    char sql[1024];

    plan.count = 0;
    snprintf(sql, sizeof sql, "EXPLAIN %s %s", options, query);
    if (sheaf_exec(db, sql, keep_line, &plan, NULL) != SHEAF_OK)
        fail_msg("%s: %s", sql, sheaf_errmsg(db));
    return &plan;
}

static size_t
find_line(const PlanLines *plan, const char *part)
{
    for (size_t i = 0; i < plan->count; i++)
        if (strstr(plan->lines[i], part) != NULL)
            return i;
    fail_msg("the plan has no %s", part);
    return 0;
}

static double
number_after(const char *line, const char *label)
{
    const char *found = strstr(line, label);

    return found != NULL ? strtod(found + strlen(label), NULL) : 0;
}

static size_t
indent_of(const char *line)
{
    return strspn(line, " ");
}

/* The own times of a node and of all below it. */
static double
sum_of_own_times(const PlanLines *plan, size_t node)
{
    double sum_ms = number_after(plan->lines[node], " self=");

    for (size_t i = node + 1; i < plan->count && indent_of(plan->lines[i]) >
                                                     indent_of(plan->lines[node]) + 2 * (node > 0);
         i++)
        sum_ms += number_after(plan->lines[i], " self=");
    return sum_ms;
}

static void
assert_times_nest(const PlanLines *plan)
{
    double execution_ms = number_after(plan->lines[find_line(plan, "Execution Time")], ": ");

    for (size_t i = 0; i < plan->count; i++) {
        const char *actual = strstr(plan->lines[i], "(actual time=");

        if (actual == NULL)
            continue;

        double nloops = number_after(actual, "loops=");
        double total_ms = number_after(actual, "..");

        assert_true(number_after(actual, "time=") <= total_ms);
        if (fabs(total_ms * nloops - sum_of_own_times(plan, i)) >
            (nloops + (double)plan->count) * ROUNDING_MS)
            fail_msg("%s does not add up to %.3f", plan->lines[i], sum_of_own_times(plan, i));
    }
    assert_true(sum_of_own_times(plan, 0) > 0);
    assert_true(sum_of_own_times(plan, 0) <= execution_ms + (double)plan->count * ROUNDING_MS);
}

static void
make_table(sheaf *db, int nworkers)
{
    run(db, "CREATE TABLE IF NOT EXISTS t AS SELECT n AS a, n %% 100 AS b, 'row ' || n AS c "
            "FROM generate_series(1, 6000) n");
    run(db,
        "SET max_parallel_workers_per_gather = %d; SET parallel_setup_cost = 0;"
        "SET parallel_tuple_cost = 0; SET morsel_size = 500",
        nworkers);
}

#define SHARED_CTE                                           \
    "WITH m AS (SELECT a, count(*) AS n FROM t GROUP BY a) " \
    "SELECT count(*) FROM m p JOIN m q ON p.a = q.a + 1"

static void
each_time_is_the_sum_of_the_own_times_below(void **state)
{
    static const char *const QUERIES[] = {
        SHARED_CTE,
        "SELECT x.c FROM t x JOIN t y USING (a) WHERE y.b > 5 ORDER BY x.c",
        "SELECT a FROM t WHERE b < 9 UNION ALL SELECT max(a) FROM t GROUP BY b",
        "SELECT (SELECT max(u.a) FROM t u WHERE u.a < t.a * t.a) FROM t WHERE a % 500 = 0",
        "SELECT count(*) FROM t WHERE a > (SELECT avg(a) FROM t)",
        "SELECT sum(a) OVER (PARTITION BY b ORDER BY c) FROM t LIMIT 3",
        "WITH r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 50) SELECT * FROM r",
        "UPDATE t SET b = b WHERE a % 2 = 0",
    };

    for (int nworkers = 0; nworkers <= 3; nworkers += 3) {
        make_table(*state, nworkers);
        run(*state, "SET work_mem = '%s'", nworkers > 0 ? "128kB" : "auto");
        for (size_t i = 0; i < LENGTH_OF(QUERIES); i++)
            assert_times_nest(explain(*state, "ANALYZE", QUERIES[i]));
    }
}

static void
a_shared_cte_stands_below_the_reader_that_ran_it(void **state)
{
    make_table(*state, 0);

    const PlanLines *plan = explain(*state, "ANALYZE", SHARED_CTE);

    /* A join builds before it probes. */
    assert_true(find_line(plan, "HashAggregate") > find_line(plan, "->  Hash  ("));
    find_line(plan, "CTE Scan on m p");
    find_line(plan, "CTE Scan on m q");
    assert_non_null(strstr(plan->lines[find_line(plan, "Hash Cond")], "(q.a + 1)"));
    assert_non_null(strstr(plan->lines[find_line(plan, "Hash Cond")], "p.a"));
}

/* A slow machine can only make it take longer, which the test allows. */
static void
call_slowly(sheaf_context *context, int nargs, sheaf_value **args)
{
    (void)nargs;
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    sheaf_result_value(context, args[0]);
}

static void
time_goes_to_the_node_that_took_it(void **state)
{
    make_table(*state, 0);
    assert_int_equal(
        sheaf_create_function(*state, "slowly", 1, SHEAF_UTF8, NULL, call_slowly, NULL, NULL),
        SHEAF_OK);

    const PlanLines *plan = explain(*state, "(ANALYZE, TIMELINE)",
                                    "SELECT a FROM t WHERE a <= 10 GROUP BY slowly(a) ORDER BY 1");

    assert_true(number_after(plan->lines[find_line(plan, "HashAggregate  ")], "self=") >= 20);
    find_line(plan, ": Seq Scan on t -> HashAggregate");
    find_line(plan, "Serial: 100%");
    assert_int_equal(strlen(plan->lines[find_line(plan, "  Leader    |")]), 79);
}

static void
the_timeline_has_a_row_for_each_thread(void **state)
{
    make_table(*state, 2);
    run(*state, "SET parallel_leader_participation = off");

    const PlanLines *plan = explain(*state, "(ANALYZE, TIMELINE, TIMING off)", "SELECT * FROM t");
    size_t leader = find_line(plan, "  Leader    |");

    assert_int_equal(find_line(plan, "  Worker 0  |"), leader + 1);
    assert_int_equal(find_line(plan, "  Worker 1  |"), leader + 2);
    assert_null(strstr(plan->lines[0], "self="));

    /* Every letter has its line in the legend. */
    for (size_t row = leader; row <= leader + 2; row++)
        for (const char *cell = strchr(plan->lines[row], '|') + 1; *cell != '|'; cell++)
            if (*cell != ' ' && *cell != '.')
                find_line(plan, (char[]){' ', ' ', *cell, ':', ' ', '\0'});
    expect_failure(*state, "EXPLAIN (TIMELINE) SELECT 1", SHEAF_ERROR, "(ANALYZE, TIMELINE)");
}

static void
a_released_heading_reads_as_before(void **state)
{
    regex_t heading;

    make_table(*state, 0);
    assert_int_equal(regcomp(&heading,
                             "^Seq Scan on t  \\(rows=6000\\) \\(actual time=[0-9.]+\\.\\.[0-9.]+ "
                             "rows=6000 loops=1\\) self=[0-9]+\\.[0-9]{3}$",
                             REG_EXTENDED),
                     0);
    assert_int_equal(regexec(&heading,
                             explain(*state, "ANALYZE VERBOSE", "SELECT * FROM t")->lines[0], 0,
                             NULL, 0),
                     0);
    regfree(&heading);
}

static void
json_divides_estimates_as_it_does_actual_rows(void **state)
{
    make_table(*state, 2);

    sheaf_stmt *stmt = prepare(*state, "EXPLAIN (ANALYZE, FORMAT json) SELECT * FROM t");

    assert_int_equal(sheaf_step(stmt), SHEAF_ROW);

    const char *scan = strstr((const char *)sheaf_column_text(stmt, 0), "Seq Scan");

    assert_non_null(strstr(scan, "\"Self Time\": "));
    assert_true(number_after(scan, "\"Actual Loops\": ") > 1);
    assert_true(number_after(scan, "\"Plan Rows\": ") == number_after(scan, "\"Actual Rows\": "));
    sheaf_finalize(stmt);
}

static void
a_failed_run_leaves_nothing_behind(void **state)
{
    make_table(*state, 2);
    expect_failure(*state,
                   "EXPLAIN (ANALYZE, TIMELINE) SELECT abs(-9223372036854775807 - a / 4000) FROM t",
                   SHEAF_ERROR, "overflow");
    assert_times_nest(explain(*state, "ANALYZE", SHARED_CTE));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(each_time_is_the_sum_of_the_own_times_below),
        database_test(a_shared_cte_stands_below_the_reader_that_ran_it),
        database_test(time_goes_to_the_node_that_took_it),
        database_test(the_timeline_has_a_row_for_each_thread),
        database_test(a_released_heading_reads_as_before),
        database_test(json_divides_estimates_as_it_does_actual_rows),
        database_test(a_failed_run_leaves_nothing_behind),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
