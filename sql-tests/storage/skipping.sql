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

-- Leaving out a segment's least or greatest value leaves a range of its words.
CREATE TABLE sparse AS
SELECT value AS id, value / 65536 * (value % 3) AS n, nullif(value % 4, 2) * 0.5 AS r,
       CASE value % 7 WHEN 0 THEN 'word ' || (value % 5) WHEN 1 THEN NULL ELSE '' END AS phrase
FROM generate_series(0, 140000);
-- @contains Row Groups Skipped: 1
EXPLAIN ANALYZE SELECT sum(id) FROM sparse WHERE n <> 0;
SELECT count(*), sum(id) FROM sparse WHERE n <> 0;
SELECT count(*), sum(id) FROM sparse WHERE n <> 2;
SELECT count(*), sum(id) FROM sparse WHERE n <> 0.5 AND n <> 'text';
SELECT count(*), sum(id) FROM sparse WHERE r <> 0;
SELECT count(*), sum(id) FROM sparse WHERE r <> 0.5;
SELECT count(*), sum(id) FROM sparse WHERE phrase <> '';
SELECT count(*), sum(id) FROM sparse WHERE phrase <> 'word 2';
SELECT count(*), sum(id) FROM sparse WHERE phrase <> 'word 4' AND phrase IS NOT '';

-- A column whose dictionary outgrows its memory does not cost the others theirs, and their bounds.
-- @with max_parallel_workers_per_gather=0
-- @with memory_limit=64MB
CREATE TABLE visits AS
SELECT printf('%060d', value / 2) AS url, 'day ' || (value / 65536) AS day FROM generate_series(0, 262143);
-- @lacks Rows Removed by Filter
EXPLAIN ANALYZE SELECT max(url) FROM visits WHERE day = 'day 9';
-- @contains Rows Removed by Filter
EXPLAIN ANALYZE SELECT max(day) FROM visits WHERE url = 'none';
