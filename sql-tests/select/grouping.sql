-- What the clauses above FROM see of groups and windows, and which conditions may pass beneath them.
CREATE TABLE t(g TEXT, i INT, j INT);
INSERT INTO t VALUES ('a', 1, 5), ('a', 2, 4), ('b', 3, NULL), ('b', 4, 4), (NULL, 5, 1), ('c', NULL, 0);

SELECT g, sum(i), sum(i) + 1, count(*) FROM t GROUP BY g HAVING sum(i) > 3 AND g <> 'x';
SELECT i % 2 + 1, max(j) FROM t GROUP BY i % 2 ORDER BY min(i);
SELECT i BETWEEN 2 AND 3, count(*) FROM t GROUP BY i BETWEEN 2 AND 3;
SELECT g, j, max(i) FROM t GROUP BY g;
SELECT j FROM (SELECT j, max(i) FROM t GROUP BY g);
SELECT count(*), 5 FROM t WHERE 0 GROUP BY 'constant';
SELECT count(*) FROM t HAVING 0;
SELECT n FROM (SELECT count(*) AS n FROM t) WHERE 0;
SELECT 1 FROM (SELECT max(i) FROM t WHERE 0);
SELECT sum(i) FILTER (WHERE j > 3), count(DISTINCT j), sum(DISTINCT j), sum(j) FROM t;
SELECT DISTINCT count(*) FROM t GROUP BY g;
SELECT DISTINCT j FROM t WHERE i < 4 ORDER BY -i;
SELECT * FROM (SELECT g, sum(i) AS s FROM t GROUP BY g) WHERE g > 'a' AND s > 1;
SELECT * FROM (SELECT i FROM t ORDER BY i LIMIT 3) WHERE i > 1;
-- @row 6
SELECT count(*) FROM (SELECT random() AS r FROM t) WHERE r = r;
-- @row 6
SELECT count(*) FROM (SELECT r AS x, r AS y FROM (SELECT random() AS r FROM t LIMIT 9)) WHERE x = y;

-- An aggregate belongs to the innermost query whose columns it names.
SELECT (SELECT sum(t.i)) FROM t;
SELECT g, (SELECT max(t.i) + count(*) FROM t AS u WHERE u.g = t.g) FROM t GROUP BY g;
SELECT (SELECT sum(t.i + u.i) FROM t AS u) FROM t;
SELECT g FROM t GROUP BY g HAVING EXISTS (SELECT 1 FROM t AS u WHERE u.j = (SELECT max(t.i)));

SELECT g, sum(sum(i)) OVER (ORDER BY g), rank() OVER (ORDER BY count(*)) FROM t GROUP BY g;
SELECT i, sum(j) OVER w, count(*) OVER (p ORDER BY i ROWS 1 PRECEDING) FROM t
    WINDOW p AS (PARTITION BY g), w AS (p ORDER BY i DESC);
SELECT * FROM (SELECT g, i, count(*) OVER (PARTITION BY g) AS n FROM t) WHERE g = 'a' AND i > 1;
SELECT * FROM (SELECT g, i, rank() OVER (PARTITION BY g ORDER BY i) AS r FROM t) WHERE r <= 1;
SELECT * FROM (SELECT g, i, row_number() OVER (ORDER BY i) AS r FROM t) WHERE r < 4 AND i > 1;
SELECT i FROM t ORDER BY row_number() OVER (ORDER BY i DESC);

-- @error misuse of aggregate
SELECT sum(max(i)) FROM t;
-- @error misuse of aggregate
SELECT i FROM t ORDER BY sum(i);
-- @error aggregate
SELECT count(*) FROM t GROUP BY 1;
-- @error HAVING clause on a non-aggregate query
SELECT i FROM t HAVING i > 1;
-- @error misuse of window function rank()
SELECT i FROM t WHERE rank() OVER () = 1;
-- @error no such window: w
SELECT rank() OVER w FROM t;
-- @error cannot override ORDER BY clause of window: w
SELECT rank() OVER (w ORDER BY j) FROM t WINDOW w AS (ORDER BY i);
-- @error abs() may not be used as a window function
SELECT abs(i) OVER () FROM t;
