-- A table function whose arguments name the columns to its left runs once for each of their rows.
CREATE TABLE t(id INTEGER PRIMARY KEY, n, label TEXT);
INSERT INTO t VALUES (1, 3, 'a label that is not short'), (2, 0, 'b'), (3, NULL, 'c'), (4, '2', NULL),
    (5, 2.9, 'e'), (6, -1, 'f');
CREATE TABLE u(k INTEGER, name TEXT);
INSERT INTO u VALUES (1, 'one'), (2, 'two'), (2, 'deux'), (9, 'nine');

SELECT * FROM t, generate_series(1, t.n);
SELECT label, g.value FROM t JOIN generate_series(id, 6, n) g ON g.value % 2 = id % 2;
SELECT id, value FROM t LEFT JOIN generate_series(1, n);
SELECT id, value FROM t LEFT JOIN generate_series(1, n) ON value > 2 OR label = 'e';
SELECT id, value FROM t LEFT JOIN generate_series(1, n) ON value IS NULL;
SELECT id FROM t LEFT JOIN generate_series(1, n) ON value > 2 WHERE value IS NULL;
SELECT id FROM t LEFT JOIN generate_series(1, n) ON value IN (SELECT k + 1 FROM u WHERE k > id);
SELECT count(*) FROM t, generate_series(1, n);
SELECT id, a.value, b.value FROM t, generate_series(1, n) a, generate_series(a.value, n) b;
SELECT * FROM (SELECT k AS value, k + 1 AS m FROM u) LEFT JOIN generate_series(2, m) USING (value);
SELECT * FROM (SELECT k AS value, 1 AS stop FROM u) s NATURAL JOIN generate_series(2, s.stop + 4);
SELECT id, value, name FROM t, generate_series(1, n) FULL JOIN u ON k = value;
SELECT id, name, value FROM t LEFT JOIN u ON k = id, generate_series(1, k);
SELECT id, value FROM t, generate_series(1, (SELECT count(*) FROM u WHERE k >= id));

-- In subqueries, in a view, and in the step of a recursion.
SELECT id, (SELECT sum(value) FROM u, generate_series(k, t.n)) FROM t;
SELECT name FROM u WHERE EXISTS (SELECT 1 FROM t, generate_series(1, n) WHERE value = k);
SELECT name FROM u WHERE k NOT IN (SELECT value FROM t, generate_series(2, n));
SELECT id, value, (SELECT count(*) FROM u WHERE k = id AND k < value) FROM t, generate_series(1, n);
CREATE VIEW spread AS SELECT id, value FROM t LEFT JOIN generate_series(1, n);
SELECT * FROM spread a JOIN spread b USING (value) WHERE a.id < b.id;
WITH RECURSIVE r(x) AS (SELECT 4 UNION ALL SELECT value FROM r, generate_series(1, x - 1))
SELECT x, count(*) FROM r GROUP BY x;

-- Many input rows, and scans longer than a vector.
CREATE TABLE big AS SELECT value AS id, value % 7 AS n FROM generate_series(1, 3000);
SELECT count(*), count(value), sum(id * value) FROM big LEFT JOIN generate_series(2, n) ON value <> 3;
SELECT id, count(*), max(value) FROM t LEFT JOIN generate_series(1, n * 1500) ON value > 4000 GROUP BY id;
-- @with parallel_setup_cost=0, parallel_tuple_cost=0, morsel_size=100, max_parallel_workers_per_gather=2
-- @contains Gather
-- @contains Lateral Left Join on generate_series g
-- @contains Arguments: 1, big.n
EXPLAIN SELECT sum(value) FROM big LEFT JOIN generate_series(1, n) g;
-- @row 1|1
-- @row 1|2
SELECT id, value FROM t, generate_series(id, 1e18) LIMIT 2;

-- The function moves down to the table that it needs, so that the other is joined by a key.
-- @contains Hash Cond
EXPLAIN SELECT * FROM t, u, generate_series(1, t.n) WHERE k = value;
SELECT * FROM t, u, generate_series(1, t.n) WHERE k = value;
SELECT * FROM t, u LEFT JOIN generate_series(1, k) ON value > 1 WHERE id = k;
SELECT * FROM t, u LEFT JOIN generate_series(1, k) ON value = id;

-- @refuse a RIGHT or FULL JOIN to generate_series() over the columns to its left is not supported
SELECT * FROM t RIGHT JOIN generate_series(1, n);
-- @refuse no such column: t.n
SELECT * FROM generate_series(1, t.n), t;
