/* docs/limits.md: what is at a limit runs, and what is past one is a short error. */
#include "engine/tests/answers.h"
#include "engine/tests/scratch.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* A sanitizer's frames are several times the size that the library reckons with. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define AMPLE_STACK_BYTES (32 * MIB)
#define SMALLEST_STACK_BYTES AMPLE_STACK_BYTES
#define ADDRESS_SPACE_BYTES RLIM_INFINITY
#define CAN_READ_A_GIGABYTE false
#else
#define AMPLE_STACK_BYTES (4 * MIB)
#define SMALLEST_STACK_BYTES (128 * KIB)
#define ADDRESS_SPACE_BYTES (2 * GIB)
#define CAN_READ_A_GIGABYTE true
#endif

#define GUARD_BYTES (64 * KIB)
#define NVIEWS 1600
#define MAX_MESSAGE_BYTES 200

/* The text is `head`, n times `before`, `core` and n times `after`; # counts from 1, @ from 0. */
typedef struct Shape {
    const char *head, *before, *core, *after;
    int most; /* the greatest n that must work */
    const char *answer;
    const char *refusal;
} Shape;

static const Shape shapes[] = {
    {"SELECT ", "(", "1", ")", 990, "1;", "nested too deeply"},
    {"SELECT ", "- - ", "a FROM t", "", 495, "1;", "nested too deeply"},
    {"SELECT ", "NOT NOT ", "a FROM t", "", 495, "1;", "nested too deeply"},
    {"SELECT ", "a * ", "a FROM t", "", 990, "1;", "nested too deeply"},
    {"SELECT 1 FROM t WHERE ", "a < 1 + # AND ", "a", "", 990, "1;", "nested too deeply"},
    {"SELECT 1 FROM t WHERE ", "a = -# OR ", "a", "", 990, "1;", "nested too deeply"},
    {"SELECT 1 FROM t WHERE ", "abs(", "a", ")", 990, "1;", "nested too deeply"},
    {"SELECT 1 FROM t WHERE ", "coalesce(NULL + a, ", "a", ")", 990, "1;", "nested too deeply"},
    {"SELECT 1 FROM t WHERE ", "CASE WHEN a THEN ", "a", " END", 990, "1;", "nested too deeply"},
    {"SELECT 1 FROM t WHERE ", "CAST(", "a", " AS TEXT)", 990, "1;", "nested too deeply"},
    {"SELECT 1 FROM t WHERE ", "a IN (0, ", "a", ")", 990, "1;", "nested too deeply"},
    {"SELECT 1 FROM t WHERE ", "", "a", " COLLATE NOCASE", 990, "1;", "nested too deeply"},
    {"SELECT ", "(SELECT ", "a FROM t", ")", 85, "1;", "nested too deeply"},
    {"SELECT * FROM ", "(SELECT DISTINCT a FROM ", "t", " ORDER BY 1)", 85, "1;", "too deeply"},
    {"SELECT * FROM ", "(", "t", ")", 85, "1;", "nested too deeply"},
    {"", "SELECT a FROM t WHERE a IN (", "SELECT 1", ")", 85, "1;", "nested too deeply"},
    {"", "WITH c AS (", "SELECT 1", ") SELECT * FROM c", 85, "1;", "nested too deeply"},
    {"WITH c0 AS (SELECT a FROM t)", ", c# AS (SELECT max(a) AS a FROM c@)", " SELECT 1", "", 1999,
     "1;", "too many WITH tables"},
    {"SELECT count(*) FROM (SELECT 0", ", #", ")", "", 1999, "1;", "too many columns"},
    {"SELECT a FROM t ORDER BY a", ", a + #", "", "", 1999, "1;", "too many columns"},
    {"CREATE TABLE w (c0", ", c#", "); DROP TABLE w", "", 1999, "", "too many columns"},
    {"SELECT 1", " UNION SELECT a FROM t", "", "", 499, "1;", "too many terms"},
    {"SELECT 1", " EXCEPT SELECT a + # FROM t", "", "", 499, "1;", "too many terms"},
    {"SELECT 1 FROM t", " JOIN t t# USING (a)", "", "", 63, "1;", "at most"},
    {"SELECT min(1", ", #", ")", "", 999, "1;", "too many arguments"},
    {"SELECT 1 IN (1", ", ?", ")", "", 250000, "1;", "numbered from 1 to 250000"},
    {"SELECT 1 IN (1", ", :p#", ")", "", 32766, "1;", "too many named parameters"},
};

static void
put_repeated(FILE *text, const char *item, int count)
{
    for (int i = 0; i < count; i++)
        for (const char *at = item; *at != '\0'; at++)
            if (*at == '#' || *at == '@')
                fprintf(text, "%d", i + (*at == '#'));
            else
                putc_unlocked(*at, text);
}

/* For free(). */
static char *
shape_text(const Shape *shape, int count)
{
    char *sql;
    size_t length;
    FILE *text = open_memstream(&sql, &length);

    fputs(shape->head, text);
    put_repeated(text, shape->before, count);
    fputs(shape->core, text);
    put_repeated(text, shape->after, count);
    fclose(text);
    return sql;
}

typedef struct Attempt {
    sheaf *db;
    const char *sql;
    int code;
    char answer[ANSWER_BYTES];
} Attempt;

static void *
attempt_run(void *argument)
{
    Attempt *attempt = argument;

    attempt->code = sheaf_exec(attempt->db, attempt->sql, add_row, attempt->answer, NULL);
    return NULL;
}

static Attempt
attempt_on_stack(sheaf *db, const char *sql, size_t stack_bytes)
{
    Attempt attempt = {.db = db, .sql = sql};
    pthread_attr_t attributes;
    pthread_t thread;

    /* Our own, because glibc would hand out a larger one that it has cached. */
    size_t size_bytes = GUARD_BYTES + stack_bytes;
    char *stack =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_true(stack != MAP_FAILED && mprotect(stack, GUARD_BYTES, PROT_NONE) == 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack + GUARD_BYTES, stack_bytes);
    assert_int_equal(pthread_create(&thread, &attributes, attempt_run, &attempt), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    munmap(stack, size_bytes);
    return attempt;
}

static void
expect_answer(sheaf *db, char *sql, const char *answer)
{
    Attempt attempt = attempt_on_stack(db, sql, AMPLE_STACK_BYTES);

    if (attempt.code != SHEAF_OK)
        fail_msg("%.80s: %s", sql, sheaf_errmsg(db));
    assert_string_equal(attempt.answer, answer);
    free(sql);
}

static void
expect_refusal(sheaf *db, char *sql, const char *refusal)
{
    Attempt attempt = attempt_on_stack(db, sql, AMPLE_STACK_BYTES);

    if (attempt.code == SHEAF_OK || strstr(sheaf_errmsg(db), refusal) == NULL)
        fail_msg("%.80s: %s", sql, sheaf_errmsg(db));
    assert_in_range(strlen(sheaf_errmsg(db)), 1, MAX_MESSAGE_BYTES);
    expect(db, "SELECT 1", "1;");
    free(sql);
}

/* Whether it ran. */
static bool
runs_or_is_too_deep(sheaf *db, const char *sql, size_t stack_bytes, const char *answer)
{
    Attempt attempt = attempt_on_stack(db, sql, stack_bytes);

    if (attempt.code == SHEAF_OK)
        assert_string_equal(attempt.answer, answer);
    else if (strstr(sheaf_errmsg(db), "nested too deeply") == NULL)
        fail_msg("%.80s: %s", sql, sheaf_errmsg(db));
    return attempt.code == SHEAF_OK;
}

static void
a_statement_at_a_limit_runs(void **state)
{
    run(*state, "CREATE TABLE t AS SELECT 1 AS a");
    for (const Shape *shape = shapes; shape < shapes + LENGTH_OF(shapes); shape++)
        expect_answer(*state, shape_text(shape, shape->most), shape->answer);
}

static void
a_statement_past_a_limit_is_refused(void **state)
{
    run(*state, "CREATE TABLE t AS SELECT 1 AS a");
    for (const Shape *shape = shapes; shape < shapes + LENGTH_OF(shapes); shape++)
        expect_refusal(*state, shape_text(shape, shape->most + 30), shape->refusal);
}

/* Each shape shrinks until it runs, so the deepest that the stack is thought to hold is tried. */
static void
no_nesting_overflows_a_small_stack(void **state)
{
    char *parentheses = shape_text(&shapes[0], 1000000);

    run(*state, "CREATE TABLE t AS SELECT 1 AS a");
    for (size_t bytes = SMALLEST_STACK_BYTES; bytes <= AMPLE_STACK_BYTES; bytes *= 6) {
        assert_false(runs_or_is_too_deep(*state, parentheses, bytes, ""));
        for (const Shape *shape = shapes; shape < shapes + LENGTH_OF(shapes); shape++) {
            bool has_run = shape->most >= 1000;

            for (int n = shape->most; !has_run; n -= 1 + n / 16) {
                char *sql = shape_text(shape, n);

                assert_true(n > 0);
                has_run = runs_or_is_too_deep(*state, sql, bytes, shape->answer);
                free(sql);
            }
        }
    }
    free(parentheses);
}

static void
long_lists_have_no_limit(void **state)
{
    Shape list = {"SELECT count(*) FROM generate_series(99991, 100010) WHERE value IN (0", ", #",
                  ")", "", .most = 0};
    Shape rows = {"SELECT count(*), sum(column1) FROM (VALUES (0)", ", (#)", ")", "", .most = 0};

    expect_answer(*state, shape_text(&list, 100000), "10;");
    expect_answer(*state, shape_text(&rows, 100000), "100001|5000050000;");
}

static void
expect_deepest_view_runs(sheaf *db, size_t stack_bytes)
{
    int depth = NVIEWS;
    char query[40];

    do {
        assert_true(depth > 0);
        snprintf(query, sizeof query, "SELECT * FROM v%d", depth);
        depth -= 1 + depth / 8;
    } while (!runs_or_is_too_deep(db, query, stack_bytes, "1;"));
}

/* No one statement is deep here: the depth comes of putting views together. */
static void
views_on_views_run_or_are_refused(void **state)
{
    static const char *const bodies[] = {
        "SELECT a FROM v@",
        "SELECT a + 0 AS a FROM v@ WHERE a > -#",
        "SELECT max(a) AS a FROM v@",
        "SELECT DISTINCT rank() OVER (ORDER BY a) AS a FROM v@ GROUP BY a ORDER BY 1 LIMIT 5",
        "SELECT a FROM t LEFT JOIN v@ USING (a)",
        "SELECT a FROM v@ UNION SELECT 1",
        "SELECT (SELECT a FROM v@) AS a",
        "SELECT a FROM t WHERE a + 0 IN (SELECT a FROM v@) OR a = 7",
        "WITH m AS MATERIALIZED (SELECT a FROM v@) SELECT a FROM m",
    };
    sheaf *db = *state;

    run(db, "CREATE TABLE t AS SELECT 1 AS a");
    for (size_t i = 0; i < LENGTH_OF(bodies); i++) {
        char view[200];

        snprintf(view, sizeof view, "CREATE VIEW v# AS %s;", bodies[i]);
        expect_answer(
            db,
            shape_text(&(Shape){"BEGIN; CREATE VIEW v0 AS SELECT 1 AS a;", view, "", "", .most = 0},
                       NVIEWS),
            "");
        expect_answer(db, strdup("SELECT * FROM v100"), "1;");
        expect_deepest_view_runs(db, SMALLEST_STACK_BYTES);
        expect_deepest_view_runs(db, AMPLE_STACK_BYTES);
        run(db, "ROLLBACK");
    }
}

static void
what_doubles_at_each_step_is_refused(void **state)
{
    Shape views = {"CREATE VIEW v0 AS SELECT 1 AS a;",
                   "CREATE VIEW v# AS SELECT a FROM v@ UNION ALL SELECT a FROM v@;",
                   "SELECT count(*) FROM v40", "", .most = 0};
    Shape ctes = {"WITH c0 AS (SELECT 1 AS a)",
                  ", c# AS NOT MATERIALIZED (SELECT a FROM c@ UNION ALL SELECT a FROM c@)",
                  " SELECT count(*) FROM c40", "", .most = 0};

    expect_refusal(*state, shape_text(&views, 40), "expands to more than");
    expect_refusal(*state, shape_text(&ctes, 40), "expands to more than");
    run(*state, "SET statement_timeout = 1");
    expect_failure(*state, "SELECT * FROM v40", SHEAF_INTERRUPT, "timeout");
}

static void
a_string_past_the_limit_is_refused_before_it_is_made(void **state)
{
    run(*state, "SET memory_limit = '16MB'");
    expect_refusal(*state, strdup("SELECT zeroblob(1000000001)"), "too big");
    expect_refusal(*state, strdup("SELECT randomblob(1000000001)"), "too big");
    expect_refusal(*state, strdup("SELECT printf('%.1000000001c', 'a')"), "too big");
    expect_refusal(*state, strdup("SELECT printf('%.500000001c', char(233))"), "too big");
}

static void
a_pattern_has_a_limit(void **state)
{
    expect(*state, "SELECT 'a' LIKE printf('%.50000c', '%')", "1;");
    expect_refusal(*state, strdup("SELECT 'a' GLOB printf('%.50001c', '*')"), "too complex");
}

/* The text is one megabyte of dashes, and so a comment, mapped again and again. */
static void
a_statement_has_a_length_limit(void **state)
{
    const size_t size_bytes = align_up(1000000001, MIB);

    if (!CAN_READ_A_GIGABYTE)
        skip();
    run(*state, "SET memory_limit = '16MB'");
    int fd = memfd_create("dashes", 0);
    char *sql = mmap(NULL, size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_true(fd >= 0 && ftruncate(fd, MIB) == 0 && sql != MAP_FAILED);
    for (char *at = sql; at < sql + size_bytes; at += MIB)
        assert_ptr_equal(mmap(at, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0), at);
    memset(sql, '-', MIB);
    assert_int_equal(sheaf_exec(*state, sql, NULL, NULL, NULL), SHEAF_TOOBIG);
    assert_string_equal(sheaf_errmsg(*state), "statement too long (at most 1000000000 bytes)");
    expect(*state, "SELECT 1", "1;");
    munmap(sql, size_bytes);
    close(fd);
}

static void
write_shape(const char *path, Shape shape, int count)
{
    char *text = shape_text(&shape, count);
    FILE *file = fopen(path, "w");

    assert_true(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
    free(text);
}

static void
a_csv_file_has_limits(void **state)
{
    Shape wide = {"c0", ",c#", "\n0", ",#", .most = 0},
          field = {"a,b\n1,\"", "x", "", "", .most = 0};
    Scratch scratch = scratch_enter();
    sheaf *db = *state;

    write_shape("wide.csv", wide, 1999);
    expect(db, "SELECT c1999 FROM 'wide.csv'", "1999;");
    write_shape("wide.csv", wide, 2000);
    expect_refusal(db, strdup("SELECT c0 FROM 'wide.csv'"), "more than 2000 columns");

    run(db, "SET memory_limit = '32MB'; CREATE TABLE t (a, b)");
    write_shape("open.csv", field, 10);
    assert_int_equal(truncate("open.csv", 2000000000), 0); /* a hole, which takes no room */
    expect_refusal(db, strdup("SELECT a FROM 'open.csv'"), "line 2: the row is longer than");
    expect_refusal(db, strdup("COPY t FROM 'open.csv'"), "line 2: the row is longer than");
    field.core = "\"";
    write_shape("long.csv", field, 2000000);
    expect(db, "COPY t FROM 'long.csv'; SELECT length(b) FROM t", "2000000;");
    scratch_leave(&scratch);
}

/* Files are read one after another, but each operator that spills holds a descriptor. */
static void
few_descriptors_are_enough_or_an_error(void **state)
{
    Shape spills = {"WITH c0 AS (SELECT 0)",
                    ", c# AS MATERIALIZED (SELECT * FROM generate_series(1, 20000))",
                    " SELECT count(*) FROM (SELECT 0", " UNION ALL SELECT * FROM c#", .most = 0};
    Scratch scratch = scratch_enter();
    char *unclosed = shape_text(&spills, 70), *sql;
    sheaf *db = *state;
    struct rlimit usual;

    assert_true(asprintf(&sql, "%s)", unclosed) > 0 && getrlimit(RLIMIT_NOFILE, &usual) == 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, usual.rlim_max}), 0);
    for (int i = 0; i < 100; i++) {
        char path[20];

        snprintf(path, sizeof path, "%d.csv", i);
        write_shape(path, (Shape){"a\n", "#\n", "", "", .most = 0}, 2);
    }
    expect(db, "SELECT sum(a) FROM '*.csv'", "300;");
    run(db, "SET work_mem = '64kB'; SET temp_directory = '.'");
    expect_refusal(db, strdup(sql), "Too many open files");
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    expect_answer(db, sql, "1400001;");
    free(unclosed);
    scratch_leave(&scratch);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(a_statement_at_a_limit_runs),
        database_test(a_statement_past_a_limit_is_refused),
        database_test(no_nesting_overflows_a_small_stack),
        database_test(long_lists_have_no_limit),
        database_test(views_on_views_run_or_are_refused),
        database_test(what_doubles_at_each_step_is_refused),
        database_test(a_string_past_the_limit_is_refused_before_it_is_made),
        database_test(a_pattern_has_a_limit),
        database_test(a_statement_has_a_length_limit),
        database_test(a_csv_file_has_limits),
        database_test(few_descriptors_are_enough_or_an_error),
    };

    setrlimit(RLIMIT_AS, &(struct rlimit){ADDRESS_SPACE_BYTES, ADDRESS_SPACE_BYTES});
    return cmocka_run_group_tests(tests, NULL, NULL);
}
