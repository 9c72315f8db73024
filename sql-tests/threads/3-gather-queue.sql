-- "Gather performance analysis" on pgsql-hackers, as typed there but with fewer rows.
CREATE TABLE t AS SELECT n AS a, 'row ' || n AS b FROM generate_series(1, 5000) n;
SET max_parallel_workers_per_gather = 4;
SET parallel_tuple_cost = 0;
SET parallel_setup_cost = 0;
-- @with morsel_size=100
-- @contains Gather
-- @contains Parallel Seq Scan
-- @contains Execution Time:
EXPLAIN ANALYZE SELECT * FROM t;
SELECT * FROM t;
