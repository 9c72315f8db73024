-- A join's keys are tested on a scan's encoded words, of every width, with NULLs and without.
-- @large
CREATE TABLE t AS SELECT value AS id, value % 200 - 100 AS narrow, nullif(value * 7 % 30000, 14) AS medium,
    value * 13 % 70001 - 5 AS wide, iif(value % 50, value % 900, -4000000000 * value) AS widest, 7 AS same
    FROM generate_series(1, 20000);
CREATE TABLE keys AS SELECT value AS k FROM generate_series(-90, 40000) WHERE value % 7 = 0 AND value / 300 % 9 = 0;

SELECT count(*), sum(id) FROM t WHERE narrow IN (SELECT k FROM keys);
SELECT count(*), sum(id) FROM t JOIN keys ON k = medium;
SELECT count(*), sum(id) FROM t JOIN keys ON k = wide;
SELECT count(*), sum(id) FROM t JOIN keys ON k = widest;
SELECT count(*), sum(id) FROM t JOIN keys ON k = same;
SELECT count(*), sum(id) FROM t JOIN keys ON k + 1 = same;

-- Few rows are left for the second bitmap, and the first row is no multiple of 64.
SELECT count(*), sum(id) FROM t JOIN keys a ON a.k = narrow JOIN keys b ON b.k = medium WHERE id > 77;
DELETE FROM t WHERE id % 3 = 0;
SELECT count(*), sum(id) FROM t JOIN keys ON k = wide WHERE narrow < 50;

-- The filter of a join with few rows on either side still reaches the large scan beneath, which skips what it can.
CREATE TABLE log AS SELECT value / 1000 AS day, value % 5000 AS item FROM generate_series(0, 199999);
CREATE TABLE days AS SELECT value AS day, value IN (193, 195) AS is_chosen FROM generate_series(0, 9000);
CREATE TABLE items AS SELECT value AS item, value = 77 AS is_chosen FROM generate_series(0, 4999);
-- @contains Row Groups Skipped: 3
EXPLAIN ANALYZE SELECT count(*) FROM log JOIN items USING (item) JOIN days USING (day)
    WHERE items.is_chosen = 1 AND days.is_chosen = 1;

-- A key of integers filters the scan although another key is text.
CREATE TABLE tagged AS SELECT nullif(value, 5) AS id, 'tag ' || (value % 3) AS tag FROM generate_series(1, 20000);
CREATE TABLE wanted AS SELECT nullif(value * 100, 300) AS id, 'tag 1' AS tag FROM generate_series(1, 31);
-- @contains Rows Removed by Key Filter: 19970
EXPLAIN ANALYZE SELECT count(*) FROM tagged JOIN wanted USING (id, tag);
SELECT count(*), sum(id) FROM tagged JOIN wanted USING (id, tag);
UPDATE wanted SET tag = 'tag 2' WHERE id IS NULL;
SELECT count(*), sum(t.id) FROM tagged t JOIN wanted w ON t.id IS w.id AND t.tag = w.tag;
SELECT count(*), count(t.id), count(w.id) FROM wanted w LEFT JOIN tagged t ON t.id = w.id AND t.tag = w.tag;
SELECT count(*), sum(t.id) FROM tagged t JOIN wanted w ON t.id = w.id * w.id * w.id / 1000000 AND t.tag = w.tag;

-- The filter has the range of the keys that are left, however wide that of their column is.
INSERT INTO days VALUES (-4000000000000, 0), (4000000000000, 0);
-- @contains Row Groups Skipped: 3
EXPLAIN ANALYZE SELECT count(*) FROM log JOIN days USING (day) WHERE is_chosen = 1;
SELECT count(*), sum(item) FROM log JOIN days USING (day) WHERE is_chosen = 1;
SELECT count(*), sum(item) FROM log JOIN days USING (day) WHERE is_chosen = 1 OR days.day < 0;
