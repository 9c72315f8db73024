/* A database file as SQL sees it: what is kept, who may write, and how damage is reported. */
#include "engine/tests/answers.h"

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
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
