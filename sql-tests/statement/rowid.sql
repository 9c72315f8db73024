-- Rowids: implicit, assigned, under an INTEGER PRIMARY KEY, and with AUTOINCREMENT.
CREATE TABLE t(a);
INSERT INTO t VALUES ('a'), ('b'), ('c'), ('d');
DELETE FROM t WHERE a IN ('b', 'd');
INSERT INTO t VALUES ('e');
UPDATE t SET a = upper(a) WHERE rowid = 3;
SELECT rowid, oid, _rowid_, a FROM t;
INSERT INTO t(rowid, a) VALUES (100, 'f'), (NULL, 'g'), (-5, 'h');
INSERT INTO t SELECT a || a FROM t WHERE rowid = 1;
-- @error UNIQUE constraint failed: t.rowid
INSERT INTO t(rowid) VALUES (100);
UPDATE t SET rowid = 2 WHERE a = 'h';
ALTER TABLE t ADD b DEFAULT 1;
SELECT rowid, * FROM t;
DELETE FROM t;
INSERT INTO t(a) VALUES (1);
SELECT rowid, * FROM t;

CREATE TABLE k(id INTEGER PRIMARY KEY NOT NULL DEFAULT 77, v);
INSERT INTO k VALUES (-10, 1), (NULL, 2), ('5', 3), (6.0, 4);
INSERT INTO k(v) SELECT value FROM generate_series(1, 3000);
DELETE FROM k WHERE id > 2000;
INSERT INTO k(v) VALUES (0);
SELECT max(id), max(rowid), last_insert_rowid() FROM k;
-- @error datatype mismatch
UPDATE k SET id = NULL WHERE id = 5;
DELETE FROM k WHERE id % 100 > 0;

-- Only this spelling is the rowid.
CREATE TABLE not_rowid(a INT PRIMARY KEY);
CREATE TABLE descending(a INTEGER PRIMARY KEY DESC);
CREATE TABLE is_rowid(a INTEGER, PRIMARY KEY (a DESC));
INSERT INTO not_rowid VALUES (NULL), ('x');
INSERT INTO descending VALUES (NULL), ('x');
INSERT INTO is_rowid VALUES (NULL), (NULL);

CREATE TABLE auto(id INTEGER PRIMARY KEY AUTOINCREMENT, v UNIQUE);
SELECT * FROM sqlite_sequence;
INSERT INTO auto(v) VALUES (1), (2), (3);
DELETE FROM auto;
INSERT INTO auto(v) VALUES (4);
INSERT OR IGNORE INTO auto(v) VALUES (4);
INSERT INTO auto(v) VALUES (5);
SELECT * FROM sqlite_sequence;
UPDATE sqlite_sequence SET seq = 50;
INSERT INTO auto(v) VALUES (6);
ALTER TABLE auto RENAME TO counted;
SELECT * FROM sqlite_sequence;
INSERT INTO counted VALUES (9223372036854775807, 7);
-- @error full
INSERT INTO counted(v) VALUES (8);
DROP TABLE counted;
SELECT * FROM sqlite_sequence;
-- @error may not be dropped
DROP TABLE sqlite_sequence;
-- @error AUTOINCREMENT is only allowed
CREATE TABLE bad(a INT PRIMARY KEY AUTOINCREMENT);
