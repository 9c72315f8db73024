/*
 * Sorts through the API, under random settings. SQL leaves the order of ties open, so the scripts
 * cannot check stability: here every result is compared with a reference sort, row for row.
 */
#include "engine/tests/queries.h"

#define MAX_ROWS 6000
#define NO_VALUE INT64_MIN

/* A key is a number, and an expression of it that sorts as the number does. */
static const char *const spellings[] = {
    "%s",
    "%s * 0.5",
    "%s * 1500000000000000 - 4000000000000000000",
    "CASE WHEN %1$s IS NOT NULL THEN printf('https://example.org/a/long/prefix/%%05d', %1$s) END",
    "CASE WHEN %1$s < 3 THEN %1$s WHEN %1$s >= 3 THEN printf('%%04d', %1$s) END",
};

typedef struct Row {
    int64_t keys[2];
    int64_t id;
} Row;

typedef struct Order {
    int nkeys;
    bool descending[2], nulls_first[2];
} Order;

static int64_t
random_key(uint64_t *seed, uint64_t pattern, int64_t id)
{
    switch (pattern) {
    case 0:
        return id / 3;
    case 1:
        return MAX_ROWS - id;
    case 2:
        return random_below(seed, 300) == 0 ? 0 : id;
    case 3:
        return random_below(seed, 10) == 0 ? (int64_t)random_below(seed, MAX_ROWS) : 7;
    case 4:
        return random_below(seed, 5) == 0 ? NO_VALUE : (int64_t)random_size(seed, 12);
    case 5:
        return (int64_t)random_below(seed, 4);
    default:
        return (int64_t)random_below(seed, MAX_ROWS);
    }
}

/* The table t(id, a, b), with the keys in a random spelling. */
static void
load_rows(sheaf *db, Row *rows, int nrows, uint64_t *seed)
{
    uint64_t patterns[] = {random_below(seed, 7), random_below(seed, 7)};
    char columns[2][256];
    sheaf_stmt *insert;

    run(db, "CREATE TABLE numbers (id, a, b)");
    insert = prepare(db, "INSERT INTO numbers VALUES (?, ?, ?)");
    for (int id = 0; id < nrows; id++) {
        rows[id].id = id;
        sheaf_bind_int64(insert, 1, id);
        for (int key = 0; key < 2; key++) {
            rows[id].keys[key] = random_key(seed, patterns[key], id);
            if (rows[id].keys[key] == NO_VALUE)
                sheaf_bind_null(insert, key + 2);
            else
                sheaf_bind_int64(insert, key + 2, rows[id].keys[key]);
        }
        assert_int_equal(sheaf_step(insert), SHEAF_DONE);
        sheaf_reset(insert);
    }
    sheaf_finalize(insert);
    for (int key = 0; key < 2; key++)
        snprintf(columns[key], sizeof columns[key],
                 spellings[random_below(seed, LENGTH_OF(spellings))], key == 0 ? "a" : "b");
    run(db, "CREATE TABLE t AS SELECT id, %s AS a, %s AS b FROM numbers", columns[0], columns[1]);
}

static void
choose_settings(sheaf *db, uint64_t *seed)
{
    static const char *const memories[] = {"64kB", "200kB", "auto", "auto"};

    run(db,
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; "
        "SET max_parallel_workers_per_gather = %d; SET vector_size = %d; SET morsel_size = %d; "
        "SET work_mem = '%s'; SET sort_tuple_context = %s; SET enable_fast_paths = %s",
        (int)random_below(seed, 4), 8 + (int)random_size(seed, 11), 8 + (int)random_size(seed, 11),
        memories[random_below(seed, LENGTH_OF(memories))],
        random_below(seed, 4) == 0 ? "aset" : "generation",
        random_below(seed, 4) == 0 ? "off" : "on");
}

static int
compare_rows(const void *left, const void *right, void *argument)
{
    const Row *a = left, *b = right;
    const Order *order = argument;

    for (int i = 0; i < order->nkeys; i++) {
        int64_t x = a->keys[i], y = b->keys[i];

        if (x == y)
            continue;
        if (x == NO_VALUE || y == NO_VALUE)
            return (x == NO_VALUE) == order->nulls_first[i] ? -1 : 1;
        return (x < y) != order->descending[i] ? -1 : 1;
    }
    return (a->id > b->id) - (a->id < b->id);
}

static void
check_random_sort(sheaf *db, Row *rows, int nrows, uint64_t *seed)
{
    Order order = {.nkeys = 1 + (int)random_below(seed, 2)};
    int limit = random_below(seed, 2) == 0 ? -1 : (int)random_size(seed, 13);
    int offset = random_below(seed, 2) == 0 ? 0 : (int)random_size(seed, 13);
    char sql[256] = "SELECT id FROM t ORDER BY";
    sheaf_stmt *query;

    for (int i = 0; i < order.nkeys; i++) {
        order.descending[i] = random_below(seed, 2) == 0;
        order.nulls_first[i] = random_below(seed, 2) == 0;
        snprintf(sql + strlen(sql), sizeof sql - strlen(sql), "%s %s NULLS %s", i ? ", b" : " a",
                 order.descending[i] ? "DESC" : "ASC", order.nulls_first[i] ? "FIRST" : "LAST");
    }
    snprintf(sql + strlen(sql), sizeof sql - strlen(sql), " LIMIT %d OFFSET %d", limit, offset);
    qsort_r(rows, (size_t)nrows, sizeof *rows, compare_rows, &order);
    query = prepare(db, sql);
    for (int rank = offset; rank < nrows && (limit < 0 || rank < offset + limit); rank++) {
        if (sheaf_step(query) != SHEAF_ROW || sheaf_column_int64(query, 0) != rows[rank].id)
            fail_msg("%s: wrong at rank %d (%s)", sql, rank, sheaf_errmsg(db));
    }
    assert_int_equal(sheaf_step(query), SHEAF_DONE);
    sheaf_finalize(query);
}

static void
test_sorts_are_stable_under_any_settings(void **state)
{
    const char *wanted = getenv("SHEAF_SORT_ROUNDS");
    uint64_t nrounds = wanted != NULL ? strtoull(wanted, NULL, 10) : 60;
    Row *rows = test_malloc(MAX_ROWS * sizeof *rows);

    (void)state;
    for (uint64_t round = 0; round < nrounds; round++) {
        uint64_t seed = round;
        int nrows = (int)(round % 3 == 0 ? random_size(&seed, 12) : random_below(&seed, MAX_ROWS));
        sheaf *db;

        assert_int_equal(sheaf_open(NULL, &db), SHEAF_OK);
        load_rows(db, rows, nrows, &seed);
        for (int i = 0; i < 10; i++) {
            choose_settings(db, &seed);
            check_random_sort(db, rows, nrows, &seed);
        }
        assert_int_equal(sheaf_close(db), SHEAF_OK);
    }
    test_free(rows);
}

/* The number after `key` in what EXPLAIN ANALYZE says of a query; 0 if it is not there. */
static long
explained(sheaf *db, const char *key, const char *query)
{
    char sql[512];
    sheaf_stmt *stmt;
    long number = 0;

    snprintf(sql, sizeof sql, "EXPLAIN (ANALYZE, FORMAT JSON) %s", query);
    stmt = prepare(db, sql);
    while (sheaf_step(stmt) == SHEAF_ROW) {
        const char *found = strstr((const char *)sheaf_column_text(stmt, 0), key);

        if (found != NULL)
            number = strtol(found + strlen(key) + strlen("\": "), NULL, 10);
    }
    assert_int_equal(sheaf_finalize(stmt), SHEAF_OK);
    return number;
}

static sheaf *
open_serial(const char *work_mem)
{
    sheaf *db;

    assert_int_equal(sheaf_open(NULL, &db), SHEAF_OK);
    run(db, "SET max_parallel_workers_per_gather = 0; SET work_mem = '%s'", work_mem);
    return db;
}

/* Sort a permutation of 0 to nrows - 1, check the result, and leave the query in `sql`. */
static void
sort_permutation(sheaf *db, long nrows, char *sql, size_t size_bytes)
{
    sheaf_stmt *query;

    snprintf(sql, size_bytes,
             "SELECT value * 1000003 %% %ld AS k, value * 3.5 FROM generate_series(1, %ld) "
             "ORDER BY k",
             nrows, nrows);
    query = prepare(db, sql);
    for (long rank = 0; rank < nrows; rank++) {
        assert_int_equal(sheaf_step(query), SHEAF_ROW);
        assert_int_equal(sheaf_column_int64(query, 0), rank);
    }
    assert_int_equal(sheaf_step(query), SHEAF_DONE);
    sheaf_finalize(query);
}

/* Every number of runs from two to past the fan-in, where a whole second pass would double it. */
static void
test_passing_the_fan_in_rewrites_few_rows(void **state)
{
    sheaf *db = open_serial("64kB");
    long nruns = 0, npasses = 1, fan_in = 0;
    double one_pass_bytes = 0;
    char sql[256];

    (void)state;
    for (long nrows = 2000; npasses == 1; nrows += 500) {
        double bytes_per_row;

        sort_permutation(db, nrows, sql, sizeof sql);
        fan_in = nruns;
        nruns = explained(db, "Sort Runs", sql);
        npasses = explained(db, "Merge Passes", sql);
        bytes_per_row = 1024.0 * (double)explained(db, "\"Spilled", sql) / (double)nrows;
        assert_true(nruns >= 2 && bytes_per_row > 0);
        if (npasses == 1)
            one_pass_bytes = bytes_per_row;
        else
            assert_true(bytes_per_row > one_pass_bytes && bytes_per_row < 1.3 * one_pass_bytes);
    }
    assert_int_equal(npasses, 2);
    assert_int_equal(nruns, fan_in + 1);
    assert_true(fan_in >= 8);
    sort_permutation(db, 300000, sql, sizeof sql);
    assert_true(explained(db, "Merge Passes", sql) > 2);
    assert_int_equal(sheaf_close(db), SHEAF_OK);
}

static long
rows_in_first_run(sheaf *db, const char *kind, const char *sql)
{
    run(db, "SET sort_tuple_context = %s", kind);
    return explained(db, "Rows in First Run", sql);
}

static void
test_an_aset_rounds_strings_up_and_leaves_fixed_rows_alone(void **state)
{
    const char *fixed = "SELECT -value * 0.5, value * 1.5, value * 2.5 "
                        "FROM generate_series(1, 60000) ORDER BY 1";
    sheaf *db = open_serial("1MB");
    char sql[200];

    (void)state;
    assert_true(rows_in_first_run(db, "aset", fixed) > 0);
    assert_int_equal(rows_in_first_run(db, "aset", fixed),
                     rows_in_first_run(db, "generation", fixed));
    for (int length = 128; length <= 136; length += 8) {
        snprintf(sql, sizeof sql,
                 "SELECT printf('%%%dd', value) FROM generate_series(1, 9000) ORDER BY -value",
                 length);

        long percent =
            100 * rows_in_first_run(db, "aset", sql) / rows_in_first_run(db, "generation", sql);

        assert_in_range(percent, length == 128 ? 97 : 50, length == 128 ? 103 : 70);
    }
    assert_int_equal(sheaf_close(db), SHEAF_OK);
}

/* The survivors are the newest rows, or lie all over. Of some columns the strings are a table's. */
static void
test_a_bounded_sort_frees_as_it_goes(void **state)
{
    static const char *const KEYS[] = {"-n * 0.5", "n * 7919 % 30011 * 0.5"};
    static const char *const TEXTS[] = {"printf('%*d', 20 + n % 200, n)",
                                        "iif(n % 3, printf('%100d', n), n)", "s"};
    sheaf *db = open_serial("64MB");
    char rows[300], sql[400];

    (void)state;
    run(db, "CREATE TABLE t AS SELECT n, printf('%%60d', n) AS s FROM generate_series(1, 30000) n;"
            "SET vector_size = 100");
    for (size_t i = 0; i < 2 * LENGTH_OF(KEYS) * LENGTH_OF(TEXTS); i++) {
        run(db, "SET sort_tuple_context = %s", i % 2 == 0 ? "aset" : "generation");
        snprintf(rows, sizeof rows, "SELECT n, %s AS text FROM t ORDER BY %s, text LIMIT 500",
                 TEXTS[i / 2 % LENGTH_OF(TEXTS)], KEYS[i / 2 / LENGTH_OF(TEXTS)]);

        /* All the strings would take from 1.8MB up. */
        assert_in_range(explained(db, "Sort Space Used", rows), 1, 700);
        snprintf(sql, sizeof sql, "SELECT sum(n = trim(text) + 0) FROM (%s)", rows);

        sheaf_stmt *stmt = prepare(db, sql);

        assert_int_equal(sheaf_step(stmt), SHEAF_ROW);
        assert_int_equal(sheaf_column_int(stmt, 0), 500);
        sheaf_finalize(stmt);
    }
    assert_int_equal(sheaf_close(db), SHEAF_OK);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sorts_are_stable_under_any_settings),
        cmocka_unit_test(test_passing_the_fan_in_rewrites_few_rows),
        cmocka_unit_test(test_an_aset_rounds_strings_up_and_leaves_fixed_rows_alone),
        cmocka_unit_test(test_a_bounded_sort_frees_as_it_goes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
