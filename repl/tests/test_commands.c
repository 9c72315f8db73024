/* The shell's own commands. */
#include <sqlite3.h>
#include <unistd.h>

#include "repl/tests/spawn.h"

#define PEOPLE                                                                   \
    "CREATE TABLE people(id INTEGER PRIMARY KEY, \"full name\" TEXT, x REAL);\n" \
    "INSERT INTO people VALUES (1, 'O''Hara', 0.1), (2, NULL, 0.1), (3, 'Ng', -1e999);\n"

/* What a script that succeeds prints as CSV. */
static const char *
output_of(const char *script)
{
    Finished run = run_shell(script, "--csv", "--no-header");

    assert_string_equal(run.err, "");
    assert_int_equal(run.status, 0);
    return run.out;
}

static const char *
error_of(const char *script)
{
    Finished run = run_shell(script, "--csv", "--no-header");

    assert_int_equal(run.status, 1);
    return run.err;
}

static void
switches_change_what_follows(void **state)
{
    double milliseconds = -1;
    char *end = NULL;

    (void)state;
    const char *out = output_of("\\timing\nSELECT 1;\n\\timing off\nSELECT 2; \\q\nSELECT 3;\n");

    assert_true(starts_with(out, "1\nTime: "));
    milliseconds = strtod(out + strlen("1\nTime: "), &end);
    assert_true(milliseconds >= 0);
    assert_string_equal(end, " ms\n2\n");
    assert_string_equal(output_of(".mode json\nSELECT 1 AS a;\n\\x on\nSELECT 1 AS a, 2 AS bb;"),
                        "[{\"a\":1}]\n-[ row 1 ]-\na  | 1\nbb | 2\n");
    assert_contains(output_of("\\?"), "\\sweep SETTING VALUES");
    assert_true(starts_with(output_of("\\h copy"), "COPY table"));
    assert_contains(error_of("\\nonsense"), "<stdin>:1: ERROR: unknown command \\nonsense");
    assert_contains(error_of("\\timing maybe"), "expected on or off");
}

static void
scripts_are_included_and_output_is_redirected(void **state)
{
    (void)state;
    write_file("inner file.sql", "SELECT 'inner';");
    assert_string_equal(output_of("\\o kept.csv\n\\i inner file.sql\n\\o\nSELECT 'outer';"),
                        "outer\n");
    assert_string_equal(read_file("kept.csv"), "inner\n");
    write_file("loop.sql", ".read loop.sql\n");
    assert_contains(error_of("\\i loop.sql"), "include one another");
}

static void
the_editor_runs_what_it_leaves(void **state)
{
    (void)state;
    write_file("editor", "#!/bin/sh\necho 'SELECT 42' > \"$1\"\n");
    setenv("EDITOR", "sh ./editor", 1);
    assert_string_equal(output_of("\\e"), "42\n");
    setenv("EDITOR", "false", 1);
    assert_contains(error_of("\\e"), "nothing was run");
}

static void
tables_and_columns_are_listed(void **state)
{
    (void)state;
    assert_string_equal(output_of(PEOPLE "CREATE VIEW a_view AS SELECT 1;\n\\dt\n.tables peo%"),
                        "a_view,view,\npeople,table,3\npeople,table,3\n");
    assert_string_equal(output_of(PEOPLE "\\d people"), "id,INTEGER\nfull name,TEXT\nx,REAL\n");
    assert_string_equal(output_of(PEOPLE "DESCRIBE SELECT x FROM people;"), "x,REAL\n");
    assert_true(starts_with(output_of(PEOPLE ".schema"), "CREATE TABLE people("));
    assert_string_equal(output_of(PEOPLE "SUMMARIZE people;"),
                        "id,INTEGER,1,3,0,3,3\nfull name,TEXT,Ng,O'Hara,1,2,3\n"
                        "x,REAL,-Inf,0.1,0,2,3\n");
    assert_contains(error_of("DESCRIBE nobody;"), "no such table: nobody");
}

static int
keep_first_value(void *kept, int ncolumns, char **values, char **names)
{
    (void)ncolumns, (void)names;
    buffer_put(kept, values[0]);
    return 0;
}

static void
a_dump_loads_into_sqlite(void **state)
{
    sqlite3 *db;
    Buffer kept = {0};

    (void)state;
    const char *dump = output_of(PEOPLE "CREATE TABLE \"odd \"\"one\"(v);\n"
                                        "INSERT INTO \"odd \"\"one\" VALUES (x'00ff'), (2.0), "
                                        "('a' || char(0) || 'b'), (0.1 + 0.2);\n.dump");

    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, dump, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_exec(db,
                 "SELECT quote(\"full name\") || x || ' ' FROM people;"
                 "SELECT typeof(v) || iif(v < 1, v = 0.1 + 0.2, hex(v)) || ' ' FROM [odd \"one]",
                 keep_first_value, &kept, NULL);
    assert_string_equal(buffer_text(&kept), "'O''Hara'0.1 NULL0.1 'Ng'-Inf "
                                            "blob00FF real322E30 text610062 real1 ");
    sqlite3_close(db);
    buffer_free(&kept);
    assert_lacks(output_of("CREATE TABLE t AS SELECT 'a' || char(13, 10) v;\n.dump"), "\r");
}

static void
a_dump_and_a_check_keep_what_autoincrement_remembers(void **state)
{
    (void)state;
    write_file("dump.sql", output_of("CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT);\n"
                                     "INSERT INTO t VALUES (1), (7); DELETE FROM t WHERE id = 7;\n"
                                     ".dump"));
    assert_string_equal(output_of("\\i dump.sql\n\\check on\nINSERT INTO t VALUES (NULL);\n"
                                  "BEGIN; DELETE FROM t; ROLLBACK; SELECT * FROM t;"),
                        "1\n8\n");
    assert_contains(error_of("BEGIN;\n\\check on"), "a transaction is open");
}

static void
a_dump_and_a_check_leave_out_generated_columns(void **state)
{
    (void)state;
    write_file("dump.sql",
               output_of("CREATE TABLE \"a.b\"(twice AS (n * 2), n, half AS (n / 2) STORED);\n"
                         "INSERT INTO \"a.b\" VALUES (8);\n.dump"));
    assert_string_equal(output_of("\\i dump.sql\n\\check on\nSELECT twice + half FROM \"a.b\";"),
                        "20\n");
}

static void
a_dump_leaves_out_temporary_tables(void **state)
{
    (void)state;
    assert_string_equal(
        output_of("CREATE TABLE t(a); INSERT INTO t VALUES (1);\n"
                  "CREATE TEMP TABLE t(b, c); INSERT INTO t VALUES (2, 3);\n.dump\nBEGIN;"),
        "BEGIN TRANSACTION;\nCREATE TABLE t(a);\nINSERT INTO \"t\" VALUES(1);\nCOMMIT;\n");
}

static void
an_import_finds_a_header_and_says_so(void **state)
{
    (void)state;
    write_file("it's.csv", "a,b\n1,x\n2,y\n");
    write_file("swapped.csv", "b,a\nz,3\n");
    write_file("bare.csv", "1,2\n3,4\n");

    Finished run = run_shell(".import \"it's.csv\" t\n.import \"it's.csv\" t\n"
                             "\\import --skip 1 swapped.csv t\n\\copy t FROM 'it''s.csv' (HEADER)\n"
                             ".import --skip 1 \"it's.csv\" u\n.import bare.csv v\n"
                             "SELECT count(*), sum(a), max(b) FROM t; SELECT sum(a) FROM u;"
                             "SELECT sum(column1) FROM v;",
                             "--csv", "--no-header");

    assert_string_equal(run.out, "7,12,z\n3\n4\n");
    assert_contains(run.err, "<stdin>:1: NOTICE: the line with \"a\" is taken for a header");
    assert_contains(run.err, "<stdin>:2: NOTICE");
    assert_contains(run.err, "<stdin>:5: NOTICE: the line with \"a\" is taken for a header");
    assert_lacks(run.err, "column1\" is taken");
}

static void
an_import_follows_its_options(void **state)
{
    (void)state;
    write_file("titled.csv", "Report\nof,the,year\n2023,2024\n1,2\n");
    assert_string_equal(
        output_of(
            ".import --skip 2 titled.csv t\n.import -skip 3 titled.csv t\nSELECT \"2024\" FROM t;"),
        "2\n2\n");
    write_file("parted.csv", "a;b\nx;y\n");
    assert_string_equal(output_of(".import --csv parted.csv t\nSELECT * FROM t;"), "x;y\n");
    assert_string_equal(
        output_of("CREATE TABLE t(a, b);\n.separator ;\n.import parted.csv t\nSELECT b FROM t;"),
        "b\ny\n");
    assert_string_equal(output_of(".import --colsep ; parted.csv t\n"
                                  ".import --colsep ; --skip 1 parted.csv t\nSELECT b FROM t;"),
                        "y\ny\n");
    write_file("twice.csv", "a,b\nc,d\n1,2\n");
    assert_string_equal(output_of(".import --csv --skip 1 twice.csv t\nSELECT d FROM t;"), "2\n");
}

#define THREE_TABLES                                                \
    "CREATE TABLE a AS SELECT 1 x; CREATE TABLE b AS SELECT 2 x;\n" \
    "CREATE TABLE c(x); CREATE INDEX i ON c(x);\n"

static void
the_arguments_of_sqlite3s_commands_are_followed(void **state)
{
    (void)state;
    assert_string_equal(output_of(THREE_TABLES ".dump --data-only a b"),
                        "INSERT INTO \"a\" VALUES(1);\nINSERT INTO \"b\" VALUES(2);\n");
    assert_string_equal(output_of(THREE_TABLES ".dump i"),
                        "BEGIN TRANSACTION;\nCREATE INDEX i ON c(x);\nCOMMIT;\n");
    assert_string_equal(output_of(THREE_TABLES ".schema --nosys c*"),
                        "CREATE TABLE c(x);\nCREATE INDEX i ON c(x);\n");
    assert_string_equal(output_of(THREE_TABLES ".mode list\n.tables\n.indexes i"), "a\nb\nc\ni\n");
    assert_string_equal(output_of(".mode list\n.header yes\n.separator \"\\t\" "
                                  "\"\\073\"\n.nullvalue ?\nSELECT 1 a, NULL b;"),
                        "a\tb;1\t?;");
    assert_string_equal(output_of(".output off\nSELECT 1;\n.output\nSELECT 2;"), "2\n");
    assert_int_equal(access("off", F_OK), -1);
    assert_string_equal(output_of("\\o off\nSELECT 1;\n\\o the -x\nSELECT 2;"), "");
    assert_string_equal(read_file("off"), "1\n");
    assert_string_equal(read_file("the -x"), "2\n");
    assert_lacks(output_of(".help dump"), "sweep");
    assert_int_equal(run_shell(".exit 3\n.exit 4", "--csv").status, 3);
}

static void
what_sqlite3s_commands_do_beyond_that_is_refused(void **state)
{
    static const char *const COMMANDS[] = {
        ".dump --preserve-rowids",
        ".schema --indent",
        ".indexes --sys",
        ".output |cat",
        ".output '|cat'",
        ".output -x",
        ".output --bom f.csv",
        ".output f.csv --bom",
        ".output memory",
        ".read |true",
        ".import '|true' t",
        ".import --ascii f t",
        ".import --skip x f t",
        ".mode html",
        ".mode csv --quote on",
        ".timer once",
        ".exit now",
        ".separator",
        ".help nothing",
    };

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(COMMANDS); i++)
        assert_contains(error_of(COMMANDS[i]), "ERROR");
    assert_int_equal(access("|cat", F_OK), -1);
}

static void
habits_from_other_shells_work(void **state)
{
    (void)state;
    write_file("home.csv", "a,b\n1,x\n");
    assert_string_equal(output_of("CREATE TABLE t AS SELECT * FROM '~/hom*.csv';\n"
                                  "COPY t TO '~/out.csv'; COPY t FROM '~/out.csv';\n"
                                  "CREATE INDEX i ON t(a); SHOW TABLES;\n.indexes t\n"),
                        "t,table,2\ni,t\n");
    assert_int_equal(run_shell("", "select 1").status, 2);
}

static void
standard_input_is_a_file_and_guesses_are_shown(void **state)
{
    (void)state;
    Finished piped = run_shell("day;n\n01/02/2024;1\n", "--csv", "-c", "SELECT * FROM '-'");

    assert_string_equal(piped.out, "day,n\n01/02/2024,1\n");
    assert_contains(piped.err, "NOTICE: column day, which has '01/02/2024', stays as typed");
    write_file("guess.csv", "Title\n\nn;caf\xe9\n1;2\n");
    assert_contains(run_shell("EXPLAIN SELECT * FROM 'guess.csv';", "--csv").out,
                    "delimiter => ';', header => true, skip => 2, encoding => 'windows-1252'");
}

static void
a_failed_export_keeps_the_old_file(void **state)
{
    (void)state;
    write_file("kept.csv", "old\n");
    assert_contains(error_of("COPY (SELECT abs(-9223372036854675808 - value) "
                             "FROM generate_series(1, 100000)) TO 'kept.csv';"),
                    "overflow");
    assert_string_equal(read_file("kept.csv"), "old\n");
}

static void
an_export_is_what_its_name_says(void **state)
{
    (void)state;
    assert_string_equal(
        output_of("COPY (SELECT 1, 'a,b') TO 'out.tsv';\n"
                  "COPY (SELECT value a, value * 7919 % 10007 b FROM generate_series(1, 60000)) "
                  "TO 'out.csv.gz' (HEADER); SELECT sum(a) FROM 'out.csv.gz';"),
        "1800030000\n");
    assert_string_equal(read_file("out.tsv"), "1\ta,b\n");
    assert_memory_equal(read_file("out.csv.gz"), "\x1f\x8b", 2);
    assert_string_equal(output_of("COPY (SELECT 1 AS a) TO 'out.json';"), "");
    assert_string_equal(read_file("out.json"), "[\n{\"a\":1}\n]\n");
    assert_contains(error_of("COPY (SELECT 1) TO 'out.json' (FORMAT csv);"), "would write CSV");
}

static void
no_export_replaces_a_database(void **state)
{
    (void)state;
    Finished shell =
        run_shell("CREATE TABLE t AS SELECT 7;\nCOPY t TO 'd.sheaf';\n\\o d.sheaf\n", "d.sheaf");

    assert_contains(shell.err, "2: ERROR: d.sheaf is a sheaf database");
    assert_contains(shell.err, "3: ERROR: d.sheaf is a sheaf database");
    assert_string_equal(run_shell("SELECT * FROM t;", "--csv", "d.sheaf").out, "7\n7\n");

    sqlite3 *db;

    assert_int_equal(sqlite3_open("d.sqlite", &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "CREATE TABLE t(a)", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
    assert_contains(error_of(".once d.sqlite"), "d.sqlite is a SQLite database");
    assert_string_equal(read_file("d.sqlite"), "SQLite format 3");
}

static void
memory_is_drawn(void **state)
{
    (void)state;
    const char *out = output_of(PEOPLE "SET dynamic_shared_memory_main_size = '8MB';\n"
                                       "SELECT max(n) FROM (SELECT DISTINCT n * n AS n "
                                       "FROM generate_series(1, 50000) n);\n\\memory");

    assert_contains(out, "memory_limit");
    assert_contains(out, "└ ");
    assert_contains(out, "Main region: 8 MB");
    assert_contains(out, "░░░");
    assert_contains(
        output_of("CREATE TABLE t AS SELECT randomblob(3000000);\n\\memory"),
        "\n└ t                                                       2.9 MB\n\nMain region");
    assert_contains(output_of("CREATE TABLE t(a); CREATE TABLE u(a);\n\\memory"),
                    "definition × 2 ");
    assert_contains(output_of("SET dynamic_shared_memory_main_size = 0;\n\\memory"),
                    "Main region: off");
}

static void
a_sweep_shows_spills_and_restores_the_setting(void **state)
{
    (void)state;
    const char *out = output_of("SET work_mem = '5MB';\n"
                                "SELECT n FROM generate_series(1, 20000) n "
                                "ORDER BY n * 7919 % 20011, -n OFFSET 19999;\n"
                                "\\sweep work_mem 64kB..128kB,64MB,1B\nSHOW work_mem;");
    const char *roomy = strstr(out, " 64MB ");

    assert_contains(out, " 128kB ");
    assert_non_null(roomy);
    assert_true(roomy && strstr(out, " - ") > roomy); /* the first line without a spill */
    assert_contains(out, "1B  failed: ");
    assert_contains(out, "The answer stayed the same (1 row).\n");
    assert_contains(out, "';\n5MB\n");
}

/* The query fails at 1MB, has next to nothing to do at 4MB, and much at the other values. */
static void
a_sweep_names_the_cheapest_value_that_is_as_good_as_the_best(void **state)
{
    (void)state;
    const char *query = "SELECT max(n < 0) FROM generate_series(1, (SELECT CASE value WHEN '1MB' "
                        "THEN abs(-9223372036854775807 - 1) WHEN '4MB' THEN 1 ELSE 400000 END "
                        "FROM sheaf_settings WHERE name = 'work_mem')) n;";
    Finished shell = run_shell("", "-c", query, "-c", "\\sweep work_mem 8MB,4MB,2MB,1MB");

    assert_contains(shell.out, "Cheapest within 10% of the best time: SET work_mem = '4MB';\n");
    assert_contains(
        run_shell("SELECT 1;\n\\sweep glibc_malloc_max_trim_threshold 1MB", "--csv").err,
        "cannot be undone");
}

static void
a_range_spans_its_ends(void **state)
{
    (void)state;
    assert_contains(output_of("SELECT 1;\n\\sweep work_mem 512GB..1TB"), " 1TB ");
    assert_contains(output_of("SELECT 1;\n\\sweep tuple_queue_min_send_size 0..8kB"), " 2kB ");
    assert_contains(error_of("SELECT 1;\n\\sweep work_mem 64..1MB"), "two sizes with units");
    assert_contains(error_of("SELECT 1;\n\\sweep work_mem 1MB..9999999TB"), "expected a setting");
}

static void
a_sweep_notices_a_changed_answer(void **state)
{
    (void)state;
    assert_contains(error_of("SELECT value FROM sheaf_settings WHERE name = 'vector_size';\n"
                             "\\sweep vector_size 1..2"),
                    "the answer at 2 is not the one at 1");
    assert_contains(error_of("CREATE TABLE t(a);\n\\sweep work_mem 1MB"), "run a query first");
    assert_contains(error_of("SELECT 1;\n\\sweep work_mem 2MB..1MB"), "expected a setting");
    assert_contains(error_of("SELECT 1;\n\\sweep wrk_mem 1MB"), "work_mem");
    assert_contains(error_of("SELECT 1;\n\\sweep huge_pages_status a"), "cannot sweep");
}

static void
a_sweep_takes_up_a_query_that_was_explained_or_failed(void **state)
{
    (void)state;
    assert_contains(
        output_of("SELECT 1;\nEXPLAIN (ANALYZE) VALUES (1), (2);\n\\sweep work_mem 1MB"),
        "the same (2 rows)");
    assert_contains(output_of("CREATE TABLE t(a);\nSELECT 1;\n"
                              "EXPLAIN WITH c AS (SELECT 2) INSERT INTO t SELECT * FROM c;\n"
                              "\\sweep work_mem 1MB"),
                    "the same (1 row)");
    assert_contains(error_of("SELECT 1;\nSELECT abs(-9223372036854775807 - value) "
                             "FROM generate_series(1, 1);\n\\sweep work_mem 1MB"),
                    "ran at none of the values");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(switches_change_what_follows),
        cmocka_unit_test(scripts_are_included_and_output_is_redirected),
        cmocka_unit_test(the_editor_runs_what_it_leaves),
        cmocka_unit_test(tables_and_columns_are_listed),
        cmocka_unit_test(a_dump_loads_into_sqlite),
        cmocka_unit_test(a_dump_and_a_check_keep_what_autoincrement_remembers),
        cmocka_unit_test(a_dump_and_a_check_leave_out_generated_columns),
        cmocka_unit_test(a_dump_leaves_out_temporary_tables),
        cmocka_unit_test(an_import_finds_a_header_and_says_so),
        cmocka_unit_test(an_import_follows_its_options),
        cmocka_unit_test(the_arguments_of_sqlite3s_commands_are_followed),
        cmocka_unit_test(what_sqlite3s_commands_do_beyond_that_is_refused),
        cmocka_unit_test(habits_from_other_shells_work),
        cmocka_unit_test(standard_input_is_a_file_and_guesses_are_shown),
        cmocka_unit_test(a_failed_export_keeps_the_old_file),
        cmocka_unit_test(an_export_is_what_its_name_says),
        cmocka_unit_test(no_export_replaces_a_database),
        cmocka_unit_test(memory_is_drawn),
        cmocka_unit_test(a_sweep_shows_spills_and_restores_the_setting),
        cmocka_unit_test(a_sweep_names_the_cheapest_value_that_is_as_good_as_the_best),
        cmocka_unit_test(a_range_spans_its_ends),
        cmocka_unit_test(a_sweep_notices_a_changed_answer),
        cmocka_unit_test(a_sweep_takes_up_a_query_that_was_explained_or_failed),
    };

    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
