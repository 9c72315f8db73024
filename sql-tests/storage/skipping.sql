-- @large
-- Whole groups are skipped by their bounds, and rows by the keys of a join.
-- @with max_parallel_workers_per_gather=0
CREATE TABLE t AS
SELECT value AS rising, value / 65536 % 2 * 100 + value % 10 AS wave FROM generate_series(0, 262143);

-- @contains Row Groups Skipped: 3
EXPLAIN ANALYZE SELECT sum(wave) FROM t WHERE rising BETWEEN 70000 AND 70010;

-- @contains Row Groups Skipped: 2
EXPLAIN ANALYZE SELECT sum(rising) FROM t WHERE wave > 50;

SELECT count(*), sum(rising) FROM t WHERE wave > 50;
SELECT count(*), sum(wave) FROM t WHERE rising BETWEEN 65530 AND 131080;
