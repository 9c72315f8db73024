-- LIMIT and OFFSET inside the sort, and the cutoff of a top-N sort.
CREATE TABLE t AS
SELECT value AS id, value * 7919 % 5003 AS k, value % 5 AS few, nullif(value * 13 % 701, 3) AS holey,
       value * 31 % 997 / 2.0 AS r, 'a long enough name ' || (value * 17 % 1499) AS s,
       CASE value % 4 WHEN 0 THEN value % 50 WHEN 1 THEN value % 70 + 0.5 WHEN 2 THEN 'x' || value END AS v
FROM generate_series(1, 5000);

-- @contains Sort Method: top-N
-- @contains Rows Removed by Key Filter
EXPLAIN ANALYZE SELECT * FROM t ORDER BY k LIMIT 10;

SELECT * FROM t ORDER BY k LIMIT 10;
SELECT * FROM t ORDER BY k DESC LIMIT 1 OFFSET 300;
SELECT * FROM t ORDER BY id DESC LIMIT 7;
SELECT * FROM t ORDER BY few DESC, k LIMIT 10;
SELECT id FROM t ORDER BY holey, id LIMIT 5;
SELECT id FROM t ORDER BY holey, id DESC LIMIT 30;
SELECT id FROM t ORDER BY holey DESC, id LIMIT 30;
SELECT id FROM t ORDER BY holey DESC NULLS FIRST, id LIMIT 30;
SELECT id FROM t WHERE holey IS NULL OR id < 3 ORDER BY holey NULLS LAST, id DESC LIMIT 4;
SELECT id FROM t ORDER BY r DESC, s, id LIMIT 12;
SELECT id, s FROM t ORDER BY s DESC, id DESC LIMIT 12 OFFSET 5;
SELECT id FROM t ORDER BY v NULLS LAST, id LIMIT 60;
SELECT id FROM t ORDER BY v DESC, id LIMIT 60;
SELECT id FROM t ORDER BY CASE WHEN id % 2 THEN r ELSE k END, id LIMIT 20;
SELECT id FROM t ORDER BY CASE WHEN id % 2 THEN r + 1 ELSE few END, id DESC LIMIT 20;
SELECT id FROM t ORDER BY substr(s, 20, 2), CAST(k AS BLOB) DESC LIMIT 20;
SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.k = b.holey ORDER BY a.k DESC, b.id LIMIT 5;
SELECT a.id, b.id FROM t a JOIN t b ON a.k = b.id ORDER BY a.holey DESC, a.id LIMIT 5;

-- Edges.
SELECT id FROM t ORDER BY k LIMIT 0;
SELECT count(*) FROM (SELECT id FROM t ORDER BY k LIMIT 0);
SELECT id FROM t ORDER BY k LIMIT -1 OFFSET 4999;
SELECT id FROM t ORDER BY k LIMIT 5 OFFSET 5000;
SELECT id FROM t ORDER BY k LIMIT 9223372036854775807 OFFSET 9223372036854775807;
SELECT id FROM t ORDER BY k LIMIT 3 OFFSET -2;
SELECT id FROM t ORDER BY id LIMIT 4 OFFSET 3333;
SELECT id FROM t ORDER BY s, id LIMIT 2000 OFFSET 400;
SELECT id FROM t ORDER BY k LIMIT 700 OFFSET 3000;

-- The rows that a top-N sort drops leave its memory, although every one at first beats the cutoff.
-- @contains Sort Method: top-N
-- @with work_mem=256kB
EXPLAIN ANALYZE SELECT printf('%0100d', value) FROM generate_series(1, 50000) ORDER BY 1 DESC LIMIT 50;
-- @contains Sort Method: external merge
-- @with work_mem=64kB
EXPLAIN ANALYZE SELECT * FROM t ORDER BY k LIMIT 2000;

-- A cutoff on a key is nothing that its index could look up.
CREATE TABLE keyed (id INTEGER PRIMARY KEY, k);
INSERT INTO keyed SELECT id, k FROM t;
SELECT k FROM keyed ORDER BY id DESC LIMIT 2;
