-- A name that is qualified with main or temp means what lies in that schema.
CREATE TABLE t(a INTEGER PRIMARY KEY, b UNIQUE);
INSERT INTO t VALUES (1, 2), (3, 4);
CREATE VIEW v AS SELECT 5 AS a;
CREATE TEMP TABLE t(a, c, d);
INSERT INTO t VALUES (7, 8, 9);

SELECT main.t.a, temp.t.a, main.t.rowid, temp.t.rowid FROM main.t, temp.t;
SELECT (SELECT main.t.a FROM temp.t) FROM main.t;
SELECT (SELECT main.v.a FROM (SELECT 6 AS a) v) FROM v;
SELECT main.x.b FROM main.t x;
-- @error no such column: temp.v.a
SELECT temp.v.a FROM v;
UPDATE main.t SET b = b + c FROM temp.t WHERE main.t.a = 1;
SELECT * FROM main.t;

SELECT type, name FROM temp.sqlite_master;
SELECT type, name FROM temp.sqlite_schema;
SELECT main.sqlite_master.name FROM main.sqlite_master;
PRAGMA table_info(t);
-- @row 0|a|INTEGER|0|NULL|1
-- @row 1|b||0|NULL|0
PRAGMA main.table_info(t);
-- @empty
PRAGMA temp.table_info(v);
