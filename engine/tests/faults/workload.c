/* Between them the statements reach every operator, and most ways of running each. */
#include "engine/tests/faults/workload.h"

#define PARALLEL                                                                 \
    "SET max_parallel_workers_per_gather = 3; SET parallel_setup_cost = 0; SET " \
    "parallel_tuple_cost = 0; SET morsel_size = 300; SET vector_size = 200;"
#define PLAIN \
    "SET max_parallel_workers_per_gather = 0; SET huge_pages = off; SET temp_directory = '.';"
#define NO_REGION "SET dynamic_shared_memory_main_size = 0;"

const Configuration workload_configurations[] = {
    {"serial", NO_REGION "SET dynamic_shared_memory_type = malloc", false},
    {"parallel", PARALLEL NO_REGION "SET tuple_queue_size = '4kB'", false},
    {"spilled", "SET work_mem = '64kB'", false},
    {"parallel-spilled", PARALLEL "SET work_mem = '64kB'", false},
    {"file", PLAIN NO_REGION, true},
    {"parallel-file", PLAIN PARALLEL, true},
    {NULL, NULL, false},
};

const char workload_setup[] = PLAIN
    "CREATE TABLE gap AS SELECT hex(value * 2654435761) FROM generate_series(1, 2000);"
    "CREATE TABLE scrap AS SELECT 1;"
    "CREATE TABLE t AS SELECT value AS id, value * 2654435761 % 4294967291 AS k,"
    " nullif(value % 37, 0) AS g, value / 8.0 AS r, 'kind ' || (value % 5) AS kind,"
    " 'a text too long to be inline ' || (value * 7919 % 1009) AS s,"
    " CASE value % 3 WHEN 0 THEN value WHEN 1 THEN 'x' || value END AS mixed"
    " FROM generate_series(1, 2000);"
    "CREATE TABLE w (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, n INT DEFAULT 1 CHECK "
    "(n >= 0));"
    "INSERT INTO w (name, n) SELECT 'name ' || value, value FROM generate_series(1, 40);"
    "DROP TABLE gap;" /* so that VACUUM has blocks of a file to move */
    "CREATE VIEW v AS SELECT g, count(*) AS n FROM t GROUP BY g;"
    "COPY (SELECT id + 100, 'line' || char(10) || id, k FROM t WHERE id < 500) TO '" WORKLOAD_INPUT
    "' (HEADER)";

const char workload_state[] =
    "SELECT * FROM w; SELECT sql FROM sqlite_schema; SELECT * FROM sqlite_sequence;"
    "SELECT count(*), sum(k), max(s) FROM t; PRAGMA user_version; PRAGMA integrity_check";

const char *const workload_statements[] = {
    "SELECT * FROM t WHERE s LIKE '%1%' AND g IN (1, 2, 3, 5, 8) OR kind = 'kind 2'",
    "SELECT upper(s) || kind, CASE WHEN g > 9 THEN r ELSE mixed END + 1, printf('%5d', id), "
    "date('2024-01-01', g || ' days'), replace(s, 'a', 'bb') FROM t WHERE id % 20 = 0",
    "SELECT * FROM (VALUES (1, 'a'), (2.5, x'00')), generate_series(1, 500) LIMIT 600 OFFSET 3",
    "SELECT count(*), sum(a.k + b.k) FROM t a JOIN t b USING (id)",
    "SELECT a.s, b.mixed FROM t a JOIN t b ON a.k = b.k JOIN w ON w.id = a.g",
    "SELECT a.id, b.s FROM t a FULL JOIN t b ON a.s = b.s AND a.id < b.id",
    "SELECT max(a.s || b.s) FROM t a JOIN t b ON a.id / 9999 = b.id / 9999 AND a.k + b.k < "
    "99999999",
    "SELECT w.name, t.id FROM w LEFT JOIN t ON t.k < w.n * 1000000",
    "SELECT a.id, b.id FROM t a JOIN t b ON a.mixed BETWEEN b.mixed AND b.id + 1",
    "SELECT a.id, b.s FROM t a JOIN t b ON a.g = b.id OR a.id = b.g WHERE a.id < 200 AND b.id < "
    "200",
    "SELECT max(n * total) FROM (SELECT row_number() OVER () AS n, total FROM (SELECT sum(value) "
    "OVER (PARTITION BY value % 3) AS total FROM (SELECT value FROM generate_series(1, 20000) "
    "LIMIT 10000)))",
    "SELECT id, mixed NOT IN (SELECT k FROM t) FROM t a WHERE NOT EXISTS (SELECT 1 FROM t WHERE k "
    "= a.k + 1)",
    "SELECT id, (SELECT max(s) FROM t WHERE k < w.n * 100000000), (SELECT avg(r) FROM t) FROM w "
    "WHERE id < 4",
    "SELECT kind, g, count(*), sum(r), min(s), id FROM t GROUP BY kind, g",
    "SELECT k, max(s), avg(r) FROM t GROUP BY k",
    "SELECT g, count(DISTINCT s), group_concat(s ORDER BY k), median(r) FILTER (WHERE id > 9) FROM "
    "t GROUP BY g",
    "SELECT DISTINCT s COLLATE NOCASE, mixed FROM t",
    "SELECT * FROM t ORDER BY k",
    "SELECT * FROM t ORDER BY s DESC, mixed, id",
    "SELECT * FROM t ORDER BY g DESC, k LIMIT 10 OFFSET 5",
    "SELECT id, rank() OVER p, lag(s) OVER p, max(s) OVER (p ROWS 3 PRECEDING) FROM t WINDOW p AS "
    "(PARTITION BY g ORDER BY k) ORDER BY id",
    "SELECT * FROM (SELECT s, row_number() OVER (PARTITION BY g ORDER BY k) AS n FROM t) WHERE n "
    "<= 2 ORDER BY s, n",
    "SELECT s FROM t UNION SELECT name FROM w EXCEPT SELECT kind FROM t UNION ALL SELECT n FROM v",
    "WITH m AS MATERIALIZED (SELECT * FROM t) SELECT a.s, b.k FROM m a JOIN m b ON a.id = b.id + 1",
    "WITH RECURSIVE r(n, s) AS (SELECT 1, 'a' UNION SELECT n + 1, s || name FROM r JOIN w USING "
    "(n) WHERE n < 9) SELECT * FROM r",
    "SELECT count(*) > 0 FROM sheaf_settings UNION ALL SELECT count(*) > 0 FROM "
    "sheaf_memory_contexts UNION ALL SELECT count(*) > 0 FROM sheaf_dsm_segments",
    "EXPLAIN (VERBOSE, FORMAT JSON) SELECT *, (SELECT max(n) FROM w WHERE n < id) FROM v JOIN t "
    "USING (g)",
    "EXPLAIN ANALYZE SELECT s FROM t JOIN w USING (id) GROUP BY s",
    "SELECT * FROM '" WORKLOAD_INPUT "'",
    "CREATE TABLE copied AS SELECT * FROM t ORDER BY k",
    "INSERT INTO t SELECT * FROM t",
    "INSERT OR REPLACE INTO w (name) SELECT 'name ' || id FROM t WHERE id % 20 = 0",
    "INSERT INTO w (name) VALUES ('one'), ('two')",
    "UPDATE t SET k = k + 1, s = s || 'z' WHERE g > 30",
    "DELETE FROM t WHERE g < 30",
    "COPY w FROM '" WORKLOAD_INPUT "' (HEADER)",
    "COPY t TO '" WORKLOAD_OUTPUT "'",
    "CREATE UNIQUE INDEX i ON t (k)",
    "ALTER TABLE w ADD extra DEFAULT 'x'",
    "ALTER TABLE t DROP COLUMN mixed",
    "DROP VIEW v",
    "VACUUM",
    NULL,
};

const char *const workload_file_statements[] = {
    WORKLOAD_OPEN,
    "SELECT * FROM t JOIN w ON w.id = t.g WHERE kind <> 'kind 2'",
    "SELECT pg_prewarm('t') > 0",
    "CREATE TABLE copied AS SELECT * FROM t ORDER BY k",
    "INSERT INTO t SELECT * FROM t",
    "INSERT OR REPLACE INTO w (name) VALUES ('name 7'), ('new')",
    "UPDATE t SET k = k + 1, s = s || 'z' WHERE g > 30",
    "DELETE FROM t WHERE g < 30",
    "BEGIN; DELETE FROM w WHERE n > 9; SAVEPOINT s; UPDATE t SET k = 0; ROLLBACK TO s; "
    "PRAGMA user_version = 3; COMMIT",
    "COPY w FROM '" WORKLOAD_INPUT "' (HEADER)",
    "CREATE UNIQUE INDEX i ON t (k)",
    "ALTER TABLE t DROP COLUMN mixed",
    "DROP TABLE scrap",
    "VACUUM",
    NULL,
};
