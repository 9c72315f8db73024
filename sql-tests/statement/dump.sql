-- The lines that the sqlite3 shell's .dump writes around the data.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "t"(id INTEGER PRIMARY KEY AUTOINCREMENT, v);
INSERT INTO t VALUES(1,replace('a\nb','\n',char(10)));
INSERT INTO t VALUES(2,-9.0e+999);
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 VALUES('t',NULL,'2');
PRAGMA writable_schema=ON;
CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('t',9);
PRAGMA writable_schema=OFF;
COMMIT;
INSERT INTO t(v) VALUES (3);
SELECT * FROM t;
-- @row 0
PRAGMA foreign_keys;
-- @contains memory
-- @unchecked
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -2000;
