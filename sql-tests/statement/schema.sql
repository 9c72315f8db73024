-- Views, indexes, temporary objects, DROP and the schema table.
CREATE TABLE t(a INTEGER PRIMARY KEY, b text UNIQUE NOT NULL DEFAULT 'x', c Numeric(3, 1), UNIQUE (b), UNIQUE (c, b));
create   table if not exists main.[u v] ( a , b ) ;
CREATE INDEX i ON t(b COLLATE NOCASE DESC, c + 1) WHERE c > 0;
CREATE INDEX IF NOT EXISTS i ON t(c);
CREATE VIEW v(x, y) AS SELECT a, b FROM t;
CREATE VIEW IF NOT EXISTS v AS SELECT 1;
CREATE VIEW early AS SELECT * FROM late;
SELECT type, name, tbl_name, sql FROM sqlite_master ORDER BY rowid;
PRAGMA table_info(t);
PRAGMA table_info('v');
PRAGMA table_info(missing);
-- @error no such table
SELECT * FROM early;
CREATE TABLE late AS SELECT 1 one;
SELECT * FROM early;
INSERT INTO t VALUES (1, 'main', 1);
SELECT y FROM v;
SELECT a FROM t INDEXED BY i WHERE c > 0;

CREATE TEMP TABLE t(z);
INSERT INTO t VALUES ('temp');
CREATE UNIQUE INDEX j ON t(z);
SELECT * FROM t, main.t;
SELECT * FROM v;
SELECT type, name FROM sqlite_temp_master;
-- @row t|main|3|1
-- @row t|temp|1|1
SELECT name, schema, columns, rows FROM sheaf_tables WHERE name = 't' AND size_bytes > 0 ORDER BY schema;
DROP TABLE t;
SELECT * FROM t;

-- @error table t already exists
CREATE VIEW t AS SELECT 1;
-- @error index i already exists
CREATE TABLE IF NOT EXISTS i(a);
-- @error reserved for internal use
CREATE TABLE sqlite_x(a);
-- @error because it is a view
INSERT INTO v VALUES (1, 2);
-- @refuse because it is a view
DROP TABLE sqlite_master;
-- @error because it is a view
CREATE INDEX k ON v(x);
-- @error no such column
CREATE INDEX k ON t(z);
-- @error use DROP VIEW
DROP TABLE v;
-- @error use DROP TABLE
DROP VIEW IF EXISTS t;
-- @error no such index
DROP INDEX t;
-- @error did you mean "late"
DROP TABLE lste;
-- @error parameters are not allowed
CREATE VIEW p AS SELECT ?;
REINDEX i;
-- @error unable to identify
REINDEX nope;
ANALYZE;
ANALYZE t;
-- @error no such table
ANALYZE nope;
CHECKPOINT;
VACUUM FREEZE t;
-- @refuse no such table
VACUUM nope;
DROP TABLE IF EXISTS nope;
DROP TABLE t;
DROP VIEW v;
SELECT name FROM sqlite_schema WHERE name NOT LIKE 'sqlite_stat%';
