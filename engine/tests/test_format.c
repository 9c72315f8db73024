/* Files of earlier releases open, whole, and can be changed. Run from the project's root. */
#include "engine/tests/answers.h"

#include <unistd.h>

#define MAX_FIXTURE_BYTES 65536

static size_t
read_fixture(const char *path, char *bytes)
{
    FILE *file = fopen(path, "rb");
    size_t length;

    assert_non_null(file);
    length = fread(bytes, 1, MAX_FIXTURE_BYTES - 1, file);
    bytes[length] = '\0';
    assert_int_equal(fclose(file), 0);
    return length;
}

static int
digest_row(void *digest, int ncolumns, char **values, char **names)
{
    uint64_t *state = digest;

    (void)names;
    for (int i = 0; i < ncolumns; i++) {
        for (const char *at = values[i]; *at != '\0'; at++)
            *state = random_next(state) + (uint8_t)*at;
        *state = random_next(state);
    }
    return 0;
}

static uint64_t
digest_of(sheaf *db, const char *sql)
{
    uint64_t digest = 0;

    assert_ok(sheaf_exec(db, sql, digest_row, &digest, NULL));
    assert_int_not_equal(digest, 0);
    return digest;
}

static void
version_1_holds_what_its_script_makes(void **state)
{
    static const char *const QUERIES[] = {
        "SELECT rising, constant, quote(byte), quote(short), quote(word), quote(long), "
        "quote(cents),"
        "quote(double), quote(few_numbers), quote(few_texts), quote(texts), quote(few_blobs),"
        "quote(blobs), quote(mixed), quote(vacant) FROM (SELECT * FROM every WHERE constant)",
        "SELECT rising FROM every WHERE double < -0.01 AND few_texts > 'f' AND short > 20000",
        "SELECT texts FROM every WHERE rising > 1190",
        "SELECT rowid, * FROM cut; SELECT rowid, * FROM placed; SELECT * FROM seen",
        "SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL; PRAGMA user_version",
    };
    static char bytes[MAX_FIXTURE_BYTES];
    char path[] = "/tmp/sheaf-test-XXXXXX";
    size_t length = read_fixture("engine/tests/format-1.sheaf", bytes);
    int fd = mkstemp(path);
    sheaf *old;

    assert_int_equal(write(fd, bytes, length), length);
    assert_ok(close(fd));
    assert_ok(sheaf_open(path, &old));
    read_fixture("engine/tests/format-1.sql", bytes);
    assert_ok(sheaf_exec(*state, bytes, NULL, NULL, NULL));
    for (size_t i = 0; i < LENGTH_OF(QUERIES); i++)
        assert_int_equal(digest_of(old, QUERIES[i]), digest_of(*state, QUERIES[i]));
    expect(old, "SELECT n FROM seen; SELECT count(*), max(n) FROM cut", "393;68999|69000;");
    expect(old, "INSERT INTO counted(a) VALUES (3); SELECT max(id) FROM counted", "3;");
    expect_failure(old, "INSERT INTO placed(a) VALUES ('X')", SHEAF_CONSTRAINT, "placed.a");
    expect(old, "VACUUM; SELECT count(*) FROM bare; PRAGMA integrity_check", "0;ok;");
    assert_ok(sheaf_close(old));
    assert_ok(unlink(path));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {database_test(version_1_holds_what_its_script_makes)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
