-- Partitions that outgrow the smallest work_mem, under every kind of function and frame.
-- One partition is large and its neighbours are small. Texts are short, long, and longer than a page.
CREATE TABLE t AS
SELECT value AS id, CASE WHEN value % 20 = 0 THEN value % 7 ELSE 3 END AS g,
       value * 31 % 397 AS k, nullif(value * 7919 % 1009, 5) - 500 AS n,
       CASE WHEN value % 11 = 0 THEN NULL WHEN value % 5 = 0 THEN 's' || (value % 90)
            ELSE printf('%d%.*c', value * 17 % 211, CASE WHEN value % 300 = 1 THEN 17000 ELSE 60 END, 'x')
       END AS s,
       CASE value % 4 WHEN 0 THEN value % 9 WHEN 1 THEN value % 9 * 1.0 WHEN 2 THEN -value END AS mixed
FROM generate_series(1, 1200);

-- The sort fits here, so all that is spilled is the partition.
-- @with work_mem=512kB
-- @contains Spilled
-- @contains Sort Method: presorted
EXPLAIN ANALYZE SELECT median(value) OVER (ROWS 9 PRECEDING) FROM generate_series(1, 10000);

SELECT id, s, ntile(7) OVER w, cume_dist() OVER w, percent_rank() OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY k, id);
SELECT id, lag(s, k, 'none of them is that far back') OVER w, lead(s, k * 2, s) OVER w, lead(mixed, 700) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY n, id);
SELECT id, first_value(s) OVER w, last_value(s) OVER w, nth_value(s, k + 1) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 300 PRECEDING AND UNBOUNDED FOLLOWING);

-- These keep one row, or none.
SELECT id, first_value(s) OVER w, last_value(s) OVER w,
       first_value(s) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING),
       last_value(s) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 3 PRECEDING)
FROM t WINDOW w AS (PARTITION BY id % 13 / 10 ORDER BY k, id);
SELECT id, first_value(s) OVER (PARTITION BY k ORDER BY id),
       first_value(s) OVER (PARTITION BY k ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
FROM t;

-- Edges that are found by comparing values, which may be texts.
SELECT id, sum(n) OVER w, count(s) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY k RANGE BETWEEN 100 PRECEDING AND 150 FOLLOWING);
SELECT id, count(*) OVER (ORDER BY s RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING),
       sum(n) FILTER (WHERE s > '15') OVER (ORDER BY s GROUPS BETWEEN 40 PRECEDING AND 9 FOLLOWING)
FROM t;

-- Deques that hold a whole frame, and two stacks.
SELECT id, min(id) OVER w, max(id) OVER w, max(s) OVER w, typeof(max(mixed) OVER w)
FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING);
SELECT id, sum(n) OVER w, min(s) OVER w, typeof(max(mixed) OVER w)
FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 40 PRECEDING AND 40 FOLLOWING EXCLUDE CURRENT ROW);
SELECT id, length(group_concat(s) OVER (ORDER BY id ROWS 2 PRECEDING)), count(*) OVER (ORDER BY id ROWS
       BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM t;

-- The values that follow a row are id + 1 to 5000, so each result has a formula.
-- @row 4999
SELECT sum(total = (5000 * 5001 - id * (id + 1)) / 2 AND least = id + 1 AND middle = (id + 5001) / 2.0 AND whole = 2500.5)
FROM (SELECT value AS id, sum(value) OVER w AS total, min(value) OVER w AS least, median(value) OVER w AS middle,
             median(value) OVER (ORDER BY value ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS whole
      FROM generate_series(1, 5000)
      WINDOW w AS (ORDER BY value ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW));

-- SQLite 3.40 gets this min() wrong as a window function, and right as a subquery.
-- @row 240
SELECT sum(least IS (SELECT min(s) FROM t u WHERE u.g = z.g AND u.k BETWEEN z.k - 100 AND z.k + 150))
FROM (SELECT id, g, k, min(s) OVER (PARTITION BY g ORDER BY k RANGE BETWEEN 100 PRECEDING AND 150 FOLLOWING) AS least FROM t) z
WHERE id % 5 = 1;

-- @row 1200
SELECT sum(middle IS (SELECT median(n) FROM t u WHERE u.id BETWEEN z.id - 70 AND z.id + 5))
FROM (SELECT id, median(n) OVER (ORDER BY id ROWS BETWEEN 70 PRECEDING AND 5 FOLLOWING) AS middle FROM t) z;
