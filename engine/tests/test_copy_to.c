/* COPY TO writes the same bytes on any number of workers, with kernels or without, and packed. */
#include "engine/tests/answers.h"
#include "engine/tests/scratch.h"

#include <math.h>
#include <zlib.h>
#include <zstd.h>

#define SERIAL "SET max_parallel_workers_per_gather = 0; SET enable_fast_paths = off"
#define PARALLEL                                                                \
    "SET max_parallel_workers_per_gather = 3; SET enable_fast_paths = on; SET " \
    "parallel_setup_cost = 0; SET morsel_size = 700; SET vector_size = 256"

#define MAX_FILE_BYTES (32 * MIB)

/* The contents as zlib and libzstd see them. zlib passes on what is not gzip as it is. */
static char *
read_file(const char *path, size_t *length)
{
    char *bytes = malloc(MAX_FILE_BYTES), *unpacked;
    gzFile file = gzopen(path, "rb");

    *length = (size_t)gzread(file, bytes, MAX_FILE_BYTES);
    assert_int_equal(gzdirect(file), strcasestr(path, ".gz") == NULL);
    assert_int_equal(gzclose(file), Z_OK);
    assert_true(*length < MAX_FILE_BYTES);
    if (strcasestr(path, ".zst") == NULL)
        return bytes;
    assert_true(*length > 0);
    unpacked = malloc(MAX_FILE_BYTES);
    *length = ZSTD_decompress(unpacked, MAX_FILE_BYTES, bytes, *length);
    assert_false(ZSTD_isError(*length));
    free(bytes);
    return unpacked;
}

static void
expect_contents(const char *path, const char *wanted, size_t wanted_length)
{
    size_t length, same = 0;
    char *bytes = read_file(path, &length);

    while (same < MIN(length, wanted_length) && bytes[same] == wanted[same])
        same++;
    if (same < MAX(length, wanted_length))
        fail_msg("%s differs at byte %zu: \"%.*s\", not \"%.*s\"", path, same,
                 (int)MIN(40, length - same), bytes + same, (int)MIN(40, wanted_length - same),
                 wanted + same);
    free(bytes);
}

static void
expect_serial_bytes(sheaf *db, const char *query, const char *options, const char *path)
{
    size_t length;

    run(db, SERIAL "; COPY (%s) TO 'serial.csv' (%s)", query, options);
    int nrows = sheaf_changes(db);
    char *wanted = read_file("serial.csv", &length);

    run(db, PARALLEL "; COPY (%s) TO '%s' (%s)", query, path, options);
    assert_int_equal(sheaf_changes(db), nrows);
    expect_contents(path, wanted, length);
    free(wanted);
}

/* Mostly a short decimal of any size, and at times its neighbour, which is not short. */
static double
draw_real(uint64_t *seed)
{
    static const double EDGES[] = {0, 0.001, 1e12, 1e5, 999999999999.9, 0.99999999, 1e-4, INFINITY};
    double digits = (double)random_below(seed, (uint64_t)pow(10, (double)random_below(seed, 17)));
    double real = digits / pow(10, (double)random_below(seed, 12));

    if (random_below(seed, 50) == 0)
        real = EDGES[random_below(seed, LENGTH_OF(EDGES))];
    if (random_below(seed, 10) == 0)
        real = nextafter(real, random_below(seed, 2) == 0 ? 0 : INFINITY);
    return random_below(seed, 4) == 0 ? -real : real;
}

static int
draw_text(uint64_t *seed, char *text)
{
    static const char ODD[] = ",;|\"\n\r\t\0\x1f \\x-+=@.017NA\xef\xfe\xff";
    uint64_t length = random_size(seed, 6), rarity = 1 + random_below(seed, 30);

    for (uint64_t i = 0; i < length; i++)
        text[i] = random_below(seed, rarity) == 0 ? ODD[random_below(seed, sizeof ODD - 1)] : 'a';
    return (int)length;
}

static void
kernels_spell_values_as_the_definition_does(void **state)
{
    static const char *const OPTIONS[] = {"HEADER false", "NULL 'NA', DELIMITER ';'",
                                          "NULL '0', HEADER", "ESCAPE_FORMULAS, DELIMITER '\\t'"};
    uint64_t seed = 3;

    run(*state, "CREATE TABLE drawn (i INTEGER, r, s TEXT); BEGIN");
    sheaf_stmt *insert = prepare(*state, "INSERT INTO drawn VALUES (?, ?, ?)");

    for (int i = 0; i < 8000; i++) {
        uint64_t magnitude = random_next(&seed) >> random_below(&seed, 64);
        char text[64];

        sheaf_bind_int64(insert, 1, (int64_t)(i % 3 == 0 ? 0 - magnitude : magnitude));
        sheaf_bind_double(insert, 2, draw_real(&seed));
        sheaf_bind_text(insert, 3, text, draw_text(&seed, text), SHEAF_TRANSIENT);
        assert_int_equal(sheaf_step(insert), SHEAF_DONE);
        sheaf_reset(insert);
    }
    sheaf_finalize(insert);

    /* The last two columns are stored as dictionaries. */
    run(*state, "COMMIT; CREATE TABLE t AS SELECT nullif(i, 1) AS i, r, nullif(s, 'aa') AS s,"
                " iif(i %% 2, i %% 999, i %% 99 / 4.0) AS mixed, substr(s, 1, 1) AS few,"
                " printf('%%.*c', 20 + abs(i %% 20), ',') AS wide FROM drawn");
    for (size_t i = 0; i < LENGTH_OF(OPTIONS); i++)
        expect_serial_bytes(*state, "SELECT *, 'same', NULL FROM t", OPTIONS[i], "o.csv");
    expect_serial_bytes(*state, "SELECT s FROM t", "HEADER", "o.csv");
}

static void
rows_keep_the_order_of_a_serial_run(void **state)
{
    static const char *const QUERIES[] = {
        "SELECT * FROM t",
        "SELECT * FROM t WHERE n % 2999 = 0",
        "SELECT s, n FROM t WHERE n * 2 > 11000",
        "SELECT * FROM t WHERE n * 2 = 1",
        "SELECT * FROM t WHERE 0",
        "SELECT * FROM t ORDER BY k",
        "SELECT * FROM t LIMIT 3000 OFFSET 7",
        "SELECT n FROM t UNION ALL VALUES (1), (2) UNION ALL SELECT k FROM t",
        "SELECT a.n, b.n FROM t a FULL JOIN (SELECT n + 1 AS n FROM t WHERE n > 5980) b USING (n)",
    };
    static const char *const PATHS[] = {"o.csv", "o.csv.gz", "o.CSV.ZST"};

    run(*state, "CREATE TABLE t AS SELECT n, n * 7919 %% 10007 AS k, '[a;' || n AS s"
                " FROM generate_series(1, 6000) n");
    for (size_t i = 0; i < LENGTH_OF(QUERIES); i++) {
        for (size_t j = 0; j < LENGTH_OF(PATHS); j++)
            expect_serial_bytes(*state, QUERIES[i], j == i % 3 ? "HEADER" : "HEADER false",
                                PATHS[j]);
    }
    run(*state, "COPY (SELECT s, n FROM t WHERE n * 2 > 11996) TO 'o.csv'");
    expect_contents("o.csv", "\"[a;5999\",5999\n[a;6000,6000\n", 28);
    run(*state, "COPY (SELECT n, k FROM t WHERE n * 2 = 1) TO 'o.csv.gz' (HEADER)");
    expect_contents("o.csv.gz", "n,k\n", 4);
}

/* A morsel is more than a worker may queue, and some values are longer than a piece. */
static void
a_file_may_be_larger_than_memory(void **state)
{
    static const char QUERY[] = "SELECT n, printf('%.*c', iif(n % 1500, 3000, 300000), 'x') AS s"
                                " FROM generate_series(1, 7000) n";

    run(*state, "SET dynamic_shared_memory_main_size = 0; SET memory_limit = '20MB'");
    expect_serial_bytes(*state, QUERY, "HEADER", "o.csv");
    expect_serial_bytes(*state, QUERY, "HEADER", "o.csv.zst");
    run(*state, "CREATE TABLE lengths AS SELECT length(s) AS n FROM 'o.csv.zst'");
    expect(*state, "SELECT count(*), sum(n) FROM lengths", "7000|22188000;");
}

/* Those who have later morsels are waiting for their turn by then. */
static void
a_failure_wakes_every_worker_and_keeps_the_old_file(void **state)
{
    run(*state, PARALLEL "; COPY (SELECT 'old') TO 'o.csv'");
    for (int failing = 1; failing <= 4000; failing += 699) {
        char sql[200];

        snprintf(sql, sizeof sql,
                 "COPY (SELECT abs(iif(n = %d, -9223372036854775808, n))"
                 " FROM generate_series(1, 4000) n) TO 'o.csv'",
                 failing);
        expect_failure(*state, sql, SHEAF_ERROR, "overflow");
    }
    expect_failure(*state,
                   "SET statement_timeout = 20; COPY (SELECT n FROM generate_series(1, 1e15) n"
                   " WHERE n % 1000 = 0) TO 'o.csv'",
                   SHEAF_INTERRUPT, "timeout");
    expect_contents("o.csv", "old\n", 4);
}

/* A frame that does not say how much it holds needs its whole window. */
static void
a_zstd_window_must_fit_in_memory(void **state)
{
    static const char FRAME[] = "\x28\xb5\x2f\xfd\0\x80\x21\0\0a\n1\n"; /* 64MB, one raw block */
    FILE *file = fopen("wide.csv", "w");

    assert_int_equal(fwrite(FRAME, sizeof FRAME - 1, 1, file), 1);
    assert_ok(fclose(file));
    expect(*state, "SELECT a FROM 'wide.csv'", "1;");
    run(*state, "SET dynamic_shared_memory_main_size = 0; SET memory_limit = '32MB'");
    expect_failure(*state, "SELECT a + 1 FROM 'wide.csv'", SHEAF_NOMEM,
                   "wide.csv: its zstd window needs 6");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(kernels_spell_values_as_the_definition_does),
        database_test(rows_keep_the_order_of_a_serial_run),
        database_test(a_file_may_be_larger_than_memory),
        database_test(a_failure_wakes_every_worker_and_keeps_the_old_file),
        database_test(a_zstd_window_must_fit_in_memory),
    };
    Scratch scratch = scratch_enter();
    int nfailed = cmocka_run_group_tests(tests, NULL, NULL);

    scratch_leave(&scratch);
    return nfailed;
}
