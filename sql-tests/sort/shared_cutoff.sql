-- @large
-- A top-N sort shows its cutoff to the scan, whatever the type and the encoding of its first key.
-- @with max_parallel_workers_per_gather=0
CREATE TABLE t AS
SELECT value AS id, value / 4.0 AS amount, date(1700000000 + value * 60, 'unixepoch') AS day,
       datetime(1700000000 + value + value * 7919 % 5003, 'unixepoch') AS seen,
       CASE WHEN value % 50000 > 0 THEN 'page ' || (value * 31 % 977) END AS page,
       CASE WHEN value % 50000 > 0 THEN value * 0.5 END AS holey
FROM generate_series(1, 200000);

-- @with max_parallel_workers_per_gather=0
-- @contains Row Groups Skipped: 3
EXPLAIN ANALYZE SELECT id FROM t ORDER BY amount LIMIT 5;
-- @with max_parallel_workers_per_gather=0
-- @contains Row Groups Skipped: 3
EXPLAIN ANALYZE SELECT id FROM t ORDER BY day, id DESC LIMIT 5;
-- @contains Rows Removed by Key Filter
EXPLAIN ANALYZE SELECT id FROM t ORDER BY seen LIMIT 5;

SELECT id FROM t ORDER BY amount LIMIT 5;
SELECT id FROM t ORDER BY amount DESC LIMIT 5;
SELECT id FROM t ORDER BY day, id DESC LIMIT 5;
SELECT id FROM t ORDER BY day DESC, id LIMIT 5 OFFSET 100;
SELECT id, seen FROM t ORDER BY seen, id LIMIT 5;
SELECT id, seen FROM t ORDER BY seen DESC, id LIMIT 5;

-- A NULL that comes first passes any cutoff, also from the last row group.
SELECT id FROM t ORDER BY page, id LIMIT 7;
SELECT id FROM t ORDER BY page, id DESC LIMIT 2;
SELECT id FROM t ORDER BY page DESC NULLS FIRST, id DESC LIMIT 7;
SELECT id FROM t ORDER BY page NULLS LAST, id DESC LIMIT 7;
SELECT id FROM t ORDER BY holey, id LIMIT 7;
SELECT id FROM t ORDER BY holey NULLS LAST LIMIT 7;
SELECT id FROM t ORDER BY page COLLATE NOCASE DESC, id LIMIT 7;

-- A cutoff that is too long to share.
SELECT id FROM (SELECT id, printf('%0200d', id * 7919 % 10007) AS long FROM t WHERE id < 9000)
ORDER BY long, id LIMIT 3;
