-- @large
-- What only a table of several full groups reaches.
-- @with max_parallel_workers_per_gather=0
CREATE TABLE t AS
SELECT value % 1000 AS k, 'w' || (value / 2) AS word FROM generate_series(0, 133119);

-- Over 65,536 words have codes of four bytes: in segments that began with two, and in sorted rows.
SELECT count(*), sum(k) FROM t WHERE word BETWEEN 'w66' AND 'w67';
SELECT word, k FROM t WHERE k < 9 ORDER BY word DESC, k;

-- A key filter that lets nearly all rows through sits out, so it removes fewer than the 13,310.
CREATE TABLE most AS SELECT value AS k FROM generate_series(0, 999) WHERE value % 10 <> 5;
-- @with max_parallel_workers_per_gather=0
-- @contains Rows Removed by Key Filter: 3277
EXPLAIN ANALYZE SELECT count(*) FROM t JOIN most USING (k);
SELECT count(*), sum(k) FROM t JOIN most USING (k);

-- A top-N sort's bound skips rows, and whole groups, while the scan runs.
-- @with max_parallel_workers_per_gather=0
-- @contains Key Filter
EXPLAIN ANALYZE SELECT k, word FROM t ORDER BY k LIMIT 5;
SELECT k, word FROM t ORDER BY k, word DESC LIMIT 5;
