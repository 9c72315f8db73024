-- Gather returns rows in the order of a serial run, whatever the rings and whoever takes part.
CREATE TABLE t AS
SELECT value AS id, nullif(value % 11, 0) AS n, value / 4.0 AS r, printf('%.*c', value % 40, 'x') AS s,
       CASE value % 4 WHEN 0 THEN value WHEN 1 THEN 'some text that is long' WHEN 2 THEN x'00ff' END AS v
FROM generate_series(1, 3000);

-- @with parallel_tuple_cost=0, parallel_setup_cost=0, morsel_size=100, parallel_leader_participation=off
-- @contains Gather
-- @contains Parallel Seq Scan
-- @contains Publishes
-- @lacks By Reference
EXPLAIN ANALYZE SELECT * FROM t;

-- @with parallel_tuple_cost=0, parallel_setup_cost=0, parallel_leader_participation=off, tuple_queue_size=4kB
-- @contains By Reference
EXPLAIN ANALYZE SELECT * FROM t;

-- @with parallel_tuple_cost=0, parallel_setup_cost=0, morsel_size=100
-- @contains Gather Merge
EXPLAIN ANALYZE SELECT * FROM t ORDER BY r DESC;

SELECT * FROM t;
SELECT * FROM t ORDER BY n, id DESC;

-- A LIMIT without ORDER BY shows the order, and group_concat keeps it.
SELECT group_concat(id || s) FROM (SELECT id, s FROM t WHERE n > 3 LIMIT 1500 OFFSET 100);
SET parallel_leader_participation = off;
SELECT group_concat(id || s) FROM (SELECT id, s FROM t WHERE n > 3 LIMIT 1500 OFFSET 100);
SET tuple_queue_size = '4kB';
SET tuple_queue_min_send_size = 0;
SELECT group_concat(id || s) FROM (SELECT id, s FROM t WHERE n > 3 LIMIT 1500 OFFSET 100);
SELECT * FROM t;
RESET parallel_leader_participation;

-- A LIMIT stops workers that would go on for minutes, and does not wait for a full ring.
-- @row 9
SELECT value FROM generate_series(1, 4000000000000) WHERE value % 4000000000000 = 9 LIMIT 1;
-- @row 3
SELECT count(*) FROM (SELECT a.id FROM t a JOIN t b ON a.n = b.n LIMIT 3);

-- A worker's error comes at its place in the order.
-- @error integer overflow
SELECT abs(-9223372036854775807 - id / 2900) FROM t;
SELECT count(*) FROM t;

SELECT id FROM t ORDER BY id LIMIT '2' OFFSET 3.0;
SELECT id FROM t ORDER BY id LIMIT -1 OFFSET 2998;
SELECT id FROM t LIMIT 0;
-- @error datatype mismatch
SELECT id FROM t LIMIT 1.5;
