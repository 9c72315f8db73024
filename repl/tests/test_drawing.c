/* The plan, the timeline and the sweep, as a real pseudo-terminal gets them. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "repl/base/display.h"
#include "repl/tests/spawn.h"

#define TABLE                                                                    \
    "CREATE TABLE t AS SELECT n AS a, n % 100 AS b, 'row ' || n AS c "           \
    "FROM generate_series(1, 6000) n; SET max_parallel_workers_per_gather = 1; " \
    "SET parallel_setup_cost = 0; SET morsel_size = 500;"

static const char SPILLING_JOIN[] =
    TABLE "SET work_mem = '64kB'; EXPLAIN (ANALYZE, TIMELINE) SELECT x.c FROM t x "
          "JOIN t \"a long name of 表表表表表表表表表表表表表表表表表表表\" USING (a) "
          "WHERE x.c NOT IN ('a list', 'that is much too long', 'for one line', "
          "'of any of the screens', 'that are tried here') ORDER BY x.c";

static Buffer screen;

/* Read until `text` has come or, if that is NULL, until the shell has ended. */
static void
read_screen(int master, const char *text)
{
    char block[4096];
    ssize_t length;

    while (!(text && strstr(buffer_text(&screen), text)) &&
           (length = read(master, block, sizeof block)) > 0)
        buffer_append(&screen, block, length);
}

/* All that the shell writes. Unless `stop_at` is NULL, it gets Ctrl-C once it has written that. */
static const char *
run_on_terminal(unsigned short ncolumns, const char *const *argv, const char *stop_at)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct winsize size = {.ws_row = 24, .ws_col = ncolumns};

    assert_int_equal(grantpt(master) | unlockpt(master), 0);
    assert_int_equal(ioctl(master, TIOCSWINSZ, &size), 0);

    int slave = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    pid_t shell = spawn(argv, slave, slave, slave);

    close(slave);
    buffer_truncate(&screen, 0);
    if (stop_at) {
        read_screen(master, stop_at);
        assert_int_equal(write(master, "\003", 1), 1);
    }
    read_screen(master, NULL);
    await_exit(shell);
    close(master);
    return buffer_text(&screen);
}

static const char *
show(unsigned short ncolumns, const char *sql)
{
    return run_on_terminal(ncolumns, ARGV("sheaf", "-c", sql), NULL);
}

static size_t
widest_line(const char *text)
{
    size_t widest = 0;

    for (size_t width = 0; *text;) {
        size_t length = strcspn(text, "\033\r\n");

        width += display_width(text, length);
        widest = width > widest ? width : widest;
        text += length;
        if (*text == '\033')
            text += 2 + strspn(text + 2, "0123456789;");
        else
            width = 0;
        text += *text != '\0';
    }
    return widest;
}

static size_t
count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void
a_plan_fits_any_width_and_loses_no_text(void **state)
{
    static const unsigned short WIDTHS[] = {30, 45, 60, 80, 200};

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(WIDTHS); i++) {
        const char *out = show(WIDTHS[i], SPILLING_JOIN);

        assert_in_range(widest_line(out), WIDTHS[i] / 2, WIDTHS[i]);
        assert_contains(out, "here");
        assert_int_equal(WIDTHS[i] == 200, strstr(out, "total=") != NULL);
    }
}

static void
a_deep_plan_fits_too(void **state)
{
    Buffer sql = {0};

    (void)state;
    buffer_put(&sql, "EXPLAIN ANALYZE ");
    buffer_repeat(&sql, "SELECT DISTINCT n + 1 AS n FROM (", 50);
    buffer_put(&sql, "SELECT n FROM generate_series(1, 9) n");
    buffer_repeat(&sql, ")", 50);
    assert_in_range(widest_line(show(80, sql.bytes)), 70, 80);
    assert_int_equal(count_of(screen.bytes, "self="), 51);
    buffer_free(&sql);
}

static void
the_slowest_node_and_a_spill_stand_out(void **state)
{
    (void)state;
    const char *out = show(80, SPILLING_JOIN);

    assert_contains(out, "\033[1;31mself=");
    assert_contains(out, "\033[31m█");
    assert_contains(out, "\033[35m! \033[0m\033[35mSpilled: ");
    assert_contains(out, "\033[32mHint: ");
    assert_contains(out, "6,000 rows");
    assert_contains(out, "└ ");
}

static void
an_estimate_stands_out_if_it_is_ten_times_off(void **state)
{
    (void)state;
    assert_contains(
        show(80, "EXPLAIN ANALYZE SELECT * FROM generate_series(1, 9000) n WHERE n * n < 0"),
        " times too many");
    assert_contains(show(80, "EXPLAIN ANALYZE WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL "
                             "SELECT n * 2 + value FROM r, generate_series(0, 1) WHERE n < 20000) "
                             "SELECT * FROM r"),
                    " times too few");
    assert_lacks(show(80, TABLE "EXPLAIN ANALYZE SELECT * FROM t"), "Estimated");

    /* A scan that is stopped early has proved no estimate wrong. */
    assert_lacks(show(80, TABLE "EXPLAIN ANALYZE SELECT * FROM t LIMIT 1"), "Estimated");
}

static void
the_timeline_shows_each_thread_with_or_without_colour(void **state)
{
    (void)state;
    assert_contains(show(80, SPILLING_JOIN), "\033[36mA━━\033[0m ");
    setenv("NO_COLOR", "1", 1);

    const char *out = show(80, SPILLING_JOIN);

    unsetenv("NO_COLOR");
    assert_lacks(out, "\033[0m");
    assert_contains(out, "! Spilled: ");
    assert_contains(out, "\r\nLeader    ");
    assert_contains(out, "\r\nWorker 0  ");
    assert_contains(out, "% busy\r\n");
    assert_contains(out, "\r\nA━━ ");
}

static void
names_stay_text_and_other_formats_stay_plain(void **state)
{
    (void)state;
    const char *out = show(200, "CREATE TABLE \"\033[2J (actual rows=7 loops=1) self=9\"(a);"
                                "EXPLAIN SELECT * FROM \"\033[2J (actual rows=7 loops=1) self=9\"");

    assert_lacks(out, "\033[2J");
    assert_contains(out, "Seq Scan on \\x1b[2J (actual rows=7 loops=1) self=9");
    assert_contains(show(30, "EXPLAIN (FORMAT json) SELECT 1"),
                    "\r\n      \"Node Type\": \"Result\",");
    assert_contains(run_on_terminal(80, ARGV("sheaf", "--csv", "-c", "EXPLAIN SELECT 1"), NULL),
                    "Result  (rows=1)");
    assert_contains(run_shell("EXPLAIN SELECT 1;", "--bail").out, "Result  (rows=1)");
}

#define SORT "SELECT n FROM generate_series(1, 9000) n ORDER BY n * 7919 % 9001, -n OFFSET 8999"

static void
a_sweep_fits_and_names_a_value(void **state)
{
    (void)state;
    for (unsigned short width = 50; width <= 80; width += 30) {
        const char *out = run_on_terminal(
            width, ARGV("sheaf", "-c", SORT, "-c", "\\sweep work_mem 64kB,64MB,1B"), NULL);

        assert_in_range(widest_line(out), width - 1, width);
        assert_int_equal(width == 80, strstr(out, "on disk") != NULL);
        assert_contains(out, "Cheapest within 10% of the best time:");
    }
}

/* The query ends only while vector_size is 1, so the second value runs until it is stopped. */
static void
a_sweep_draws_as_it_goes_and_ends_quietly_at_ctrl_c(void **state)
{
    (void)state;
    const char *query =
        "SET vector_size = 1; WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r "
        "WHERE (SELECT value FROM sheaf_settings WHERE name = 'vector_size') <> '1') "
        "SELECT count(*) FROM r";
    const char *out =
        run_on_terminal(80, ARGV("sheaf", "-c", query, "-c", "\\sweep vector_size 1..11"), " ms ");

    assert_contains(out, "█");
    assert_contains(out, "interrupted after 1 of 11 values");
    assert_lacks(out, "failed");
    assert_lacks(out, "Cheapest");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_fits_any_width_and_loses_no_text),
        cmocka_unit_test(a_deep_plan_fits_too),
        cmocka_unit_test(the_slowest_node_and_a_spill_stand_out),
        cmocka_unit_test(an_estimate_stands_out_if_it_is_ten_times_off),
        cmocka_unit_test(the_timeline_shows_each_thread_with_or_without_colour),
        cmocka_unit_test(names_stay_text_and_other_formats_stay_plain),
        cmocka_unit_test(a_sweep_fits_and_names_a_value),
        cmocka_unit_test(a_sweep_draws_as_it_goes_and_ends_quietly_at_ctrl_c),
    };
    int nfailed = cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);

    buffer_free(&screen);
    return nfailed;
}
