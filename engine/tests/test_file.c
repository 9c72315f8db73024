/* A database file as SQL sees it: what is kept, who may write, and how damage is reported. */
#include "engine/tests/answers.h"
#include "engine/tests/figures.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOISE "(value * 2654435761 % 4294967291)"

typedef struct File {
    char path[64];
    sheaf *db;
} File;

static int
setup(void **state)
{
    File *file = test_calloc(1, sizeof *file);

    *state = file;
    snprintf(file->path, sizeof file->path, "/tmp/sheaf-test-XXXXXX");
    return close(mkstemp(file->path)) != 0 || sheaf_open(file->path, &file->db) != SHEAF_OK;
}

static int
teardown(void **state)
{
    File *file = *state;
    bool failed = sheaf_close(file->db) != SHEAF_OK || unlink(file->path) != 0;

    test_free(file);
    return failed;
}

static void
reopen(File *file)
{
    assert_ok(sheaf_close(file->db));
    assert_ok(sheaf_open(file->path, &file->db));
}

static off_t
size_of(const File *file)
{
    struct stat facts;

    assert_ok(stat(file->path, &facts));
    return facts.st_size;
}

static void
the_whole_schema_comes_back(void **state)
{
    File *file = *state;

    run(file->db,
        "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT, a CHECK (a > 0), b DEFAULT 'b');"
        "CREATE UNIQUE INDEX i ON t(a); CREATE VIEW v AS SELECT a, b FROM t;"
        "INSERT INTO t(a) VALUES (1), (2), (3); DELETE FROM t WHERE a = 3;"
        "CREATE TABLE r(x); INSERT INTO r(rowid, x) VALUES (70, 'x');"
        "ALTER TABLE t RENAME a TO amount; PRAGMA user_version = 12;"
        "CREATE TEMP TABLE scratch AS SELECT * FROM t; CREATE TABLE kept AS SELECT * FROM scratch;"
        "BEGIN; DROP TABLE r; INSERT INTO t(amount) VALUES (9)");
    reopen(file);
    expect(file->db, "SELECT * FROM v; SELECT rowid, * FROM r; PRAGMA user_version",
           "1|b;2|b;70|x;12;");
    expect(file->db, "INSERT INTO t(amount) VALUES (5); SELECT max(id), count(*) FROM t", "4|3;");
    expect(file->db, "SELECT count(*) FROM kept; PRAGMA integrity_check", "2;ok;");
    expect_failure(file->db, "INSERT INTO t(amount) VALUES (1)", SHEAF_CONSTRAINT, "t.amount");
    expect_failure(file->db, "INSERT INTO t(amount) VALUES (0)", SHEAF_CONSTRAINT, "CHECK");
    expect_failure(file->db, "SELECT * FROM scratch", SHEAF_ERROR, "no such table");
}

/* A second open in one process is to the file what a second process is. */
static void
a_second_opener_reads_but_does_not_write(void **state)
{
    File *file = *state;
    sheaf *other;

    run(file->db, "CREATE TABLE t AS SELECT value a FROM generate_series(1, 5000)");
    assert_ok(sheaf_open(file->path, &other));
    sheaf_stmt *count = prepare(other, "SELECT count(*) FROM t");

    run(file->db, "BEGIN; DELETE FROM t WHERE a > 10");
    expect_failure(other, "INSERT INTO t VALUES (0)", SHEAF_BUSY, "database is locked");
    expect(other, "BEGIN; SELECT count(*) FROM t", "5000;");
    run(file->db, "COMMIT; VACUUM; CREATE TABLE u AS SELECT -value FROM generate_series(1, 9000)");
    expect(other, "SELECT sum(a) FROM t", "12502500;");
    expect_failure(other, "INSERT INTO t VALUES (0)", SHEAF_BUSY, "roll back");
    run(other, "ROLLBACK; INSERT INTO t VALUES (0)");
    run(file->db, "INSERT INTO t VALUES (0)");
    assert_int_equal(sheaf_step(count), SHEAF_ROW);
    assert_int_equal(sheaf_column_int(count, 0), 12);
    assert_ok(sheaf_finalize(count));
    assert_ok(sheaf_close(other));
}

static void
a_read_only_file_still_takes_temporary_tables(void **state)
{
    File *file = *state;
    sheaf *reader;

    run(file->db, "CREATE TABLE t AS SELECT 1 a");
    assert_ok(sheaf_open_v2(file->path, &reader, SHEAF_OPEN_READONLY, NULL));
    expect_failure(reader, "DELETE FROM t", SHEAF_READONLY, "readonly");
    expect(reader, "CREATE TEMP TABLE u AS SELECT a + 1 FROM t; SELECT * FROM u", "2;");
    assert_ok(sheaf_close(reader));
    assert_int_equal(sheaf_open_v2("missing.sheaf", &reader, SHEAF_OPEN_READWRITE, NULL),
                     SHEAF_CANTOPEN);
    assert_ok(sheaf_close(reader));
    assert_int_equal(access("missing.sheaf", F_OK), -1);
}

static void
vacuum_gives_space_back(void **state)
{
    File *file = *state;

    run(file->db, "CREATE TABLE t AS SELECT %s a FROM generate_series(1, 300000)", NOISE);
    off_t full = size_of(file);

    run(file->db, "DELETE FROM t WHERE rowid %% 10 > 0; VACUUM");
    assert_true(size_of(file) < full / 4);
    reopen(file);
    expect(file->db, "SELECT count(*) FROM t; PRAGMA integrity_check", "30000;ok;");
}

static void
damage_is_named_and_spares_other_tables(void **state)
{
    File *file = *state;
    char report[ANSWER_BYTES] = "";

    run(file->db,
        "CREATE TABLE small AS SELECT 7 a;"
        "CREATE TABLE big AS SELECT 1 fine, %s noise FROM generate_series(1, 300000)",
        NOISE);
    int descriptor = open(file->path, O_WRONLY);

    assert_int_equal(pwrite(descriptor, "damage", 6, size_of(file) / 2), 6);
    assert_ok(close(descriptor));
    reopen(file);
    expect_failure(file->db, "SELECT sum(noise) FROM big", SHEAF_CORRUPT,
                   "column noise of table big");
    expect_failure(file->db, "SELECT pg_prewarm('big')", SHEAF_CORRUPT,
                   "column noise of table big");
    expect(file->db, "SELECT a FROM small; SELECT sum(fine) FROM big", "7;300000;");
    assert_ok(sheaf_exec(file->db, "PRAGMA integrity_check", add_row, report, NULL));
    assert_non_null(strstr(report, "column noise of table big"));
    expect(file->db, "DROP TABLE big; PRAGMA integrity_check", "ok;");
}

static void
flip_byte(const File *file, off_t offset)
{
    int descriptor = open(file->path, O_RDWR);
    uint8_t byte;

    assert_int_equal(pread(descriptor, &byte, 1, offset), 1);
    byte ^= 0x10;
    assert_int_equal(pwrite(descriptor, &byte, 1, offset), 1);
    assert_ok(close(descriptor));
}

/* Flip the next byte that spoils the description of table t. Returns -1 if there is none. */
static off_t
damage_description(File *file, off_t offset)
{
    for (; offset < size_of(file); offset++) {
        flip_byte(file, offset);
        assert_ok(sheaf_close(file->db));
        if (sheaf_open(file->path, &file->db) == SHEAF_OK &&
            sheaf_exec(file->db, "SELECT * FROM t", NULL, NULL, NULL) == SHEAF_CORRUPT &&
            strstr(sheaf_errmsg(file->db), "description of table t") != NULL)
            return offset;
        flip_byte(file, offset);
    }
    return -1;
}

static void
a_damaged_description_costs_only_its_table(void **state)
{
    static const char *const REFUSED[] = {"SELECT count(*) FROM t",   "SELECT * FROM v",
                                          "INSERT INTO t VALUES (1)", "DELETE FROM t",
                                          "ALTER TABLE t ADD b",      "VACUUM",
                                          "CREATE INDEX j ON t(a)",   "COPY t TO '/dev/null'"};
    File *file = *state;
    char report[ANSWER_BYTES] = "";

    run(file->db, "CREATE TABLE t AS SELECT value a FROM generate_series(1, 50);"
                  "CREATE UNIQUE INDEX i ON t(a); CREATE VIEW v AS SELECT * FROM t;"
                  "DELETE FROM t WHERE a = 7; CREATE TABLE u AS SELECT 1 a");
    off_t offset = damage_description(file, 8192);

    assert_true(offset > 0);
    for (size_t i = 0; i < LENGTH_OF(REFUSED); i++)
        expect_failure(file->db, REFUSED[i], SHEAF_CORRUPT, "description of table t");
    assert_ok(sheaf_exec(file->db, "PRAGMA integrity_check", add_row, report, NULL));
    assert_non_null(strstr(report, "description of table t"));
    for (int i = 0; i < 20; i++)
        run(file->db, "INSERT INTO u VALUES (1); VACUUM u");

    /* Nothing of it has been overwritten, so mending the byte brings it back. */
    flip_byte(file, offset);
    reopen(file);
    expect(file->db, "SELECT sum(a) FROM t; SELECT sum(a) FROM u", "1268;21;");
    flip_byte(file, offset);
    reopen(file);
    expect(file->db, "DROP TABLE t; VACUUM; PRAGMA integrity_check", "ok;");
}

static void
an_idle_opener_holds_no_space(void **state)
{
    File *file = *state;
    sheaf *other;

    run(file->db, "CREATE TABLE t AS SELECT %s a FROM generate_series(1, 20000)", NOISE);
    off_t first = size_of(file);

    assert_ok(sheaf_open(file->path, &other));
    sheaf_stmt *sum = prepare(other, "SELECT sum(a > 0) FROM t");

    expect(other, "SELECT count(*) FROM t", "20000;");
    for (int i = 0; i < 21; i++)
        run(file->db, "UPDATE t SET a = -a");
    assert_true(size_of(file) < 4 * first);
    assert_int_equal(sheaf_step(sum), SHEAF_ROW);
    assert_int_equal(sheaf_column_int(sum, 0), 0);
    assert_ok(sheaf_finalize(sum));

    /* Once it reads again, it does. */
    expect(other, "BEGIN; SELECT count(*) FROM sqlite_schema", "1;");
    run(file->db, "UPDATE t SET a = 1; UPDATE t SET a = random(); VACUUM");
    expect(other, "SELECT sum(a < 0) FROM t", "20000;");
    assert_ok(sheaf_close(other));
}

static void
a_backup_copied_over_the_open_file_is_noticed(void **state)
{
    static char backup[16384];
    File *file = *state;
    int descriptor = open(file->path, O_RDWR);

    run(file->db, "CREATE TABLE t AS SELECT 'old' a");
    ssize_t size_bytes = pread(descriptor, backup, sizeof backup, 0);

    run(file->db, "UPDATE t SET a = 'new'; CREATE TABLE u AS SELECT * FROM t");
    assert_ok(ftruncate(descriptor, 0));
    assert_int_equal(pwrite(descriptor, backup, (size_t)size_bytes, 0), size_bytes);
    assert_ok(close(descriptor));
    run(file->db, "INSERT INTO t VALUES ('more')");
    reopen(file);
    expect(file->db, "SELECT * FROM t; PRAGMA integrity_check", "old;more;ok;");
}

static void
a_file_that_was_replaced_takes_no_changes(void **state)
{
    File *file = *state;

    run(file->db, "CREATE TABLE t AS SELECT 1 a");
    assert_ok(unlink(file->path));
    assert_ok(close(creat(file->path, 0600)));
    expect_failure(file->db, "INSERT INTO t VALUES (2)", SHEAF_READONLY, "deleted or replaced");
    expect(file->db, "SELECT * FROM t", "1;");
}

static void
a_closed_standard_stream_is_not_given_to_the_file(void **state)
{
    File *file = *state;
    int kept = dup(STDIN_FILENO);

    close(STDIN_FILENO);
    reopen(file);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFD), -1);
    dup2(kept, STDIN_FILENO);
    close(kept);
}

static void
dictionaries_may_be_larger_than_memory(void **state)
{
    static const char QUERIES[] =
        "SELECT count(*), sum(length(a)), substr(min(a), -7), substr(max(a), -7) FROM t;"
        "SELECT count(*) FROM t WHERE a = printf('%0400d', 37000123);"
        "SELECT count(*), sum(n) FROM (SELECT a, count(*) n FROM t GROUP BY a);"
        "SELECT substr(a, -8) FROM t ORDER BY a DESC LIMIT 1 OFFSET 4";
    static const char ANSWERS[] = "120000|48000000|0000000|9000499;4;30000|120000;59000498;";
    File *file = *state;

    run(file->db, "SET memory_limit = '12MB'; CREATE TABLE t(a)");
    for (int i = 0; i < 60; i++)
        run(file->db,
            "INSERT INTO t SELECT printf('%%0400d', %d + value %% 500) FROM generate_series(1, "
            "2000)",
            i * 1000000);
    expect(file->db, QUERIES, ANSWERS);
    reopen(file);
    run(file->db, "SET memory_limit = '12MB'");
    expect(file->db, QUERIES, ANSWERS);
}

static void
long_text_written_with_room_is_read_without(void **state)
{
    File *file = *state;

    run(file->db, "CREATE TABLE t AS SELECT printf('%%020000d', value) a,"
                  "printf('%%020000d', value / 3) b FROM generate_series(1, 1500)");
    reopen(file);
    expect(file->db,
           "SET memory_limit = '40MB'; SET max_parallel_workers_per_gather = 0;"
           "SELECT sum(length(a)) FROM t; SELECT sum(length(b)) FROM t",
           "30000000;30000000;");
}

static void
long_text_is_cached_from_its_second_scan_on(void **state)
{
    const char *held = "SELECT lasting_bytes FROM sheaf_counters";
    File *file = *state;

    run(file->db, "%s",
        "CREATE TABLE t AS SELECT format('%0500d', value) AS body FROM generate_series(1, 80000)");
    reopen(file);
    assert_int_equal(ask(file->db, "SELECT count(DISTINCT length(body)) FROM t"), 1);
    assert_in_range(ask(file->db, held), 0, 10 * 1000 * 1000);
    assert_int_equal(ask(file->db, "SELECT count(*) FROM t WHERE body LIKE '%7'"), 8000);
    assert_in_range(ask(file->db, held), 40 * 1000 * 1000, 50 * 1000 * 1000);

    /* Asked to, it caches them at once. */
    reopen(file);
    run(file->db, "SELECT pg_prewarm('t')");
    assert_in_range(ask(file->db, held), 40 * 1000 * 1000, 50 * 1000 * 1000);

    /* The planner samples such a column in one row group, whatever is left of that. */
    run(file->db, "DELETE FROM t WHERE rowid <= 20000");
    reopen(file);
    assert_int_equal(ask(file->db, "SELECT count(*) FROM t WHERE body LIKE '%7'"), 6000);
}

static void
key_indexes_give_way_to_those_of_other_tables(void **state)
{
    File *file = *state;

    run(file->db, "SET memory_limit = '8MB'; BEGIN");
    for (int i = 0; i < 20; i++)
        run(file->db,
            "CREATE TABLE t%d(a UNIQUE); INSERT INTO t%d SELECT %s FROM generate_series(1, 26000)",
            i, i, NOISE);
    run(file->db, "COMMIT");
    expect_failure(file->db, "INSERT INTO t0 VALUES (2654435761)", SHEAF_CONSTRAINT, "t0.a");
}

static int
stop_at_third_call(void *ncalls)
{
    usleep(2000);
    return ++*(int *)ncalls == 3;
}

static void
vacuum_can_be_cancelled_inside_a_table(void **state)
{
    File *file = *state;
    int ncalls = 0;

    run(file->db, "CREATE TABLE t AS SELECT value a FROM generate_series(1, 500000);"
                  "DELETE FROM t WHERE a = 1");
    assert_ok(sheaf_progress_handler(file->db, 1, stop_at_third_call, &ncalls));
    expect_failure(file->db, "VACUUM", SHEAF_INTERRUPT, "interrupted");
    expect(file->db, "SELECT min(rowid), count(*) FROM t", "2|499999;");
}

#define file_test(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(the_whole_schema_comes_back),
        file_test(a_second_opener_reads_but_does_not_write),
        file_test(a_read_only_file_still_takes_temporary_tables),
        file_test(vacuum_gives_space_back),
        file_test(damage_is_named_and_spares_other_tables),
        file_test(a_damaged_description_costs_only_its_table),
        file_test(an_idle_opener_holds_no_space),
        file_test(a_backup_copied_over_the_open_file_is_noticed),
        file_test(a_file_that_was_replaced_takes_no_changes),
        file_test(a_closed_standard_stream_is_not_given_to_the_file),
        file_test(dictionaries_may_be_larger_than_memory),
        file_test(long_text_written_with_room_is_read_without),
        file_test(long_text_is_cached_from_its_second_scan_on),
        file_test(key_indexes_give_way_to_those_of_other_tables),
        file_test(vacuum_can_be_cancelled_inside_a_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
