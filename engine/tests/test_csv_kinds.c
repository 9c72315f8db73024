/*
 * Files as other programs write them. Each gives the rows of its clean twin or, where it is
 * ambiguous, names the option with which it does.
 */
#include "engine/tests/csv_files.h"

/* More than the start from which a dialect is guessed. */
#define MANY_ROWS 20000

/* The file that was written last, under an option that must leave no doubt. */
static void
expect_with(sheaf *db, const char *options, const char *rows)
{
    char sql[200];

    snprintf(sql, sizeof sql, "SELECT * FROM read_csv('in.csv', %s)", options);
    expect(db, sql, rows);
    expect_notice(db, NULL);
}

static void
expect_refusal(sheaf *db, const char *text, const char *advice)
{
    write_text("in.csv", text);
    expect_failure(db, "SELECT * FROM 'in.csv'", SHEAF_ERROR, advice);
}

static void
a_backslash_may_escape_a_quote(void **state)
{
    expect_file(*state, "a;b\n\"5\\\"; long\";1\n\"x\";2\n", "5\"; long|1;x|2;", NULL);
    expect_file(*state, "n\tk\tsaid\n1\t2\t\"\\\"no\\\"\"\n", "1|2|\"no\";", NULL);

    /* A file that is sound without escapes has none. */
    expect_file(*state, "path,n\n\"C:\\\",1\n\"D:\\\",2\n", "C:\\|1;D:\\|2;", NULL);

    write_rows("in.csv", "n|s\n", "%d|\"x%d\"\n", MANY_ROWS, "0|\"a\\\"b\"\n");
    expect_failure(*state, "SELECT max(n) FROM 'in.csv'", SHEAF_ERROR, "escape => '\\'");
    expect(*state, "SELECT s FROM read_csv('in.csv', escape => '\\') WHERE n = 0", "a\"b;");
}

static void
a_summary_may_stand_above_the_table(void **state)
{
    expect_file(*state,
                "Account;123\nOwner;Ann\n\nDay;Who;Sum\n2025-01-02;x;5\n2025-01-03;y;6\n"
                "2025-01-04;z;7\n",
                "2025-01-02|x|5;2025-01-03|y|6;2025-01-04|z|7;", "skip => 3");
    expect_with(*state, "skip => 3", "2025-01-02|x|5;2025-01-03|y|6;2025-01-04|z|7;");

    /* One that is as wide as the table could be the table. */
    expect_file(*state, "k|v\nopening|9\n\nwho|sum\nx|5\n", "opening|9;who|sum;x|5;", "skip => 3");
    expect_with(*state, "skip => 3", "x|5;");
}

static void
codes_are_not_exponents(void **state)
{
    expect_file(*state, "n;lot\n1;7e05\n2;8e06\n", "1|7e05;2|8e06;", NULL);
    expect_file(*state, "a\tb\n12E345\t1\n12E346\t2\n", "12E345|1;12E346|2;", NULL);
    expect_file(*state, "a,b\n1e400,1\n2e400,2\n", "1e400|1;2e400|2;", NULL);
    expect_file(*state, "a,b\n1e3,1\n2.5E-02,2\n", "1000.0|1;0.025|2;", NULL);

    write_rows("in.csv", "n,code\n", "%d,%d\n", MANY_ROWS, "0,23E0103\n");
    expect(*state, "SELECT code FROM 'in.csv' WHERE n < 2", "1;23E0103;");

    write_text("in.csv", "5e400\n");
    run(*state, "CREATE TABLE t(x REAL); CREATE TABLE u(x DATE)");
    expect_failure(*state, "COPY t FROM 'in.csv'", SHEAF_MISMATCH, "too large for a number");
    expect_failure(*state, "COPY u FROM 'in.csv'", SHEAF_MISMATCH, "too large for a number");
}

static void
comments_at_the_top_are_titles(void **state)
{
    expect_file(*state, "# a; b\n## c\nx;y\n1;2\n3;4\n", "1|2;3|4;", "skip => 2");
    expect_with(*state, "comment => '#'", "1|2;3|4;");
    expect_file(*state, "#id\tn\n1\t2\n", "1|2;", NULL);
    expect_refusal(*state, "x|y|z\n1|2|3\n# pause\n4|5|6\n", "comment => '#'");
    expect_with(*state, "comment => '#'", "1|2|3;4|5|6;");
}

static void
a_footer_is_refused_or_counted(void **state)
{
    expect_refusal(*state, "a;b;c\n1;2;3\n4;5;6\nTotal;7\n", "ignore_errors => true");
    expect(*state, "SELECT sum(a) FROM read_csv('in.csv', ignore_errors => true)", "5;");
    expect_notice(*state, "left out 1 row; the first is in.csv, line 4");

    write_rows("in.csv", "a\tb\n", "%d\t%d\n", MANY_ROWS, "\nend\nof\tthe\treport\n");
    run(*state, "SET morsel_size = 500; SET parallel_setup_cost = 0");
    expect(*state, "SELECT count(*), max(b) FROM read_csv('in.csv', ignore_errors = true)",
           "20000|20000;");
    expect_notice(*state, "left out 2 rows; the first is in.csv, line 20003");
}

static void
files_may_gain_columns(void **state)
{
    write_text("m1.csv", "id;zip\n1;56789\n");
    write_text("m2.csv", "note|ZIP|id\nx|01234|2.5\n");
    write_text("m3.csv", "id,zip,note\n3,,\n");
    expect_failure(*state, "SELECT * FROM 'm?.csv'", SHEAF_ERROR, "union_by_name => true");
    expect(*state, "SELECT *, typeof(zip) FROM read_csv('m?.csv', union_by_name => true)",
           "1.0|56789|NULL|text;2.5|01234|x|text;3.0|NULL|NULL|null;");
    expect(*state,
           "SELECT note, src FROM read_csv('m?.csv', union_by_name = true, filename = 'src', "
           "types = 'note text') WHERE id > 2",
           "x|m2.csv;NULL|m3.csv;");

    /* The last row of one file decides a type for all. */
    write_rows("m4.csv", "n,id\n", "%d,%d\n", MANY_ROWS, "0,007\n");
    expect(*state, "SELECT id, n FROM read_csv('m?.csv', union_by_name => true) WHERE id < '1'",
           "007|0;");
}

static void
a_load_that_is_run_again_finds_new_files(void **state)
{
    expect(*state, "CREATE TABLE days(n)", "");
    write_text("day1.csv", "1\n");

    sheaf_stmt *stmt = prepare(*state, "COPY days FROM 'day?.csv'");

    assert_int_equal(sheaf_step(stmt), SHEAF_DONE);
    write_text("day2.csv", "2\n");
    assert_int_equal(sheaf_reset(stmt), SHEAF_OK);
    assert_int_equal(sheaf_step(stmt), SHEAF_DONE);
    sheaf_finalize(stmt);
    expect(*state, "SELECT n FROM days", "1;1;2;");
}

static void
a_row_may_name_its_file(void **state)
{
    write_rows("f1.csv", "a,b\n", "%d,%d\n", MANY_ROWS, "");
    write_text("f2.csv", "a,b\n1,2.5\n");
    expect(*state, "SELECT filename, max(b) FROM read_csv('f?.csv', filename => true) GROUP BY 1",
           "f1.csv|20000.0;f2.csv|2.5;");
    expect(*state, "SELECT * FROM read_csv('f1.csv', filename => true) LIMIT 1", "1|1|f1.csv;");
    expect_failure(*state, "SELECT * FROM read_csv('f2.csv', filename => 'b')", SHEAF_ERROR,
                   "has a column b already");
}

static void
only_the_header_may_end_in_a_delimiter(void **state)
{
    expect_file(*state, "a;b;\r\n1;2\r\n3;4\r\n", "1|2;3|4;", NULL);
    expect_file(*state, "a|b|c|d|\nw|1|2|3\nx|4|5|6\n", "w|1|2|3;x|4|5|6;", NULL);
    expect_refusal(*state, "a,b\n1,2\n3,4,\n5,6\n", "line 3");
}

static void
one_column_may_hold_lists(void **state)
{
    expect_file(*state, "tags\nsolo\nx;y\nx;z\nx;w\n", "solo;x;y;x;z;x;w;", "delimiter => ';'");
    expect_with(*state, "delimiter => ','", "solo;x;y;x;z;x;w;");
    expect_file(*state, "path\na\nb\na\tb\tc\nd\te\tf\n", "a;b;a\tb\tc;d\te\tf;", "delimiter => ");
}

static void
a_title_may_be_padded(void **state)
{
    expect_file(*state, "Stock;week 9;;;\nsku;site;bin;n;m\nS;n;B;1;2\n", "S|n|B|1|2;",
                "skip => 1");
    expect_with(*state, "skip => 1", "S|n|B|1|2;");
    expect_file(*state, "Report\t\t\nby\t\t\na\tb\tc\n1\t2\t3\n", "1|2|3;", "skip => 2");
}

static void
the_first_line_may_name_the_delimiter(void **state)
{
    expect_file(*state, "sep=|\r\na,b|c\r\n1,2,3|4\r\n", "1,2,3|4;", "names the delimiter");
    expect_with(*state, "skip => 1", "1,2,3|4;");
    expect_file(*state, "\xef\xbb\xbf\"sep=:\"\nk:v\nx:2\n", "x|2;", "names the delimiter");
    run(*state, "CREATE TABLE t(k TEXT, v INT); COPY t FROM 'in.csv' (HEADER)");
    expect(*state, "SELECT * FROM t", "x|2;");
}

static void
a_space_may_come_before_a_quote(void **state)
{
    expect_file(*state, "n; who; m\n1; \"x; y\"; 2\n3; z; 4\n", "1|x; y|2;3|z|4;", NULL);
    expect_file(*state, "\"a\", \"b\"\n\"p, q\", \"r\ns\"\n", "p, q|r\ns;", NULL);

    /* Without a space after every delimiter, such a quote is text. */
    expect_file(*state, "n,size\n1, \"5\n2,6\n", "1| \"5;2|6;", "stays text");
}

static void
quotes_may_be_plain_text(void **state)
{
    expect_refusal(*state, "a\tb\n\"x\t1\ny\t2\n", "quote => ''");
    expect_with(*state, "quote => ''", "\"x|1;y|2;");
    expect_refusal(*state, "n|t\n1|\"Heroes\" live\n", "quote => ''");
    expect_with(*state, "quote => ''", "1|\"Heroes\" live;");

    /* Two stray quotes make one sound field of several rows. */
    expect_file(*state, "n;t;m\n1;\"a;2\n3;b\";4\n", "1|a;2\n3;b|4;", "quote => ''");
    expect_with(*state, "quote => ''", "1|\"a|2;3|b\"|4;");
    expect_with(*state, "quote => '\"'", "1|a;2\n3;b|4;");
}

static void
options_settle_dates(void **state)
{
    expect_file(*state, "d,n\n01/02/24,1\n31/12/69,2\n", "01/02/24|1;31/12/69|2;", "date_order");
    expect_with(*state, "date_order => 'dmy'", "2024-02-01|1;1969-12-31|2;");
    expect_with(*state, "dateformat => '%d/%m/%y'", "2024-02-01|1;1969-12-31|2;");
    expect(*state, "SELECT max(d) FROM read_csv('in.csv', dateformat => '%Y%m%d')", "31/12/69;");
    expect_notice(*state, "fits no column");

    /* Numbers are dates only if all of them are. */
    write_rows("in.csv", "a,b,n\n", "20240131,20240131,%d\n", MANY_ROWS, "20240229,20241301,0\n");
    expect(*state, "SELECT max(a), max(b) FROM read_csv('in.csv', dateformat => '%Y%m%d')",
           "2024-02-29|20241301;");
}

static void
types_takes_quoted_names(void **state)
{
    write_text("in.csv", "\"a, b\",\"say \"\"x\"\"\",unit price\n1,2,3\n");
    expect(*state,
           "SELECT typeof(\"a, b\"), typeof(\"say \"\"x\"\"\"), \"unit price\" FROM read_csv("
           "'in.csv', types => '\"a, b\" text, \"say \"\"x\"\"\" decimal(9, 2), unit price real')",
           "text|integer|3.0;");
}

static void
any_encoding_can_be_named(void **state)
{
    write_text("in.csv", "n;s\n1;\x93\xfa\x96\x7b\x83\x7c\n");
    expect_with(*state, "encoding => 'Shift_JIS'", "1|日本ポ;");
    expect_failure(*state, "SELECT * FROM read_csv('in.csv', encoding => 'ascii')", SHEAF_ERROR,
                   "check the option encoding");
    write_text("in.csv", "n,s\n1,\xe4\xe0\n");
    expect_with(*state, "encoding => 'cp1251'", "1|да;");

    /* Windows-1252 has no character for 0x81. */
    expect_file(*state, "n,s\n1,\x80\x81\xe9\n", "1|€\xc2\x81é;", NULL);
}

static void
the_columns_come_with_their_notices(void **state)
{
    write_rows("in.csv", "n,day\n", "%d,1/2/2024\n", MANY_ROWS, "");

    sheaf_stmt *stmt = prepare(*state, "SELECT * FROM 'in.csv'");

    assert_string_equal(sheaf_column_decltype(stmt, 1), "TEXT");
    expect_notice(*state, "date_order");
    sheaf_finalize(stmt);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(a_backslash_may_escape_a_quote),
        database_test(a_summary_may_stand_above_the_table),
        database_test(codes_are_not_exponents),
        database_test(comments_at_the_top_are_titles),
        database_test(a_footer_is_refused_or_counted),
        database_test(files_may_gain_columns),
        database_test(a_load_that_is_run_again_finds_new_files),
        database_test(a_row_may_name_its_file),
        database_test(only_the_header_may_end_in_a_delimiter),
        database_test(one_column_may_hold_lists),
        database_test(a_title_may_be_padded),
        database_test(the_first_line_may_name_the_delimiter),
        database_test(a_space_may_come_before_a_quote),
        database_test(quotes_may_be_plain_text),
        database_test(options_settle_dates),
        database_test(types_takes_quoted_names),
        database_test(any_encoding_can_be_named),
        database_test(the_columns_come_with_their_notices),
    };
    Scratch scratch = scratch_enter();
    int nfailed = cmocka_run_group_tests(tests, NULL, NULL);

    scratch_leave(&scratch);
    return nfailed;
}
