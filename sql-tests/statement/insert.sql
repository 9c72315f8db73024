-- INSERT by each of its paths, with affinities and defaults; and CREATE TABLE AS.
CREATE TABLE t(i INT, r REAL, x TEXT, n DECIMAL(5, 2), b BLOB, d DEFAULT 'none', e INT DEFAULT '7');
INSERT INTO t VALUES ('1', 1, 1.5, '2.0', '3', NULL, 4.0), (1.5, '1e2', x'41', 'abc', 1, -1, '');
INSERT INTO t(x, i) VALUES (1 + 1, '1' || '2'), ((SELECT count(*) FROM t), NULL);
INSERT INTO t DEFAULT VALUES;
INSERT INTO t(i, r, x, n) SELECT value || '', value, value * 0.5, value * 0.5 FROM generate_series(1, 2500);
SELECT changes(), total_changes(), last_insert_rowid();
INSERT INTO t SELECT * FROM t;
SELECT rowid, * FROM t WHERE rowid % 997 = 1 ORDER BY rowid;
WITH c(v) AS (VALUES (8), (9)) INSERT INTO t(i) SELECT v FROM c;
WITH c(v) AS (VALUES (8)) INSERT INTO t(i) WITH e AS (SELECT v + 1 w FROM c) SELECT w FROM e;
INSERT INTO t(i, i) VALUES (1, 2);
INSERT INTO t(i) VALUES (1) UNION ALL SELECT 2;
-- @error has 7 columns but 1 values
INSERT INTO t VALUES (1);
-- @error 2 values for 1 columns
INSERT INTO t(i) SELECT 1, 2;
-- @error no column named nope
INSERT INTO t(nope) VALUES (1);
-- @error no such table
INSERT INTO missing VALUES (1);
-- @error no such column
INSERT INTO t(i) VALUES (i);

CREATE TABLE defaults(k, a DEFAULT -1.5, b DEFAULT TRUE, c DEFAULT word, d DEFAULT "quoted",
    e TEXT DEFAULT (2 * 3), f DEFAULT x'01', g DEFAULT +4, h DEFAULT (abs(-2)), i DEFAULT NULL);
INSERT INTO defaults(k) VALUES (1), (2);
INSERT INTO defaults(k) SELECT value FROM generate_series(3, 9);
-- @error no such column: a
CREATE TABLE bad(a, b DEFAULT (a));

CREATE TABLE copied AS SELECT i, r, x, n, b, i + 1, CAST(i AS TEXT) AS "odd ""name""", i, 1 AS "select" FROM t;
PRAGMA table_info(copied);
CREATE TABLE IF NOT EXISTS copied AS SELECT 1;
CREATE TABLE nothing_yet AS SELECT * FROM t WHERE 0;
CREATE TABLE ordered AS SELECT value v FROM generate_series(1, 5000) ORDER BY value % 7, value DESC;
SELECT count(*), sum(rowid * v) FROM ordered;
-- @error already exists
CREATE TABLE copied AS SELECT 1;
-- @error overflow
CREATE TABLE failed AS SELECT abs(-9223372036854775807 - value / 4000) FROM generate_series(1, 4500);
-- @error no such table
SELECT * FROM failed;

-- CREATE TABLE AS applies each column's affinity, but not to a compound that starts with a CAST.
CREATE TABLE whole AS SELECT 1 AS i;
CREATE TABLE cast_once AS SELECT CAST(2.0 AS NUMERIC) AS n, (SELECT '3' UNION ALL SELECT CAST(i AS INT) FROM whole) AS s;
-- @row 2|integer
SELECT n, typeof(s) FROM cast_once;
-- @empty
CREATE TABLE cast_first AS SELECT * FROM (SELECT CAST(1 AS INT) AS n UNION ALL SELECT 2.0);
-- @row 1,2.0
SELECT group_concat(n) FROM cast_first;
