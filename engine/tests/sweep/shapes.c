/* The shapes of the sweep. Their answers were worked out without sheaf. */
#include "engine/tests/sweep/shapes.h"

#include <stdio.h>
#include <stdlib.h>

/* Rows of a number and a string. The strings are all different, and come in no order. */
#define STRINGS(count, length)                                                               \
    "(SELECT n, (n * 7919 % " #count ") || printf('%." #length "c', char(97 + n % 26)) AS s" \
    " FROM generate_series(1, " #count ") n)"
#define STRINGS_500B STRINGS(8000, 500)
#define STRINGS_1KB STRINGS(80000, 1000)
#define STRINGS_10KB STRINGS(8000, 10000)
#define STRINGS_200KB STRINGS(400, 200000)
#define STRINGS_1MB STRINGS(100, 1000000)
#define STRINGS_4MB STRINGS(40, 4000000)

/* So that every worker gets some of a few rows. */
#define FEW_ROWS "SET morsel_size = 2;"

/* Each row's string is short, until the last thousands have 50kB. */
#define JUMPING_LENGTH "CASE WHEN n > 98000 THEN 50000 ELSE 3 END"

#define NOTES                                                            \
    "(SELECT n, n * 7919 % 1000003 AS stamp, printf('%040d', n) AS note" \
    " FROM generate_series(1, 600000) n)"

#define WIDE_ROW "n{, n * # % 9973 AS c#}"

const SweepShape sweep_shapes[] = {
    /* Long strings. */
    {"strings: sort of 1kB", NULL,
     "SELECT sum(length(s)), sum(n) FROM (SELECT * FROM " STRINGS_1KB
     " ORDER BY s LIMIT 100000 OFFSET 10)",
     .answer = "80378844|3199573556;", .is_quick = true},
    {"strings: sort of 10kB", NULL,
     "SELECT sum(length(s)), sum(n) FROM (SELECT * FROM " STRINGS_10KB
     " ORDER BY s LIMIT 100000 OFFSET 10)",
     .answer = "79930853|31960556;", .is_quick = true},
    {"strings: sort of 200kB", NULL,
     FEW_ROWS "SELECT sum(length(s)), sum(n) FROM (SELECT * FROM " STRINGS_200KB
              " ORDER BY s LIMIT 100000 OFFSET 10)",
     .answer = "78001062|77856;", .is_quick = true},
    {"strings: distinct of 1kB", NULL,
     "SELECT count(*), sum(length(s)) FROM (SELECT DISTINCT s FROM " STRINGS_1KB ")",
     .answer = "80000|80388890;", .is_quick = true},
    {"strings: distinct of 10kB", NULL, "SELECT count(DISTINCT s) FROM " STRINGS_10KB,
     .answer = "8000;", .is_quick = true},
    {"strings: distinct and sort of 1MB", NULL,
     FEW_ROWS "SELECT sum(length(s)) FROM (SELECT DISTINCT s FROM " STRINGS_1MB
              " ORDER BY s LIMIT 100 OFFSET 1)",
     .answer = "99000189;", .least_mb = 32},
    {"strings: join and load of 4MB", NULL,
     FEW_ROWS "CREATE TABLE t AS SELECT s FROM " STRINGS_4MB " a JOIN " STRINGS_4MB
              " b USING (s); SELECT count(*), sum(length(s)) FROM t",
     .answer = "40|160000070;", .least_mb = 56},
    {"strings: extremes of 10kB", NULL,
     "SELECT count(*), sum(length(m)) FROM (SELECT max(s) AS m FROM " STRINGS_10KB
     " GROUP BY n % 5000)",
     .answer = "5000|50019205;", .is_quick = true},
    {"strings: one long list among spilled groups", NULL,
     "SET temp_file_compression = off; SELECT max(length(c)) FROM (SELECT "
     "group_concat(printf('%100d', n)) AS c FROM generate_series(1, 900000) n "
     "GROUP BY iif(n % 10 = 0, 0, n))",
     .answer = "9089999;", .least_mb = 64},
    {"strings: join of 10kB", NULL,
     "SELECT count(*), sum(a.n * b.n) FROM " STRINGS_10KB " a JOIN " STRINGS_10KB " b USING (s)",
     .answer = "8000|170698668000;", .is_quick = true},
    {"strings: load of 10kB", NULL,
     "CREATE TABLE t AS SELECT * FROM " STRINGS_10KB
     " ORDER BY s;SELECT sum(length(s)), sum(n) FROM t",
     .answer = "80030890|32004000;", .is_quick = true},
    {"strings: stored, sorted and copied", "CREATE TABLE t AS SELECT * FROM " STRINGS_1KB,
     "CREATE TABLE u AS SELECT * FROM t ORDER BY s; SELECT sum(length(s)), sum(n) FROM u",
     .answer = "80388890|3200040000;"},
    {"strings: stored and distinct", "CREATE TABLE t AS SELECT * FROM " STRINGS_1KB,
     "SELECT count(DISTINCT s) FROM t", .answer = "80000;"},
    {"strings: stored and probing", "CREATE TABLE t AS SELECT * FROM " STRINGS_1KB,
     "SELECT sum(length(s || b)) FROM t JOIN (SELECT 4 * k AS n, printf('%0900d', k) AS b"
     " FROM generate_series(1, 20000) k LIMIT 20000) USING (n)",
     .answer = "38097222;"},
    {"strings: stored in twenty columns",
     "CREATE TABLE t AS SELECT n{, s || # AS c#} FROM " STRINGS_500B,
     "SELECT sum(n{ + length(c#)}) FROM t", .answer = "112869800;", .ncolumns = 20},
    {"strings: a jump in an argument", NULL,
     "SELECT sum(length(hex(zeroblob(" JUMPING_LENGTH ")))) FROM generate_series(1, 100000) n",
     .answer = "200588000;", .is_quick = true},
    {"strings: a jump in a condition", NULL,
     "SELECT count(*) FROM generate_series(1, 100000) n WHERE instr(printf('%.*c', " JUMPING_LENGTH
     ", 'x'), 'xxxx')",
     .answer = "2000;", .is_quick = true},
    {"strings: a jump in a sort key", NULL,
     "SELECT sum(n) FROM (SELECT n FROM generate_series(1, 100000) n ORDER BY n % 7 || "
     "printf('%.*c', " JUMPING_LENGTH ", 'x'), n LIMIT 100000 OFFSET 20000)",
     .answer = "4171485715;", .is_quick = true},
    {"strings: a jump in a loaded column", NULL,
     "CREATE TABLE t AS SELECT CASE WHEN n > 98000 THEN n || printf('%.50000c', 'x') END AS s FROM "
     "generate_series(1, 100000) n; SELECT sum(length(s)) FROM t",
     .answer = "100010001;", .is_quick = true},

    /* Wide rows. */
    {"wide: copy of 300 columns",
     "CREATE TABLE t AS SELECT " WIDE_ROW " FROM generate_series(1, 140000) n",
     "CREATE TABLE u AS SELECT * FROM t; SELECT sum(n{ + c#}) FROM u", .answer = "219168699738;",
     .ncolumns = 300, .least_mb = 32},
    {"wide: sort of 300 columns",
     "CREATE TABLE t AS SELECT " WIDE_ROW " FROM generate_series(1, 140000) n",
     "CREATE TABLE u AS SELECT * FROM t ORDER BY c7, n; SELECT sum(n{ + c#}) FROM u WHERE rowid > "
     "10",
     .answer = "219168151223;", .ncolumns = 300, .least_mb = 32},
    {"wide: distinct of 300 columns",
     "CREATE TABLE t AS SELECT " WIDE_ROW " FROM generate_series(1, 70000) n",
     "SELECT sum(n{ + c#}) FROM (SELECT DISTINCT * FROM t)", .answer = "107117889678;",
     .ncolumns = 300, .least_mb = 32},
    {"wide: join of 300 columns",
     "CREATE TABLE t AS SELECT " WIDE_ROW " FROM generate_series(1, 70000) n",
     "SELECT sum(0{ + a.c# * b.c#}) FROM t a JOIN t b ON a.n = b.n + 1",
     .answer = "680325357301767;", .ncolumns = 300, .least_mb = 32},
    {"wide: CSV file of 1,000 columns",
     "COPY (SELECT n{, n * # % 97 + 0.5 AS c#} FROM generate_series(1, 20000) n) TO 'input.csv' "
     "(HEADER)",
     "CREATE TABLE t AS SELECT * FROM 'input.csv'; SELECT count(*), sum(c1), sum(c1000) FROM t",
     .answer = "20000|969307.0|969998.0;", .ncolumns = 1000, .least_mb = 32},
    {"wide: load of 2,000 columns", NULL,
     "CREATE TABLE t AS SELECT " WIDE_ROW
     " FROM generate_series(1, 2500) n; SELECT sum(c1 + c1999) FROM t",
     .answer = "15475557;", .ncolumns = 1999, .least_mb = 32, .is_quick = true},
    {"wide: sort of 2,000 columns",
     "CREATE TABLE t AS SELECT " WIDE_ROW " FROM generate_series(1, 20000) n",
     "CREATE TABLE u AS SELECT * FROM t ORDER BY c7, n;SELECT sum(c1 + c1999) FROM u WHERE rowid > "
     "10",
     .answer = "199051987;", .ncolumns = 1999, .least_mb = 32},
    {"wide: text in 2,000 columns", NULL,
     "CREATE TABLE t AS SELECT n{, 'answer number ' || (n * # % 7) AS c#} FROM generate_series(1, "
     "2500) n;SELECT count(*) FROM t WHERE c1 < c1999",
     .answer = "1072;", .ncolumns = 1999, .least_mb = 32},

    /* Windows, recursions and sets. */
    {"windows: ntile", NULL,
     "SELECT sum(tile * (n % 7)), max(note) + 0 FROM (SELECT n, note, ntile(10) OVER (ORDER BY "
     "stamp, n) AS tile FROM " NOTES ")",
     .answer = "9900000|600000;"},
    {"windows: first_value", NULL,
     "SELECT count(*), min(v) + 0, max(v) + 0 FROM (SELECT first_value(note) OVER (ORDER BY stamp, "
     "n ROWS UNBOUNDED PRECEDING) AS v FROM " NOTES ")",
     .answer = "600000|317339|317339;"},
    {"windows: a long frame", NULL,
     "SELECT sum(v) FROM (SELECT last_value(note) OVER (ORDER BY stamp, n ROWS BETWEEN CURRENT ROW "
     "AND 100000 FOLLOWING) + 0 AS v FROM " NOTES ")",
     .answer = "184134258905;"},
    {"windows: strings of 10kB", NULL,
     "SELECT sum(length(v)) FROM (SELECT last_value(s) OVER (ORDER BY n ROWS BETWEEN UNBOUNDED "
     "PRECEDING AND UNBOUNDED FOLLOWING) AS v FROM " STRINGS_10KB ")",
     .answer = "80008000;", .is_quick = true},
    {"recursion: a wide queue and its set", NULL,
     "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT 2 * n + d FROM r, (SELECT 0 AS d UNION ALL "
     "SELECT 1) WHERE n < 524288) SELECT count(*), sum(n) FROM r",
     .answer = "1048575|549755289600;"},
    {"sets: IN with a constant", NULL,
     "SELECT printf('%040d', 77) IN (SELECT note FROM " NOTES "), 'x' IN (SELECT note FROM " NOTES
     ")",
     .answer = "1|0;"},

    /* Groups, and files. */
    {"groups: beneath a sort of few rows", NULL,
     "SELECT c, s + 0 FROM (SELECT count(*) AS c, printf('%0300d', stamp % 500000) AS s FROM " NOTES
     " GROUP BY s) ORDER BY c DESC, s DESC LIMIT 1",
     .answer = "2|499997;"},
    {"groups: rollup", NULL,
     "SELECT count(*), sum(c), max(m) + 0 FROM (SELECT count(*) AS c, max(note) AS m FROM " NOTES
     " GROUP BY ROLLUP (n % 7, stamp % 300000))",
     .answer = "384981|1800000|600000;"},
    {"groups: JSON arrays, written to Parquet", NULL,
     "COPY (SELECT json_group_array(note ORDER BY stamp) AS j FROM " NOTES
     " GROUP BY n % 1000) TO 'file.parquet';"
     "SELECT count(DISTINCT e.value) FROM 'file.parquet', json_each(j) e",
     .answer = "600000;"},

    /* Keys. */
    {"keys: replace on a rising key",
     "CREATE TABLE t (k INTEGER PRIMARY KEY, v); INSERT INTO t SELECT n, 1 FROM generate_series(1, "
     "2000000) n",
     "INSERT OR REPLACE INTO t VALUES (1234567, 5); SELECT count(*), sum(v) FROM t",
     .answer = "2000000|2000004;", .is_quick = true},
    {"keys: insert under unique text",
     "CREATE TABLE t (k TEXT UNIQUE); INSERT INTO t SELECT 'name-' || n FROM generate_series(1, "
     "2000000) n",
     "INSERT OR IGNORE INTO t VALUES ('name-1234567'), ('new'); SELECT count(*) FROM t",
     .answer = "2000001;"},
    {"keys: a new unique index",
     "CREATE TABLE t AS SELECT 'name-' || n AS k FROM generate_series(1, 2000000) n",
     "CREATE UNIQUE INDEX i ON t (k); SELECT count(*) FROM t", .answer = "2000000;"},

    {"keys: an upsert of many rows",
     "CREATE TABLE t (k TEXT UNIQUE, v); INSERT INTO t SELECT 'name-' || (n * 7919 % 1000003), n "
     "FROM generate_series(1, 600000) n",
     "INSERT INTO t SELECT 'name-' || (n * 7919 % 1000003), 1 FROM generate_series(550001, 650000) "
     "n WHERE true ON CONFLICT DO UPDATE SET v = v + 1; SELECT count(*), sum(v) FROM t",
     .answer = "650000|180000400000;"},

    /* Updates. */
    {"updates: empty strings grow to 1kB",
     "CREATE TABLE t AS SELECT n, '' AS body FROM generate_series(1, 140000) n",
     "UPDATE t SET body = hex(randomblob(500)); SELECT sum(n), sum(length(body)) FROM t",
     .answer = "9800070000|140000000;"},
    {"updates: from a join",
     "CREATE TABLE t AS SELECT n * 7919 % 600000 + 1 AS k, '' AS s FROM generate_series(1, 600000) "
     "n; CREATE TABLE source AS SELECT n, 'entry-' || n AS e FROM generate_series(1, 600000) n",
     "UPDATE t SET s = e FROM source WHERE n = k; SELECT count(*) FROM t WHERE s = 'entry-' || k",
     .answer = "600000;", .is_quick = true},
};

const size_t nsweep_shapes = LENGTH_OF(sweep_shapes);

static void
put_for_each_column(FILE *text, const char *item, const char *end, uint32_t ncolumns)
{
    for (uint32_t column = 1; column <= ncolumns; column++) {
        for (const char *at = item; at < end; at++) {
            if (*at == '#')
                fprintf(text, "%u", column);
            else
                fputc(*at, text);
        }
    }
}

char *
sweep_expand(const SweepShape *shape, const char *sql)
{
    char *expanded;
    size_t length;
    FILE *text = open_memstream(&expanded, &length);

    for (const char *at = sql; *at != '\0'; at++) {
        if (*at == '{') {
            const char *end = strchr(at, '}');

            put_for_each_column(text, at + 1, end, shape->ncolumns);
            at = end;
        } else {
            fputc(*at, text);
        }
    }
    fclose(text);
    return expanded;
}
