/* No line of a file is passed over in silence, and no other format is taken for CSV. */
#include "engine/tests/csv_files.h"

#include <zlib.h>

#define BYTES(literal) literal, sizeof(literal) - 1

static void
write_bytes(const char *path, const char *mode, const char *bytes, size_t length)
{
    gzFile file = gzopen(path, mode);

    assert_int_equal(gzwrite(file, bytes, length), length);
    assert_int_equal(gzclose(file), Z_OK);
}

static void
expect_load(sheaf *db, const char *text, const char *options, const char *rows, const char *notice)
{
    write_text("in.csv", text);
    run(db, "DROP TABLE IF EXISTS t; CREATE TABLE t(a TEXT, b TEXT, c TEXT)");
    run(db, "COPY t FROM 'in.csv' %s", options);
    expect_notice(db, notice);
    expect(db, "SELECT * FROM t", rows);
}

static void
a_first_row_like_the_names_comes_back(void **state)
{
    run(*state, "CREATE TABLE t(name TEXT, city TEXT); CREATE TABLE u(name TEXT, city TEXT);"
                "INSERT INTO t VALUES ('City', 'name'), ('ann', 'Oslo');"
                "COPY t TO 'out.csv'; COPY u FROM 'out.csv'");
    expect_notice(*state, "is loaded");
    expect(*state, "SELECT * FROM u", "City|name;ann|Oslo;");
    run(*state, "DELETE FROM u; COPY t TO 'out.csv' (HEADER); COPY u FROM 'out.csv' (HEADER)");
    expect_notice(*state, NULL);
    expect(*state, "SELECT * FROM u", "City|name;ann|Oslo;");
}

static void
a_header_that_copy_finds_is_reported(void **state)
{
    expect_load(*state, "a,b,c\nx,y,z\n", "", "x|y|z;", "passed over as a header");
    expect_load(*state, "\"c\",\"b\",\"a\"\nx,y,z\n", "", "z|y|x;", "passed over as a header");
    expect_load(*state, "a,b,c\nx,y,z\n", "(HEADER)", "x|y|z;", NULL);
    expect_load(*state, "a,b,c\nx,y,z\n", "(HEADER false)", "a|b|c;x|y|z;", NULL);
}

static void
one_column_may_hold_delimiters(void **state)
{
    expect_file(*state, "tags\nred;green\nblue;pink\n", "red;green;blue;pink;", "delimiter => ';'");
    expect_file(*state, "ids\n1|2\n3|4\n5\n", "1|2;3|4;5;", "delimiter => '|'");
    expect_file(*state, "Report\nname;n\nann;1\n", "ann|1;", "skip => 1");
    expect_file(*state, "Our people\nname;city\nann;Oslo\n", "ann|Oslo;", "skip => 1");
}

static void
a_title_of_one_word_hides_no_table(void **state)
{
    expect_file(*state, "Report\nann;2024-01-31\nbob;2024-02-01\n",
                "ann|2024-01-31;bob|2024-02-01;", "as a title");
    expect_file(*state, "Report\nQ3\nann\tNA\nbob\t3\n", "ann|NULL;bob|3;", "as a title");
    expect_file(*state, "Report\nname|city|job\nann|Oslo|cook\n", "ann|Oslo|cook;", "as a title");
    expect_file(*state, "Report\n\"name\";\"city\"\n\"ann\";\"Oslo\"\n", "ann|Oslo;", "as a title");
    expect_file(*state, "Report\nname;city\nann;\"Oslo S\"\n", "ann|Oslo S;", "as a title");

    /* Lists differ in length. */
    expect_file(*state, "days\n2024-01-30;2024-01-31\n2024-02-01;2024-02-02\n2024-02-03\n",
                "2024-01-30;2024-01-31;2024-02-01;2024-02-02;2024-02-03;", "one column");

    /* Where it is taken for a name, the advice settles it. */
    expect_file(*state, "Report\nQ3\n1;2\n3;4\n", "Q3;1;2;3;4;", "delimiter => ';', skip => 2");
    expect(*state, "SELECT * FROM read_csv('in.csv', delimiter => ';', skip => 2)", "1|2;3|4;");
}

static void
padded_quoted_numbers_may_follow_a_title(void **state)
{
    expect_file(*state, "Report\n\"a\", \"2024\"\n\"x\", \"5\"\n", "a|2024;x|5;", "above line 2");
    expect(*state, "SELECT \"2024\" FROM read_csv('in.csv', header => true)", "5;");
}

static void
what_copy_writes_reads_back(void **state)
{
    static const char *const CASES[][3] = {
        {"SELECT 'a;b' AS \"my tags\" UNION ALL SELECT '1;2'", "(HEADER)", "a;b;1;2;"},
        {"VALUES (1, 'a;b'), (2, 'c;d')", "", "1|a;b;2|c;d;"},
        {"VALUES ('a' || char(9) || 'b', 1), ('c' || char(9) || 'd', 2)", "", "a\tb|1;c\td|2;"},
        {"SELECT '[2]' AS \"[1]\"", "(HEADER)", "[2];"},
        {"VALUES ('PAR1', char(2), 5)", "", "PAR1|\2|5;"},
    };

    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        run(*state, "COPY (%s) TO 'out.csv' %s", CASES[i][0], CASES[i][1]);
        expect(*state, "SELECT * FROM 'out.csv'", CASES[i][2]);
    }
}

static void
a_header_may_have_empty_names(void **state)
{
    expect_load(*state, "name,,\nann,x,y\nbob,z,w\n", "(HEADER)", "ann|x|y;bob|z|w;", "skip => 1");
    expect_load(*state, "full name,,\nann,NA,y\nbob,3,w\n", "(HEADER)", "ann|NA|y;bob|3|w;",
                "skip => 1");
    run(*state, "COPY (SELECT a AS name, b AS \"\", c AS \"\" FROM t) TO 'out.csv' (HEADER)");
    expect(*state, "SELECT name FROM 'out.csv'", "ann;bob;");
}

static void
titles_are_reported(void **state)
{
    expect_load(*state, "Sales,,\na,b,c\nx,y,z\n", "(HEADER)", "x|y|z;", "above line 2, 'a,b,c'");
    expect_load(*state, "Sales,,\nk,l,m\nx,y,3\n", "(HEADER)", "x|y|3;", "above line 2");
    expect_load(*state, "Sales,,\nk,l,m\nx,y,3\n", "(HEADER, SKIP 1)", "x|y|3;", NULL);
    expect_file(*state, "Sales,,\n,,\nk,l,m\nx,y,z\n", "x|y|z;", "above line 3");
    expect_file(*state, "Sales,,\nk,l,m\nx,y,z\n", "x|y|z;", "above line 2");
    expect_file(*state, "\nk,l,m\nx,y,z\n\n", "x|y|z;", NULL);
    write_text("part1.csv", "k,v\n1,2\n");
    write_text("part2.csv", "Second\nk,v\n3,4\n");
    expect(*state, "SELECT * FROM 'part*.csv'", "1|2;3|4;");
    expect_notice(*state, "part2.csv: all above line 2");
}

static void
each_file_keeps_its_first_row(void **state)
{
    write_text("bare1.csv", "\n1,2\n");
    write_text("bare2.csv", "3,4\n5,6\n");
    expect(*state, "SELECT * FROM 'bare*.csv'", "1|2;3|4;5|6;");
}

static void
a_doubtful_first_row_is_reported(void **state)
{
    expect_file(*state, "ann,NA\nbob,3\n", "ann|NULL;bob|3;", "header => true");
    expect_file(*state, "ann,\\N\nbob,2024-01-31\n", "ann|NULL;bob|2024-01-31;", "header => true");
    expect_file(*state, ",name\n0,ann\n", "0|ann;", "header => false");
    expect_file(*state, "1,unknown\n2,5\n", "2|5;", "header => false");
    expect_file(*state, "ann,1001,1002\nbob,5,6\n", "bob|5|6;", "header => false");
    expect_file(*state, ",n\n0,1\n", "0|1;", NULL);
}

static void
empty_rows_are_reported(void **state)
{
    expect_file(*state, "a,b\n1,2\n,\n3,4\n", "1|2;3|4;", "such as line 3");
    expect_file(*state, "a\n1\n\n3\n", "1;3;", "such as line 3");

    /* Far below where the search for types ends, and beside a notice of the planner's. */
    run(*state, "COPY (SELECT iif(value = 90000, NULL, '$5') a, iif(value = 90000, NULL, 'y') b "
                "FROM generate_series(1, 100000)) TO 'long.csv' (HEADER)");
    expect(*state, "SELECT count(*) FROM 'long.csv'", "99999;");
    expect_notice(*state, "such as line 90001");
    expect_notice(*state, "currency");
}

static void
other_formats_are_named(void **state)
{
    static const struct {
        const char *name, *bytes;
        size_t length;
    } CASES[] = {
        {"Parquet", BYTES("PAR1\x15\4\x15\x10\x15\x14L\x15\2\x15\0")},
        {"SQLite", BYTES("SQLite format 3\0\x10\0\1\1")},
        {"sheaf database", BYTES("sheaf database\n\0\1\0\0\0")},
        {"DuckDB", BYTES("12345678DUCK@\0\0\0")},
        {"xlsx", BYTES("PK\3\4\x14\0")},
        {"zstd", BYTES("\x28\xb5\x2f\xfd$ a,b\n")},
        {"bzip2", BYTES("BZh91AY&SY\xbf\x87@\x7f\0\0\3Y")},
        {"xz", BYTES("\3757zXZ\0\0\4")},
        {"JSON", BYTES("[\n  {\n    \"a\": 1,\n    \"b\": \"x\\\"],\"\n  }\n]\n")},
        {"JSON", BYTES("{\"a\":1,\"b\":null}\r\n{\"a\":NaN,\"b\":[true]}\r\n")},
        {"JSON", BYTES("\xef\xbb\xbf [[1, 2.5e3], [-3, 4")},
        {"JSON", BYTES("\xff\xfe[\0]\0")},
        {"HTML", BYTES("\n<!DOCTYPE html>\n<title>Not found</title>\n")},
        {"zero byte", BYTES("\x7f\x45LF\2\1\1\0\0\0")},
    };

    run(*state, "CREATE TABLE t(a, b)");
    for (size_t i = 0; i < 2 * LENGTH_OF(CASES); i++) {
        const char *name = CASES[i / 2].name;

        write_bytes("in.csv", i % 2 == 0 ? "wbT" : "wb", CASES[i / 2].bytes, CASES[i / 2].length);
        expect_failure(*state, "SELECT * FROM 'in.csv'", SHEAF_ERROR, name);
        expect_failure(*state, "COPY t FROM 'in.csv' (FORMAT csv, HEADER)", SHEAF_ERROR, name);
    }
}

static void
csv_that_starts_like_another_format_is_read(void **state)
{
    static const char *const HEADERS[] = {
        "PAR1,PAR2", "SQLite format 3,b", "BZh91AY&SY,b", "PK,name", "ORC,b",    "[id],[name]",
        "{a},b",     "[2024-01-31]\tb",   "[],b",         "{},{}",   "[1]\t[b]", "<a>,<b>",
    };

    for (size_t i = 0; i < LENGTH_OF(HEADERS); i++) {
        char text[64];

        snprintf(text, sizeof text, "%s\n1%c2\n", HEADERS[i],
                 strchr(HEADERS[i], '\t') ? '\t' : ',');
        expect_file(*state, text, "1|2;", NULL);
    }
    write_text("lines.json", "{\"a\":1,\"b\":2}\n");
    run(*state, "CREATE TABLE t(line TEXT); COPY t FROM 'lines.json' (DELIMITER '\\t')");
    expect(*state, "SELECT * FROM t", "{\"a\":1,\"b\":2};");
}

static void
zeroes_may_follow_gzip(void **state)
{
    static const char ZEROES[200000];

    write_bytes("in.gz", "wb", BYTES("a,b\n1,2\n"));
    write_bytes("in.gz", "abT", ZEROES, sizeof ZEROES);
    expect(*state, "SELECT * FROM 'in.gz'", "1|2;");
    write_bytes("in.gz", "ab", BYTES("3,4\n"));
    write_bytes("in.gz", "abT", ZEROES, 1);
    expect(*state, "SELECT * FROM 'in.gz'", "1|2;3|4;");
    write_bytes("in.gz", "abT", BYTES("5,6\n"));
    expect_failure(*state, "SELECT * FROM 'in.gz'", SHEAF_ERROR, "damaged");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        database_test(a_first_row_like_the_names_comes_back),
        database_test(a_header_that_copy_finds_is_reported),
        database_test(one_column_may_hold_delimiters),
        database_test(a_title_of_one_word_hides_no_table),
        database_test(padded_quoted_numbers_may_follow_a_title),
        database_test(what_copy_writes_reads_back),
        database_test(a_header_may_have_empty_names),
        database_test(titles_are_reported),
        database_test(each_file_keeps_its_first_row),
        database_test(a_doubtful_first_row_is_reported),
        database_test(empty_rows_are_reported),
        database_test(other_formats_are_named),
        database_test(csv_that_starts_like_another_format_is_read),
        database_test(zeroes_may_follow_gzip),
    };
    Scratch scratch = scratch_enter();
    int nfailed = cmocka_run_group_tests(tests, NULL, NULL);

    scratch_leave(&scratch);
    return nfailed;
}
