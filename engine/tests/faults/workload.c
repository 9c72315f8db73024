/*
 * Between them the statements reach every operator, and most ways of running each. The sweep's time
 * grows with the square of a statement's work, so each has just the rows that its path needs.
 */
#include "engine/tests/faults/workload.h"

#define PARALLEL                                                                 \
    "SET max_parallel_workers_per_gather = 3; SET parallel_setup_cost = 0; SET " \
    "parallel_tuple_cost = 0; SET morsel_size = 150; SET vector_size = 100;"
#define PLAIN \
    "SET max_parallel_workers_per_gather = 0; SET huge_pages = off; SET temp_directory = '.';"
#define NO_REGION(type) \
    "SET dynamic_shared_memory_main_size = 0; SET dynamic_shared_memory_type = " #type ";"
#define SPILLED "SET work_mem = '64kB';"

const char workload_sqlite_setup[] =
    "PRAGMA page_size = 512; CREATE TABLE a (id INTEGER PRIMARY KEY, kind, s);"
    "CREATE TABLE b (id PRIMARY KEY, twice AS (2 * id), mixed) WITHOUT ROWID;"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)"
    "INSERT INTO a SELECT i, 'kind ' || (i % 5), hex(zeroblob(1000 / i)) FROM n;"
    "INSERT INTO b SELECT id, iif(id % 2, id, s) FROM a WHERE id < 30;"
    "CREATE TABLE c (x CHECK (soundex(x))); CREATE VIEW d AS SELECT \"text\" FROM c;"
    "ALTER TABLE a ADD added DEFAULT 'old'";

const char workload_setup[] = PLAIN
    "ATTACH '" WORKLOAD_SQLITE_INPUT "' AS lite;"
    "CREATE TABLE gap AS SELECT hex(value * 2654435761) FROM generate_series(1, 1000);"
    "CREATE TABLE scrap AS SELECT 1;"
    "CREATE TABLE t AS SELECT value AS id, value * 2654435761 % 4294967291 AS k,"
    " nullif(value % 37, 0) AS g, value / 8.0 AS r, 'kind ' || (value % 5) AS kind,"
    " printf('%.130c%d', 's', value * 7919 % 503) AS s,"
    " CASE value % 3 WHEN 0 THEN value WHEN 1 THEN 'x' || value END AS mixed"
    " FROM generate_series(1, 1000);"
    "CREATE TABLE w (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, n INT DEFAULT 1 CHECK "
    "(n >= 0));"
    "INSERT INTO w (name, n) SELECT 'name ' || value, value FROM generate_series(1, 40);"
    "DROP TABLE gap;" /* so that VACUUM has blocks of a file to move */
    "CREATE VIEW v AS SELECT g, count(*) AS n FROM t GROUP BY g;"
    "COPY (SELECT id + 100, 'line' || char(10) || id, k FROM t WHERE id < 200) TO '" WORKLOAD_INPUT
    "' (HEADER);"
    "COPY (SELECT id + 100 AS id, 'line' || char(10) || id AS name, k AS n, '[1, 2]' AS other "
    "FROM t WHERE id < 200) TO '" WORKLOAD_JSON_INPUT "' (NESTED);"
    "COPY (SELECT id, mixed FROM t WHERE id < 200) TO '" WORKLOAD_LINES_INPUT "';"
    "COPY (SELECT * FROM '" WORKLOAD_INPUT "') TO '" WORKLOAD_PACKED_INPUT "' (HEADER);"
    "COPY (SELECT * FROM '" WORKLOAD_INPUT "') TO '" WORKLOAD_ZSTD_INPUT "' (HEADER)";

/* The first lookups are scans, and then the table's one row group gets its index. */
#define LOOKUPS                                                                                 \
    "BEGIN; CREATE INDEX i ON t (s); SELECT (SELECT sum(id) FROM t WHERE s = a.s UNION SELECT " \
    "0) FROM t a WHERE id < 6; UPDATE t SET k = -1, s = 'z', r = NULL WHERE id = 7; COMMIT"

const char workload_state[] = "SELECT sql FROM sqlite_schema; SELECT * FROM sqlite_sequence;"
                              "PRAGMA user_version; PRAGMA integrity_check";

static const char *const spilling[] = {
    "SELECT a.s, b.s, b.mixed FROM t a JOIN t b ON a.k = b.k JOIN w ON w.id = a.g",
    "SELECT a.id, b.s FROM t a FULL JOIN t b ON a.s = b.s AND a.id < b.id",
    /* One key has all the rows that are built. */
    "SELECT * FROM generate_series(1, 2000) LEFT JOIN t ON value / 3 = id / 9999 AND k % value = 0",
    "SELECT id, mixed NOT IN (SELECT k FROM t) FROM t a WHERE NOT EXISTS (SELECT 1 FROM t WHERE k "
    "= a.k + 1 AND s <> a.s)",
    "SELECT kind, g, count(*), sum(r), min(s), id FROM t WHERE id < 300 GROUP BY kind, g",
    "SELECT k, max(s), avg(r) FROM t WHERE id < 400 GROUP BY k",
    "SELECT g, count(DISTINCT s), group_concat(s ORDER BY k), median(r) FILTER (WHERE id > 9) FROM "
    "t WHERE id < 160 GROUP BY g",
    "SELECT median(value * 7919 % 10007) FROM generate_series(1, 9000)",
    "SELECT DISTINCT s COLLATE NOCASE, mixed FROM t WHERE id < 500",
    "SELECT * FROM t ORDER BY k",
    "SELECT * FROM t ORDER BY s DESC, mixed, id",
    "SELECT id, rank() OVER p, lag(s) OVER p, max(s) OVER (p ROWS 3 PRECEDING) FROM t WINDOW p AS "
    "(PARTITION BY g ORDER BY k) ORDER BY id",
    "SELECT id, lead(s, 700) OVER (ORDER BY k), max(s) OVER () FROM t ORDER BY id",
    "SELECT id, median(k) OVER p, min(s) OVER p, nth_value(s, 9) OVER p FROM t WINDOW p AS (ORDER "
    "BY id ROWS 600 PRECEDING)",
    "WITH RECURSIVE r(k, s) AS (SELECT k, s FROM t WHERE id < 300 UNION SELECT t.k, t.s FROM r "
    "JOIN t ON id = r.k % 9000 ORDER BY 1) SELECT k, s IN (SELECT s FROM t) FROM r",
    "SELECT (g, s) IN (SELECT g + 1, s FROM t), (g, k) < (SELECT 5, max(k) FROM t) FROM t LIMIT 80",
    "SELECT k IN (SELECT k FROM t UNION ALL SELECT id FROM t UNION ALL SELECT s FROM t) FROM t "
    "WHERE id < 50",
    "SELECT max(n * total) FROM (SELECT row_number() OVER () AS n, total FROM (SELECT sum(value) "
    "OVER (PARTITION BY value % 3) AS total FROM (SELECT value FROM generate_series(1, 20000) "
    "LIMIT 10000)))",
    "SELECT s FROM t UNION SELECT name FROM w EXCEPT SELECT kind FROM t UNION ALL SELECT n FROM v",
    "WITH m AS MATERIALIZED (SELECT * FROM t) SELECT * FROM m UNION ALL SELECT * FROM m",
    "CREATE TABLE copied AS SELECT * FROM t ORDER BY k",
    NULL,
};

static const char *const others[] = {
    "SELECT * FROM t WHERE s LIKE '%1%' AND g IN (1, 2, 3, 5, 8) OR kind = 'kind 2'",
    "SELECT upper(s) || kind, CASE WHEN g > 9 THEN r ELSE mixed END + 1, printf('%5d', id), "
    "date('2024-01-01', g || ' days'), replace(s, 's', 'bb') FROM t WHERE id % 50 = 0",
    "SELECT * FROM (VALUES (1, 'a'), (2.5, x'00')), generate_series(1, 500) LIMIT 600 OFFSET 3",
    "SELECT s, value FROM t LEFT JOIN generate_series(1, g % 4) ON value <> 2 WHERE id < 200",
    "SELECT count(*), sum(a.k + b.k) FROM t a JOIN t b USING (id)",
    "SELECT DISTINCT ON (kind) kind, g, arg_max(s, k), count_if(s REGEXP '(s|t)+1$') FROM t "
    "WHERE id < 300 GROUP BY ROLLUP (kind, g) ORDER BY g",
    "CREATE OR REPLACE TABLE w AS SELECT regexp_replace(name, '[aeiou]', '', 'g') AS name, "
    "avg(n) FROM w GROUP BY CUBE (1)",
    "SELECT w.name, t.id FROM w LEFT JOIN t ON t.k < w.n * 1000000",
    "SELECT a.id, b.id FROM t a JOIN t b ON a.mixed BETWEEN b.mixed AND b.id + 1",
    "SELECT a.id, b.s FROM t a JOIN t b ON a.g = b.id OR a.id = b.g WHERE a.id < 200 AND b.id < "
    "200",
    "SELECT id, (SELECT max(s) FROM t WHERE k < w.n * 100000000), (SELECT avg(r) FROM t) FROM w "
    "WHERE id < 4",
    "SELECT count(*) FROM (SELECT DISTINCT s, g FROM t LIMIT 40)",
    "SELECT id, (SELECT b.id FROM t b WHERE b.g % 2 = a.g % 2 AND b.k < a.k ORDER BY b.k DESC, 1), "
    "EXISTS (SELECT 1 FROM w WHERE n = g UNION SELECT count(*) FROM w WHERE id = a.id) FROM t a",
    "SELECT * FROM t ORDER BY g DESC, k LIMIT 10 OFFSET 5",
    "SELECT * FROM (SELECT s, row_number() OVER (PARTITION BY g ORDER BY k) AS n FROM t) WHERE n "
    "<= 2 ORDER BY s, n",
    "WITH RECURSIVE r(n, s) AS (SELECT 1, 'a' UNION SELECT n + 1, s || name FROM r JOIN w USING "
    "(n) WHERE n < 9) SELECT * FROM r",
    "SELECT count(*) > 0 FROM sheaf_settings UNION ALL SELECT count(*) > 0 FROM "
    "sheaf_memory_contexts UNION ALL SELECT count(*) > 0 FROM sheaf_dsm_segments UNION ALL SELECT "
    "count(*) FROM sheaf_memory_reservations",
    "EXPLAIN (VERBOSE, FORMAT JSON) SELECT *, (SELECT max(n) FROM w WHERE n < id) FROM v JOIN t "
    "USING (g)",
    "EXPLAIN ANALYZE SELECT s FROM t JOIN w USING (id) GROUP BY s",
    "SELECT * FROM '" WORKLOAD_INPUT "*'",
    /* The second statement reads what the first has cached. */
    "SELECT * FROM lite.a LEFT JOIN lite.b USING (id); SELECT kind, s FROM lite.a WHERE id > 300",
    "SELECT id, day, word FROM '" WORKLOAD_PARQUET_DATA "/rows-*.parquet' WHERE id > 130",
    "SELECT * FROM '" WORKLOAD_PARQUET_DATA "/nested.parquet'",
    "SELECT * FROM read_parquet('" WORKLOAD_PARQUET_DATA "/sales/year=2024', union_by_name => "
    "true) WHERE region > 'a'",
    "INSERT INTO t SELECT * FROM t",
    "INSERT OR REPLACE INTO w (name) SELECT 'name ' || id FROM t WHERE id % 20 = 0",
    "INSERT INTO w (name) VALUES ('one'), ('two')",
    "INSERT INTO w (name) VALUES ('name 3'), ('one') ON CONFLICT (name) DO UPDATE SET name = name "
    "|| -excluded.n, n = (SELECT max(g) FROM t WHERE id < w.n)",
    /* Its rows are read after the write, so only a transaction can undo that. */
    "BEGIN; DELETE FROM w WHERE id < 4 RETURNING *, upper(name); COMMIT",
    "BEGIN; CREATE TABLE g (a, b AS (c || a) CHECK (b <> ''), c AS (date(a)) STORED);"
    "INSERT INTO g SELECT id FROM t WHERE id < 200; UPDATE g SET a = 0 WHERE a < 3; COMMIT",
    "ALTER TABLE w ADD twice AS (n * 2) NOT NULL",
    "UPDATE t SET k = k + 1, s = s || 'z' WHERE g > 30",
    "DELETE FROM t WHERE g < 30",
    LOOKUPS,
    "COPY w FROM '" WORKLOAD_INPUT "' (HEADER)",
    "SELECT * FROM read_json('in.*json*')",
    "COPY w FROM '" WORKLOAD_JSON_INPUT "'",
    "COPY t (id, mixed) TO '" WORKLOAD_JSON_OUTPUT "'",
    "COPY t (id, kind, s) TO '" WORKLOAD_PARQUET_OUTPUT "' (ROW_GROUP_SIZE 1000)",
    "COPY t TO '" WORKLOAD_OUTPUT "'",
    "COPY w TO '" WORKLOAD_PACKED_OUTPUT "'",
    "COPY t (id, kind) TO '" WORKLOAD_ZSTD_OUTPUT "' (HEADER)",
    "CREATE UNIQUE INDEX i ON t (k)",
    "ALTER TABLE w ADD extra DEFAULT 'x'",
    "ALTER TABLE w RENAME TO renamed",
    "ALTER TABLE t DROP COLUMN mixed",
    "DROP VIEW v",
    "ATTACH '" WORKLOAD_ORIGINAL "' AS other",
    "ATTACH '" WORKLOAD_SQLITE_INPUT "' AS other",
    "VACUUM lite INTO '" WORKLOAD_COPY "'",
    "VACUUM",
    NULL,
};

static const char *const on_file[] = {
    WORKLOAD_OPEN,
    "SELECT * FROM t JOIN w ON w.id = t.g WHERE kind <> 'kind 2'",
    "SELECT pg_prewarm('t') > 0",
    "CREATE TABLE copied AS SELECT * FROM t ORDER BY k",
    "INSERT INTO t SELECT * FROM t",
    "INSERT OR REPLACE INTO w (name) VALUES ('name 7'), ('new')",
    "UPDATE t SET k = k + 1, s = s || 'z' WHERE g > 30",
    "DELETE FROM t WHERE g < 30",
    LOOKUPS,
    "BEGIN; DELETE FROM w WHERE n > 9; SAVEPOINT s; UPDATE t SET k = 0; ROLLBACK TO s; "
    "PRAGMA user_version = 3; COMMIT",
    "COPY w FROM '" WORKLOAD_INPUT "' (HEADER)",
    "CREATE UNIQUE INDEX i ON t (k)",
    "BEGIN; CREATE UNIQUE INDEX i ON w (upper(name)) WHERE n > 1; CREATE UNIQUE INDEX j ON w (-n);"
    "DROP INDEX i; COMMIT",
    "ALTER TABLE t DROP COLUMN mixed",
    "DROP TABLE scrap",
    "VACUUM INTO '" WORKLOAD_COPY "'",
    "VACUUM",
    NULL,
};

/* Without fast paths, every key index is a map that spills. */
static const char *const spilling_writes[] = {
    "UPDATE t SET k = k + 1, s = s || 'z' WHERE id < 500",
    "CREATE UNIQUE INDEX i ON t (s, k)",
    "BEGIN; INSERT OR REPLACE INTO w (name) SELECT s || s FROM t WHERE id < 200 OR id > 980;"
    "UPDATE OR IGNORE w SET name = name || id % 2 WHERE id % 9 = 0; COMMIT",
    "BEGIN; INSERT INTO w (id) SELECT id % 40 + 1 FROM t WHERE id < 90 ON CONFLICT DO UPDATE SET "
    "name = printf('%.1000c', 'u') || id || n, n = n + 1 RETURNING name; COMMIT",
    NULL,
};

/* Under the lower limit the first segment is read in pieces, and its group is split. */
static const char *const splitting[] = {
    "BEGIN; SET memory_limit = '1GB'; UPDATE w SET name = printf('%.20000c', 'n') || id;"
    "SET memory_limit = '4MB'; UPDATE w SET name = name || 'z'; COMMIT",
    NULL,
};

/* A statement waits for a rival only if it is expected to hold many rows. */
static const char *const waiting[] = {
    "SELECT value % 5, count(*) FROM generate_series(1, 20000) GROUP BY 1",
    "INSERT INTO w (name) SELECT DISTINCT value % 5 FROM generate_series(1, 20000)",
    NULL,
};

static const char *const giving_back[] = {
    "SELECT n, s FROM " WORKLOAD_HELD_ROWS " ORDER BY s",
    "SELECT max(s), sum(t) FROM (SELECT s, sum(n) t FROM " WORKLOAD_HELD_ROWS " GROUP BY s)",
    "SELECT count(*), max(s) FROM generate_series(1, 20000) LEFT JOIN " WORKLOAD_HELD_ROWS
    " ON s = value",
    NULL,
};

const Configuration workload_configurations[] = {
    {"serial", NO_REGION(malloc), .lists = {spilling, others}},
    {"parallel", PARALLEL NO_REGION(mmap) "SET tuple_queue_size = '4kB'",
     .lists = {spilling, others}},
    {"spilled", SPILLED, .lists = {spilling}, .must_spill = true},
    {"parallel-spilled", PARALLEL SPILLED, .lists = {spilling}, .must_spill = true},
    {"spilled-writes", SPILLED "SET enable_fast_paths = off", .lists = {spilling_writes},
     .must_spill = true},
    {"file", PLAIN NO_REGION(posix), .lists = {on_file, splitting}, .is_on_file = true},
    {"parallel-file", PLAIN PARALLEL, .lists = {on_file}, .is_on_file = true},
    {"waiting", WORKLOAD_RIVAL_SETTINGS, .lists = {waiting}, .must_spill = true,
     .rival = RIVAL_HOLDS},
    {"giving-back", WORKLOAD_RIVAL_SETTINGS, .lists = {giving_back}, .must_spill = true,
     .rival = RIVAL_WAITS},
    {0},
};
