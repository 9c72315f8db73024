-- The built-in window functions.
CREATE TABLE t AS
SELECT value AS id, nullif(value % 7, 0) AS g, nullif(value * 13 % 23, 4) AS k,
       'a rather long name ' || (value % 5) AS name, value * 7 % 31 / 2.0 AS r
FROM generate_series(1, 400);

SELECT id, row_number() OVER (PARTITION BY g ORDER BY k, id) FROM t;
SELECT id, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY k DESC);
SELECT id, rank() OVER w, dense_rank() OVER w FROM t WINDOW w AS (PARTITION BY name, g ORDER BY r);
SELECT id, rank() OVER (ORDER BY name, k NULLS LAST), rank() OVER (), cume_dist() OVER () FROM t;
SELECT id, percent_rank() OVER (PARTITION BY id), row_number() OVER (PARTITION BY id) FROM t;
SELECT id, dense_rank() OVER (ORDER BY CASE WHEN id % 2 THEN upper(name) ELSE name END COLLATE NOCASE) FROM t;
SELECT id, dense_rank() OVER (ORDER BY CASE WHEN id % 2 THEN k ELSE k * 1.0 END) FROM t;
SELECT sum(n), max(n) FROM (SELECT row_number() OVER () AS n FROM t);

SELECT id, ntile(1) OVER w, ntile(4) OVER w, ntile(1000) OVER w, ntile(2.9) OVER w, ntile(id) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY id);
-- @error argument of ntile must be a positive integer
SELECT ntile(0) OVER () FROM t;

SELECT id, lag(k) OVER w, lead(name) OVER w, lag(r, 3) OVER w, lead(k, 2, 'none') OVER w,
       lag(k, 0) OVER w, lag(name, id % 4, id) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY id);
SELECT id, lag(name, 70) OVER w, lead(name, 70) OVER w FROM t WINDOW w AS (ORDER BY id);
SELECT id, lag(id, NULL, -1) OVER w, lag(id, 1.5, -1) OVER w, lag(id, 2.0) OVER w, lead(id, '2') OVER w,
       lead(id, -1) OVER w, lead(id, 9223372036854775807) OVER w
FROM t WINDOW w AS (ORDER BY id);

SELECT id, first_value(name) OVER w, last_value(k) OVER w, nth_value(id, 3) OVER w,
       nth_value(id, id % 3 + 1) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY k, id);
SELECT id, first_value(id) OVER w, last_value(id) OVER w, nth_value(id, 2) OVER w
FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 4 FOLLOWING);
SELECT id, first_value(id) OVER w, last_value(id) OVER w, nth_value(id, 2) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW);
-- @error second argument to nth_value must be a positive integer
SELECT nth_value(id, 0) OVER () FROM t;

SELECT id, row_number() OVER (ORDER BY id) FROM t WHERE id < 0;
SELECT g, sum(k), rank() OVER (ORDER BY sum(k) DESC) FROM t GROUP BY g;
