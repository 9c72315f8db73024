/* Each trap of dates as text gets one notice that says what to write, and nothing else gets any. */
#include "engine/tests/csv_files.h"

/* The same rows as a file, as a table of one row group, and as a table that is only a tail. */
static const char *const SOURCES[] = {"'times.csv'", "read_csv('time*.csv', union_by_name => true)",
                                      "loaded", "declared"};

static void
make_sources(sheaf *db)
{
    write_text("times.csv",
               "n,day,stamp,plain,code\n"
               "1,NA,NA,NA,x\n"
               "2,2013-07-04,2013-07-04T13:00:00Z,2013-07-04 13:00:00,2013-07-04-17\n"
               "3,2014-01-02,2014-01-02T09:00:00Z,2014-01-02 09:00:00,2014-01-02-18\n");
    run(db, "CREATE TABLE loaded AS SELECT t.* FROM 'times.csv' t, generate_series(1, 1000);"
            "CREATE TABLE declared(n INT, day DATE, stamp TIMESTAMP, plain TEXT, code TEXT);"
            "INSERT INTO declared SELECT * FROM 'times.csv'");
}

/* `sql` reads the table t. */
static void
expect_notice_from_each_source(sheaf *db, const char *sql, const char *part)
{
    for (size_t i = 0; i < LENGTH_OF(SOURCES); i++) {
        run(db, "WITH t AS (SELECT DISTINCT * FROM %s) %s", SOURCES[i], sql);
        if ((sheaf_notice(db) == NULL) != (part == NULL))
            fail_msg("%s on %s: %s", sql, SOURCES[i], part != NULL ? "silent" : sheaf_notice(db));
        expect_notice(db, part);
    }
}

static void
each_trap_says_what_to_write(void **state)
{
    static const char *const CASES[][2] = {
        {"stamp >= '2013-07-04 12:00:00'", "and '2013-07-04 12:00:00';\n  write datetime(stamp)"},
        {"'2013-07-04 12:00:00' < stamp", "write datetime(stamp)"},
        {"stamp BETWEEN '2013-07-04' AND '2013-07-04 18:00:00'", "write datetime(stamp)"},
        {"max(stamp) BETWEEN '2013-07-04 12:00:00' AND '2015'", "write datetime(...)"},
        {"stamp > '2013-07-04 00:00:00'", "write datetime(stamp)"},
        {"plain >= '2013-07-04T00:00:00'", "write datetime('2013-07-04T00:00:00')"},
        {"julianday('now') - day", "write julianday(a) - julianday(day)"},
        {"stamp < datetime('now')", "write datetime(stamp)"},
        {"stamp > plain", "write datetime(stamp)"},
        {"plain < '2013-07-04T12:00'", "write datetime('2013-07-04T12:00')"},
        {"stamp = '2013-07-04T13:00'", "write datetime(stamp) and datetime('2013-07-04T13:00')"},
        {"stamp = '2013-07-04'", "write date(stamp)"},
        {"plain IN ('2013-07-04', '2013-07-05')", "write date(plain)"},
        {"day = plain", "write date(plain)"},
        {"day > 2013-07-04", "write 'YYYY-MM-DD', with the quotes"},
        {"day > '7/4/2013'", "write 'YYYY-MM-DD'"},
        {"CAST(stamp AS DATE)", "write date(stamp) or datetime(stamp)"},
        {"CAST('2013-07-04' AS TIMESTAMP)", "write date('2013-07-04')"},
        {"max(day) - min(day)", "write julianday(a) - julianday(b)"},
        {"day - lag(day) OVER (ORDER BY n)", "write julianday(day) - julianday(b)"},
        {"(SELECT max(stamp) FROM t) - day", "write julianday(a) - julianday(day)"},
        {"day + 7", "write date(day, '+7 days')"},
        {"current_date - 30", "write date(a, '-30 days')"},
        {"strftime(stamp, '%Y')", "write strftime('%Y', stamp)"},
        {"strftime('YYYY-MM', day)", "write '%Y-%m-%d"},
    };
    char sql[200];

    make_sources(*state);
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        snprintf(sql, sizeof sql, "SELECT %s FROM t", CASES[i][0]);
        expect_notice_from_each_source(*state, sql, CASES[i][1]);
    }
    expect_notice_from_each_source(*state, "SELECT a.day - b.day FROM t a, t b", "julianday(day)");
    run(*state, "DELETE FROM declared WHERE stamp < '2013-07-04 18:00:00'");
    expect_notice(*state, "write datetime(stamp)");
}

static void
ordinary_queries_and_the_advice_get_no_notice(void **state)
{
    static const char *const CASES[] = {
        "stamp >= '2013-07-04' AND stamp < '2013-07-05'",
        "stamp BETWEEN '2013-07-04' AND '2013-07-05'",
        "stamp >= '2013-07-04 00:00:00' AND stamp < '2013-07-05 00:00'",
        "'2013-07-04 00:00:00' <= stamp, 2024 - day, strftime('%Y', 'now') - day",
        "stamp >= '2013-07-04T12:00' AND stamp = '2013-07-04T13:00:00Z'",
        "stamp > '2013' AND stamp LIKE '2013-07-04 %' AND stamp <> '' AND stamp > ?",
        "datetime(stamp) >= '2013-07-04 12:00:00' AND date(stamp) = day",
        "plain < datetime('now') AND day > datetime('now', '-7 days') AND day <= stamp",
        "day = '2013-07-04' OR day IN ('2013-07-04', '2013-07-05') OR day = current_date",
        "day >= 2013 AND n > 2013-07-04 AND code > '7/4/2013' AND day > '1.2.3'",
        "CAST(day AS INTEGER), CAST(day AS TEXT), CAST(n AS NUMERIC), CAST(code AS DATE)",
        "julianday(max(day)) - julianday(min(day)), count(day) - 1, length(day) + 1",
        "day + 0, -day, code + 1, strftime('%Y', day) - 1, substr(day, 1, 4) + 1",
        "strftime('%Y', stamp), strftime(code, day), strftime('%Y'), date(day, '+7 days')",
    };
    char sql[200];

    make_sources(*state);
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        snprintf(sql, sizeof sql, "SELECT %s FROM t", CASES[i]);
        expect_notice_from_each_source(*state, sql, NULL);
    }

    /* The examples are of the table as it is now. */
    run(*state, "UPDATE loaded SET stamp = datetime(stamp);"
                "SELECT 1 FROM loaded WHERE stamp > '2013-07-04 12:00:00'");
    expect_notice(*state, NULL);
    run(*state, "DELETE FROM declared; SELECT day + 1 FROM declared");
    expect_notice(*state, NULL);
}

static void
a_notice_comes_once_and_changes_no_answer(void **state)
{
    make_sources(*state);
    expect(*state,
           "SELECT count(*) FILTER (WHERE stamp >= '2013-07-04 12:00:00' AND "
           "stamp < '2013-07-04 18:00:00'), max(CAST(stamp AS DATE)), min(CAST(day AS DATE)), "
           "max(day) - min(day), max(strftime(day, '%Y')) FROM declared",
           "0|2014|2013|1|NULL;");
    assert_string_equal(
        sheaf_notice(*state),
        "dates are compared as text, and the two sides are spelled differently:\n"
        "  '2013-07-04T13:00:00Z' and '2013-07-04 12:00:00';\n  write datetime(stamp)\n"
        "dates are text, and this CAST makes a number of one: its year;\n"
        "  write date(stamp) or datetime(stamp)\n"
        "dates are text, and - subtracts only their years;\n"
        "  for the days between, write julianday(a) - julianday(b)\n"
        "strftime() takes the format first, and this one gives NULL;\n"
        "  write strftime('%Y', day)");
    expect(*state,
           "SELECT count(*) FROM declared WHERE datetime(stamp) >= '2013-07-04 12:00:00' AND "
           "datetime(stamp) < '2013-07-04 18:00:00'",
           "1;");
    expect_notice(*state, NULL);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(each_trap_says_what_to_write),
        database_test(ordinary_queries_and_the_advice_get_no_notice),
        database_test(a_notice_comes_once_and_changes_no_answer),
    };
    Scratch scratch = scratch_enter();
    int nfailed = cmocka_run_group_tests(tests, NULL, NULL);

    scratch_leave(&scratch);
    return nfailed;
}
