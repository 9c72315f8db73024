-- Windows over more rows than the smallest work_mem holds, with partitions of very different sizes.
CREATE TABLE t AS
SELECT value AS id, CASE WHEN value % 3 = 0 THEN 50 ELSE value * 7919 % 101 END AS g,
       value * 31 % 997 AS k, 'https://example.org/' || (value * 17 % 211) AS url
FROM generate_series(1, 6000);

-- @contains Sort Method: external merge
-- @with work_mem=64kB
EXPLAIN ANALYZE SELECT rank() OVER (PARTITION BY g ORDER BY k) FROM t;

SELECT id, rank() OVER w, cume_dist() OVER w, sum(k) OVER w FROM t WINDOW w AS (PARTITION BY g ORDER BY k);
SELECT id, lag(url, 40) OVER w, lead(url) OVER w, max(url) OVER (w ROWS BETWEEN 9 PRECEDING AND 3 FOLLOWING)
FROM t WINDOW w AS (PARTITION BY g ORDER BY k, id);
SELECT id, count(*) OVER w, min(url) OVER w FROM t WINDOW w AS (PARTITION BY url, id % 2);
SELECT id, dense_rank() OVER w, count(*) OVER w, max(url) OVER w FROM t WINDOW w AS (ORDER BY g);
SELECT sum(n * id), max(m) FROM (SELECT id, row_number() OVER () AS n, max(url) OVER () AS m FROM t);

-- Results that are long end their batch early.
SELECT id, length(group_concat(url) OVER (ORDER BY id)) FROM t WHERE id < 400;
