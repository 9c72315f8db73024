-- min and max of a whole column come from the table's bounds only while those are exact.
CREATE TABLE t (id INTEGER PRIMARY KEY, k INT, maybe INT, x);
SELECT min(id), max(k) FROM t;
INSERT INTO t SELECT value, value * 7 % 1999 - 500, nullif(value % 9 + 1, 9), value FROM generate_series(1, 2500);
SELECT min(id), max(id), min(k), max(k), max(rowid) FROM t;
SELECT min(maybe), max(maybe) FROM t;
SELECT min(k), max(k + 1), max(k) FILTER (WHERE id < 9) FROM t;
SELECT max(k), id FROM t;
SELECT max(k), count(*) FROM t;
SELECT max(k) FROM t WHERE k < 70;

-- Rows that were refused or rolled back leave no trace.
INSERT OR IGNORE INTO t VALUES (5, 9000, 1, 1);
BEGIN;
INSERT INTO t VALUES (9999, -9000, 1, 1);
SELECT max(id), min(k) FROM t;
ROLLBACK;
SELECT max(id), min(k), max(k) FROM t;

INSERT INTO t VALUES (2501, 0, 1, 0.5);
SELECT min(x), max(id) FROM t;
UPDATE t SET k = 0 WHERE k > 1000;
SELECT max(k) FROM t;
DELETE FROM t WHERE id < 50;
SELECT min(id) FROM t;
VACUUM;
SELECT min(id), max(k) FROM t;

-- Strings that share a dictionary have the bounds of their codes.
CREATE TABLE words (id INT, word TEXT, maybe TEXT);
INSERT INTO words
SELECT value AS id, char(65 + value % 3 * 16) || ' is word ' || (value % 40) AS word,
       nullif('w' || (value % 5), 'w0') AS maybe
FROM generate_series(1, 9000);
-- @contains rows=0 loops=1
EXPLAIN ANALYZE SELECT min(word), max(word) FROM words;
SELECT min(word), max(word), max(id) FROM words;
SELECT min(word COLLATE NOCASE), max(word COLLATE NOCASE) FROM words;
SELECT min(maybe), max(maybe) FROM words;
DELETE FROM words WHERE word > 'a';
SELECT min(word), max(word) FROM words;
INSERT INTO words VALUES (0, 'zebra', NULL);
VACUUM;
SELECT min(word), max(word) FROM words;
