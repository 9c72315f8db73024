/* Each setting has an effect that shows in counters, and EXPLAIN's hints do what they say. */
#include "engine/sheaf.h"
#include "shm/base/poison.h"
#include "shm/tests/testing.h"

#include <stdio.h>
#include <stdlib.h>

#define SORT "SELECT * FROM t ORDER BY b"
#define JOIN "SELECT sum(x.a + y.a) FROM t x JOIN t y USING (b)"
#define GROUP "SELECT b, count(*), max(c) FROM t GROUP BY b"
#define GATHER_SETTINGS                                                     \
    "SET max_parallel_workers_per_gather = 1; SET parallel_setup_cost = 0;" \
    "SET parallel_tuple_cost = 0; SET morsel_size = 5000;"                  \
    "SET parallel_leader_participation = off;"

typedef struct Session {
    sheaf *db;
    char output[8192]; /* the first column of the last query, a row a line */
} Session;

static void
run(Session *session, const char *sql)
{
    if (sheaf_exec(session->db, sql, NULL, NULL, NULL) != SHEAF_OK)
        fail_msg("%s: %s", sql, sheaf_errmsg(session->db));
}

static void
assert_fails(Session *session, const char *sql, const char *complaint)
{
    assert_int_not_equal(sheaf_exec(session->db, sql, NULL, NULL, NULL), SHEAF_OK);
    if (strstr(sheaf_errmsg(session->db), complaint) == NULL)
        fail_msg("%s: %s", sql, sheaf_errmsg(session->db));
    run(session, "SELECT count(*) FROM t");
}

static int
keep_line(void *argument, int ncolumns, char **values, char **names)
{
    char *output = ((Session *)argument)->output;
    size_t length = strlen(output);

    (void)ncolumns, (void)names;
    snprintf(output + length, sizeof((Session *)0)->output - length, "%s\n", values[0]);
    return 0;
}

static const char *
ask(Session *session, const char *before, const char *after)
{
    char sql[512];

    snprintf(sql, sizeof sql, "%s%s", before, after);
    session->output[0] = '\0';
    if (sheaf_exec(session->db, sql, keep_line, session, NULL) != SHEAF_OK)
        fail_msg("%s: %s", sql, sheaf_errmsg(session->db));
    return session->output;
}

static const char *
analyze(Session *session, const char *query)
{
    return ask(session, "EXPLAIN ANALYZE ", query);
}

/* The number behind a label of EXPLAIN's, or -1 if there is none. */
static long long
figure(const char *plan, const char *label)
{
    const char *found = strstr(plan, label);

    return found != NULL ? strtoll(found + strlen(label), NULL, 10) : -1;
}

static long long
counter(Session *session, const char *name)
{
    char select[64];

    snprintf(select, sizeof select, "SELECT %s", name);
    return figure(ask(session, select, " FROM sheaf_counters"), "");
}

static int
open_session(void **state)
{
    Session *session = test_malloc(sizeof *session);

    *state = session;
    if (sheaf_open(":memory:", &session->db) != SHEAF_OK)
        return 1;
    run(session, "CREATE TABLE t AS SELECT value AS a, value * 2654435761 % 4294967291 AS b,"
                 " 'a text that is long enough ' || value AS c FROM generate_series(1, 60000)");
    return 0;
}

static int
close_session(void **state)
{
    int result = sheaf_close(((Session *)*state)->db);

    test_free(*state);
    return result;
}

static void
follow_hint(Session *session, const char *query, const char *symptom)
{
    const char *plan = analyze(session, query);
    const char *hint = strstr(plan, "Hint: ");
    char statements[256];

    if (figure(plan, symptom) <= 0 || hint == NULL || (hint = strstr(hint, "SET ")) == NULL) {
        fail_msg("no %s or no hint in\n%s", symptom, plan);
        return;
    }
    snprintf(statements, sizeof statements, "%.*s", (int)strcspn(hint, "\n"), hint);
    run(session, statements);
    plan = analyze(session, query);
    if (figure(plan, symptom) > 0 || strstr(plan, "Hint: ") != NULL)
        fail_msg("%s did not help:\n%s", statements, plan);
}

static void
the_hint_ends_a_spill(void **state)
{
    static const char *const queries[] = {SORT, JOIN, GROUP,
                                          "SELECT rank() OVER (ORDER BY c) FROM t"};
    static const char *const causes[] = {
        "SET work_mem = '256kB'; SET max_parallel_workers_per_gather = 0",
        "SET work_mem = '256kB'; SET max_parallel_workers_per_gather = 3; SET morsel_size = 5000",
    };

    for (size_t i = 0; i < LENGTH_OF(queries) * LENGTH_OF(causes); i++) {
        run(*state, causes[i % LENGTH_OF(causes)]);
        follow_hint(*state, queries[i / LENGTH_OF(causes)], "Spilled: ");
    }
    run(*state, "RESET ALL; SET memory_limit = '6MB'");
    follow_hint(*state, SORT, "Spilled: ");
    run(*state, "SET memory_limit = '6MB'; SET work_mem = '1MB'");
    follow_hint(*state, GROUP, "Spilled: ");
}

static void
the_hint_ends_a_fallback(void **state)
{
    run(*state, "SET dynamic_shared_memory_main_size = 0");
    follow_hint(*state, JOIN, "Fallback: ");
    run(*state, "SET dynamic_shared_memory_main_size = '2MB'");
    follow_hint(*state, SORT, "Fallback: ");
}

static void
memory_limit_holds(void **state)
{
    run(*state, "SET memory_limit = '8MB';" SORT ";" JOIN ";" GROUP);
    assert_true(counter(*state, "spilled_bytes") > 0);
    assert_in_range(counter(*state, "resident_bytes"), MIB, 8 * MIB);
    assert_fails(*state, "CREATE TABLE big AS SELECT random() FROM generate_series(1, 2000000)",
                 "memory_limit (8MB)");
    assert_fails(*state, "SET memory_limit = '1MB'", "in use");
}

static void
a_full_database_can_still_be_rescued(void **state)
{
    Session *session = *state;

    run(session, "SET memory_limit = '6MB'; CREATE TABLE filler (x)");
    while (sheaf_exec(session->db, "INSERT INTO filler VALUES (randomblob(1000))", NULL, NULL,
                      NULL) == SHEAF_OK)
        continue;
    assert_non_null(strstr(sheaf_errmsg(session->db), "memory_limit"));
    run(session, "SET work_mem = '1MB'; DROP TABLE filler; SELECT count(*) FROM t");
}

static void
shrinking_the_region_gives_memory_back(void **state)
{
    run(*state, SORT);

    long long warm_bytes = counter(*state, "resident_bytes");

    run(*state, "SET dynamic_shared_memory_main_size = '2MB'");
    assert_true(counter(*state, "resident_bytes") < warm_bytes - 2 * (long long)MIB);
}

static void
huge_pages_report_what_the_kernel_gave(void **state)
{
    run(*state, "SET huge_pages = off");
    assert_int_equal(figure(analyze(*state, SORT), "Huge Pages: "), 0);
    assert_string_equal(ask(*state, "SHOW ", "huge_pages_status"), "off\n");
    run(*state, "SET huge_pages = try");

    bool got_some = figure(analyze(*state, SORT), "Huge Pages: ") > 0;

    assert_int_equal(strcmp(ask(*state, "SHOW ", "huge_pages_status"), "off\n") != 0, got_some);
    run(*state, "SET huge_page_size = '8GB'"); /* no processor has it */
    assert_fails(*state, "SET huge_pages = on", "hugepages-8388608kB/nr_hugepages");
}

/* Each input has 60MB of rows, and about half of the allowance goes to keeping their blocks. */
static void
input_that_only_just_spills_is_not_all_written(void **state)
{
    static const char *const queries[] = {
        "SELECT sum(s LIKE '% 2') FROM (SELECT s FROM v ORDER BY k LIMIT -1 OFFSET 1)",
        "SELECT count(*) FROM v x JOIN v y USING (k) WHERE max(x.s, y.s) LIKE '% 2'",
        "SELECT sum(s LIKE '% 2') FROM (SELECT group_concat(s) AS s FROM v GROUP BY k)",
    };
    const char *groups = "SELECT count(*) || '|' || sum(s LIKE '% 2') || '|' || sum(c) FROM "
                         "(SELECT s, count(*) AS c FROM v, (VALUES (1), (2)) GROUP BY s)";

    run(*state, "CREATE VIEW v AS SELECT n * 7919 % 60013 AS k, printf('%1000d', n) AS s "
                "FROM generate_series(1, 60000) n;"
                "SET max_parallel_workers_per_gather = 0; SET work_mem = '40MB';"
                "SET temp_file_compression = off");
    for (size_t i = 0; i < LENGTH_OF(queries); i++) {
        const char *plan = analyze(*state, queries[i]);

        assert_in_range(figure(plan, "Disk Usage: "), 1, figure(plan, "Spilled: ") - 8 * 1024);
        assert_int_equal(figure(plan, "Memory Allowed: "), 40 * 1024);
        assert_string_equal(ask(*state, queries[i], ""), "1\n");
    }

    /* Groups without lists stay where they are, and so do not count as spilled either. */
    assert_in_range(figure(analyze(*state, groups), "Spilled: "), 1, 36 * 1024);
    assert_string_equal(ask(*state, groups, ""), "60000|1|120000\n");
}

/* The groups take 16MB, and the table that was tried on the first of them another 5MB. */
static void
a_bypassed_table_leaves_its_memory_to_the_groups(void **state)
{
    run(*state, "SET max_parallel_workers_per_gather = 0; SET work_mem = '23MB'");
    const char *plan = analyze(*state, "SELECT max(s) FROM (SELECT sum(n) AS s FROM generate_series"
                                       "(1, 1000000) n GROUP BY n * 2654435761 % 4294967291)");

    assert_non_null(strstr(plan, "Method: partitioned hash table"));
    assert_null(strstr(plan, "Spilled: "));
}

static void
spill_files_follow_their_settings(void **state)
{
    char directory[] = "/tmp/sheaf-spill-XXXXXX";
    char sql[128];

    run(*state, "SET work_mem = '256kB'");

    const char *padded = "SELECT printf('%-72d', a) FROM t ORDER BY b";
    const char *plan = analyze(*state, padded);

    assert_in_range(figure(plan, "Disk Usage: "), 1, figure(plan, "Spilled: ") / 2);
    run(*state, "SET temp_file_compression = off");
    plan = analyze(*state, padded);
    assert_int_equal(figure(plan, "Disk Usage: "), figure(plan, "Spilled: "));
    run(*state, "SET temp_file_limit = '100kB'");
    assert_fails(*state, SORT, "temp_file_limit (100kB)");

    assert_non_null(mkdtemp(directory));
    snprintf(sql, sizeof sql, "RESET temp_file_limit; SET temp_directory = '%s'", directory);
    run(*state, sql);
    run(*state, SORT);
    assert_int_equal(remove(directory), 0); /* so nothing was left in it */
    assert_fails(*state, SORT, directory);
}

static void
generation_holds_more_sort_tuples(void **state)
{
    const char *query = "SELECT printf('%-72d', a) FROM t ORDER BY b";

    run(*state, "SET work_mem = '1MB'; SET max_parallel_workers_per_gather = 0");

    long long nrows = figure(analyze(*state, query), "Rows in First Run: ");

    run(*state, "SET sort_tuple_context = aset");
    assert_in_range(figure(analyze(*state, query), "Rows in First Run: "), 1, nrows - 1);
}

static void
workers_follow_their_settings(void **state)
{
    run(*state, GATHER_SETTINGS "SET max_parallel_workers_per_gather = 3");

    const char *plan = analyze(*state, "SELECT * FROM t");

    assert_int_equal(figure(plan, "Workers Launched: "), 3);
    assert_int_equal(figure(plan, "Leader Rows: "), 0);
    run(*state, "SET morsel_size = 1000000");
    assert_true(figure(analyze(*state, "SELECT * FROM t"), "Workers Launched: ") <= 1);
    run(*state, GATHER_SETTINGS "SET parallel_tuple_cost = 1000");
    assert_int_equal(figure(analyze(*state, "SELECT * FROM t"), "Messages: "), -1);
    run(*state, GATHER_SETTINGS "SET parallel_setup_cost = 1e12");
    assert_null(strstr(analyze(*state, JOIN), "Gather"));
    run(*state, GATHER_SETTINGS "SET max_parallel_workers_per_gather = 0");
    assert_null(strstr(analyze(*state, JOIN), "Gather"));
}

static void
rings_follow_their_settings(void **state)
{
    run(*state, GATHER_SETTINGS "SET vector_size = 4");

    const char *plan = analyze(*state, "SELECT a FROM t");

    assert_true(figure(plan, "Messages: ") >= 60000 / 4);
    assert_in_range(figure(plan, "Publishes: "), 1, figure(plan, "Messages: ") / 8);
    run(*state, "SET tuple_queue_min_send_size = 0");
    plan = analyze(*state, "SELECT a FROM t");
    assert_int_equal(figure(plan, "Publishes: "), figure(plan, "Messages: "));
    run(*state, "RESET vector_size");
    assert_int_equal(figure(analyze(*state, "SELECT a FROM t"), "By Reference: "), -1);
    run(*state, "SET tuple_queue_size = '1kB'");
    assert_true(figure(analyze(*state, "SELECT a FROM t"), "By Reference: ") > 0);
}

static void
fast_paths_can_be_turned_off(void **state)
{
    const char *query = "SELECT count(*) FROM t x WHERE EXISTS (SELECT 1 FROM t WHERE a = x.b)";

    assert_null(strstr(ask(*state, "EXPLAIN ", query), "SubPlan"));
    run(*state, "SET enable_fast_paths = off");
    assert_non_null(strstr(ask(*state, "EXPLAIN ", query), "SubPlan"));
}

static void
a_statement_times_out(void **state)
{
    Session *session = *state;

    run(session, "SET statement_timeout = 5");
    assert_int_equal(sheaf_exec(session->db,
                                "SELECT max(value % 7) FROM generate_series(1, 1000000000000)",
                                NULL, NULL, NULL),
                     SHEAF_INTERRUPT);
    assert_non_null(strstr(sheaf_errmsg(session->db), "timeout"));
}

static long long
faults_when_warm(Session *session)
{
    long long fewest = INT64_MAX;

    for (int i = 0; i < 5; i++) {
        long long nfaults = figure(analyze(session, SORT), "Page Faults: ");

        fewest = MIN(fewest, nfaults);
    }
    return fewest;
}

/* It changes glibc for good, so it comes last. The sanitizers bring a malloc of their own. */
static void
the_trim_threshold_keeps_malloc_warm(void **state)
{
#if HAVE_ASAN || defined(__SANITIZE_THREAD__)
    skip();
#endif
    run(*state, "SET morsel_size = 5000; SET max_parallel_workers_per_gather = 1");
    assert_true(faults_when_warm(*state) < 50);
    run(*state, "SET dynamic_shared_memory_main_size = 0; SET dynamic_shared_memory_type = malloc;"
                "SET glibc_malloc_max_trim_threshold = 0");
    assert_true(faults_when_warm(*state) > 250);
    run(*state, "SET glibc_malloc_max_trim_threshold = '64MB'");
    assert_true(faults_when_warm(*state) < 50);
}

#define session_test(function) \
    cmocka_unit_test_setup_teardown(function, open_session, close_session)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        session_test(the_hint_ends_a_spill),
        session_test(the_hint_ends_a_fallback),
        session_test(memory_limit_holds),
        session_test(a_full_database_can_still_be_rescued),
        session_test(shrinking_the_region_gives_memory_back),
        session_test(huge_pages_report_what_the_kernel_gave),
        session_test(input_that_only_just_spills_is_not_all_written),
        session_test(a_bypassed_table_leaves_its_memory_to_the_groups),
        session_test(spill_files_follow_their_settings),
        session_test(generation_holds_more_sort_tuples),
        session_test(workers_follow_their_settings),
        session_test(rings_follow_their_settings),
        session_test(fast_paths_can_be_turned_off),
        session_test(a_statement_times_out),
        session_test(the_trim_threshold_keeps_malloc_warm),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
