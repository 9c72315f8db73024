-- Affinity and collation, as they pass through comparisons, subqueries and compounds.
CREATE TABLE t(i INTEGER, r REAL, s TEXT, b BLOB, n NUMERIC, c TEXT COLLATE NOCASE);
INSERT INTO t VALUES (1, 1, 1, 1, 1, 'a'), (10, 10.5, '10', '10', '1e1', 'A'),
    ('x', 'x', 'A', 'a', 'x', 'b '), (NULL, NULL, NULL, NULL, NULL, NULL), (9, 9, '09', x'39', 9, 'B');

SELECT i = s, s = i, i = b, s = b, r = s, n = b, +i = s, i + 0 = s, +s = 1, CAST(s AS INT) = b FROM t;
SELECT i < '9', s < 9, b < 9, b < '9', '9' > i, 9 > s, i IS '1', s IS NOT 1 FROM t;
SELECT i IN ('1', 9), s IN (1, 9), b IN (1, '10'), '1' IN (i, r), 1 IN (s), s IN (i, 2) FROM t;
SELECT i BETWEEN '1' AND s, s BETWEEN 1 AND i, s || '' BETWEEN i AND 5 FROM t;
SELECT CASE i WHEN '1' THEN 1 WHEN s THEN 2 END, CASE s || '' WHEN i THEN 1 WHEN 10 THEN 2 END FROM t;
SELECT b IN (SELECT i FROM t), i IN (SELECT b FROM t), s IN (SELECT 1), i + 0 IN (SELECT s FROM t) FROM t;
SELECT '1' = (SELECT i FROM t), 1 = (SELECT s FROM t), '1' = (SELECT i + 0 FROM t);
SELECT x = '1', y = '1', z = 1 FROM (SELECT i AS x, +i AS y, CAST(i AS TEXT) AS z FROM t);
SELECT i AS k FROM t WHERE k = '10';
SELECT x.i, y.s FROM t x JOIN t y ON x.i = y.s;
SELECT x.s, y.b, z.i FROM t x, t y, t z WHERE x.s = y.b AND y.b = z.i AND z.i = '10';
SELECT max(i) = 'x', min(i) = '1', coalesce(i, 0) = '1' FROM t WHERE i = 1;

SELECT c = s, s = c, c = 'A', 'A' = c, +c = 'A', c || '' = 'A', CAST(c AS TEXT) = 'A' FROM t;
SELECT s = c COLLATE NOCASE, c COLLATE BINARY = s, c = 'b' COLLATE RTRIM, lower(s COLLATE NOCASE) = 'A' FROM t;
SELECT c IN ('A', 'b'), s IN (c, 'q'), c BETWEEN 'A' AND 'a', CASE c WHEN 'A' THEN 1 END FROM t;
SELECT c IN (SELECT s FROM t), s IN (SELECT c FROM t WHERE i = 1), 'A' IN (SELECT c FROM t WHERE i = 1) FROM t;
SELECT max(c, 'a '), min('B', c), nullif(c, 'A') FROM t;
SELECT lower(c), count(*) FROM t GROUP BY c;
SELECT c, count(*) FROM t GROUP BY c COLLATE BINARY;
SELECT count(DISTINCT c), count(DISTINCT c || ''), max(c), max(c COLLATE BINARY) FROM t;
SELECT lower(c) FROM (SELECT DISTINCT c FROM t);
SELECT c FROM t ORDER BY c, i;
SELECT c FROM t ORDER BY 1 COLLATE BINARY;
SELECT x = 'A' FROM (SELECT c AS x FROM t);
SELECT x = c, c = x FROM (SELECT s || '' AS x, c FROM t);
SELECT count(*) FROM (SELECT c FROM t UNION SELECT s FROM t);
SELECT count(*) FROM (SELECT s FROM t UNION SELECT c FROM t);
SELECT count(*) FROM (SELECT 'a' UNION SELECT c FROM t);
SELECT count(*) FROM (SELECT c FROM t EXCEPT SELECT 'A');
SELECT count(*) FROM (SELECT 'b' INTERSECT SELECT c FROM t);

-- A compound's column takes the first affinity among its terms, and REAL converts on reading.
-- @row 1.0|1
-- @row 2.0|0
SELECT x, x = '1' FROM (SELECT 1 AS x UNION ALL SELECT r + 1 FROM t WHERE i = 1 UNION ALL SELECT r FROM t WHERE 0);
-- @row 1.0
-- @row 2
SELECT * FROM (SELECT CAST(1 AS REAL) UNION ALL SELECT 2);
-- @row 0
-- @row 0
SELECT x = '1' FROM (SELECT i AS x FROM t WHERE i = 1 UNION ALL SELECT 'text');
-- @row 2.0
-- @row 1.0
WITH RECURSIVE w(n, v) AS (SELECT 1, 2 UNION ALL SELECT n + 1, CAST(1 AS REAL) FROM w WHERE n < 2) SELECT v FROM w;
-- @row 0
SELECT count(*) FROM (SELECT 'a' EXCEPT SELECT 'A' EXCEPT SELECT c FROM t WHERE 0);
SELECT CAST(9007199254740992 AS REAL) IN (SELECT 9007199254740993);
-- @row 0
SELECT y = '5' FROM (SELECT i AS y FROM t WHERE 0 UNION ALL SELECT x FROM (SELECT 5 AS x));
