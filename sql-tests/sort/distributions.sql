-- Inputs that stress how rows are distributed into buckets.
CREATE TABLE t AS
SELECT value AS id, value * 7919 % 5003 AS k,
       CASE WHEN value % 20 = 0 THEN value ELSE 77 END AS skewed,
       1 << value % 62 AS spread,
       CASE value WHEN 1234 THEN 'a stray' WHEN 4321 THEN 'zebra' WHEN 77 THEN NULL
           ELSE 'https://example.org/some/long/path/' || (value * 7919 % 5003) END AS url
FROM generate_series(1, 5000);

-- @contains Sort Method: radix sort
EXPLAIN ANALYZE SELECT * FROM t ORDER BY k;
SELECT id FROM t ORDER BY k;
SELECT id FROM t ORDER BY skewed, k;
SELECT id FROM t ORDER BY spread DESC, url;
SELECT id, url FROM t ORDER BY url;
SELECT id FROM t ORDER BY url DESC NULLS FIRST;
SELECT id FROM t ORDER BY substr(url, 1, 30), k % 2, k * 0.5 DESC;

-- A key of a few bits is sorted by counting.
-- @with morsel_size=100
SELECT id FROM t ORDER BY nullif(k % 12, 3) DESC, id > 2500;

-- Sorted input is only checked.
-- @contains Sort Method: presorted
-- @with morsel_size=100, parallel_setup_cost=0
EXPLAIN ANALYZE SELECT * FROM t ORDER BY id / 7, id * 1.5;
-- @contains Sort Method: radix sort
-- @lacks presorted
-- @with enable_fast_paths=off
EXPLAIN ANALYZE SELECT * FROM t ORDER BY id;
SELECT id FROM t ORDER BY id / 7, id * 1.5;
SELECT id FROM t ORDER BY id DESC;

-- Sorted but for one row, or but for where a vector or a morsel ends.
SELECT id FROM t ORDER BY CASE id WHEN 4999 THEN 0 ELSE id END;
SELECT id FROM t ORDER BY (id - 1) % 100, id;
SELECT id FROM t ORDER BY (id - 1) % 2048, id;

-- The check for order goes in blocks of 256 rows and tasks of 65,536, and must look across both.
SELECT id FROM t ORDER BY id - (id > 256) * 2, id;
SELECT value FROM generate_series(1, 66000) ORDER BY value - (value > 65536) * 2 LIMIT 5 OFFSET 65533;

-- Each word of these keys parts only a few rows from the rest.
CREATE TABLE stairs AS
SELECT value AS id, printf('%.*c', value * 37 % 401 + 1, 'a') || (value % 2) AS s
FROM generate_series(1, 800);
SELECT id FROM stairs ORDER BY s, id;
SELECT id FROM stairs ORDER BY s DESC, id;

-- Without rings the leader alone reads, and so sorts every bucket; it may also stop early.
CREATE TABLE shuffled_for_one AS SELECT n * 7919 % 5003 AS k, n FROM generate_series(1, 5000) n;
-- @with parallel_setup_cost=0, parallel_tuple_cost=1000, morsel_size=8, max_parallel_workers_per_gather=3
SELECT * FROM shuffled_for_one ORDER BY k, n;
-- @with parallel_setup_cost=0, parallel_tuple_cost=1000, morsel_size=8, max_parallel_workers_per_gather=3
SELECT * FROM (SELECT * FROM shuffled_for_one ORDER BY k, n LIMIT 4000 OFFSET 100) LIMIT 5;
