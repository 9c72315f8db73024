-- UPDATE and DELETE.
CREATE TABLE t(a INT, b TEXT, c REAL NOT NULL DEFAULT 0);
INSERT INTO t SELECT value, 'row ' || value, value FROM generate_series(1, 3000);
UPDATE t SET a = c, c = a + 1, b = a WHERE a % 3 = 0;
SELECT changes();
UPDATE t SET a = 1, a = 2 WHERE rowid = 7;
UPDATE t AS x SET b = NULL WHERE x.a IN (SELECT a + 1 FROM t WHERE a < 10);
UPDATE t SET a = (SELECT max(a) FROM t) + max(a, 5) WHERE a < 4;
-- @error NOT NULL constraint failed: t.c
UPDATE t SET c = nullif(a, 2900);
UPDATE OR REPLACE t SET c = nullif(a, 2900);
UPDATE OR IGNORE t SET c = nullif(a, 2901) + 1;
DELETE FROM t WHERE a % 2 = 0;
SELECT changes();
WITH t(n) AS (VALUES (5), (9)) DELETE FROM t WHERE a IN t;
DELETE FROM t WHERE EXISTS (SELECT 1 FROM t u WHERE u.a = t.a + 2 AND u.a > 2000);
DELETE FROM t WHERE NULL;
SELECT rowid, * FROM t;
-- @error misuse of aggregate
UPDATE t SET a = 1 + max(a);
-- @error misuse of window
UPDATE t SET a = row_number() OVER ();
-- @error no column named z
UPDATE t SET z = 1;
VACUUM;
SELECT count(*), sum(a) FROM t;
DELETE FROM t;
SELECT changes();

CREATE TABLE k(id INTEGER PRIMARY KEY, u UNIQUE, v CHECK (v < id * 10));
INSERT INTO k VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3), (5, 5, 5);
-- @error UNIQUE constraint failed: k.id
UPDATE k SET id = id + 1;
UPDATE k SET u = u - 1;
UPDATE k SET u = u, id = id;
-- @error CHECK constraint failed
UPDATE k SET v = 25 WHERE id > 1;
UPDATE OR IGNORE k SET u = u + 1;
-- @refuse has yet to update
UPDATE OR REPLACE k SET id = id + 1;
UPDATE OR REPLACE k SET id = id + 1 WHERE id <> 2;
-- @error UNIQUE
UPDATE OR FAIL k SET u = 40;
SELECT * FROM k;

-- Keys are tested in the order of the rowids, not of the inserts.
CREATE TABLE shuffled(id INTEGER PRIMARY KEY, u UNIQUE);
INSERT INTO shuffled VALUES (3, 3), (1, 1), (2, 2);
UPDATE shuffled SET id = id - 1;
UPDATE OR IGNORE shuffled SET u = 9;
CREATE TABLE clustered(a, b, u UNIQUE, PRIMARY KEY (a DESC, b)) WITHOUT ROWID;
INSERT INTO clustered VALUES (1, 1, 1), (2, 2, 2), (2, 1, 3);
UPDATE OR IGNORE clustered SET u = 9;

CREATE TABLE folded(k, u UNIQUE, PRIMARY KEY (k COLLATE NOCASE)) WITHOUT ROWID;
INSERT INTO folded VALUES ('B', 1), ('a', 2);
UPDATE OR IGNORE folded SET u = 9;

CREATE TABLE prices(id, price);
INSERT INTO prices VALUES (2, 7), (2, 7), (6, 8), (9, 9);
UPDATE k SET v = price FROM prices WHERE prices.id = k.id;
SELECT changes();
UPDATE k SET v = v + q.price FROM prices p JOIN prices q USING (id) WHERE p.id = k.id;

-- SQLite would let the subquery see the rows that are already changed.
CREATE TABLE scores(id, score, place);
CREATE VIEW all_scores(i, s, p) AS SELECT * FROM scores;
INSERT INTO scores VALUES (1, 5, NULL), (2, 9, NULL), (3, 7, NULL);
-- @refuse reads a column being set
UPDATE scores SET score = (SELECT sum(score) FROM scores u WHERE u.id <= scores.id);
-- @refuse reads a column being set
UPDATE scores SET score = 1 + (SELECT sum(s) FROM all_scores WHERE i <= id);
UPDATE scores SET place = (SELECT count(*) FROM scores u WHERE u.score >= scores.score);
UPDATE scores SET score = score - (SELECT min(score) FROM scores);
UPDATE scores SET score = total FROM (SELECT id i, sum(score) OVER (ORDER BY id) total FROM scores) WHERE i = id;

-- A subquery reads the table as it was. SQLite gives this answer if it visits the rows by the index,
-- and 100, 105, 105 without one.
CREATE TABLE lazy(id INTEGER PRIMARY KEY, k, x);
INSERT INTO lazy VALUES (1, 3, 1), (2, 2, 2), (3, 1, 3);
CREATE INDEX lazy_k ON lazy(k);
UPDATE lazy SET x = CASE WHEN id = 1 THEN 100 ELSE (SELECT sum(x) FROM lazy) END WHERE k > 0;
