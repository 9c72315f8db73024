-- Compound SELECTs, views and common table expressions.
CREATE TABLE t(a INT, b TEXT);
INSERT INTO t VALUES (1, 'x'), (2, 'y'), (2, 'y'), (NULL, NULL), (3, NULL);
CREATE TABLE edge(src INT, dst INT);
INSERT INTO edge VALUES (1, 2), (2, 3), (3, 1), (3, 4), (5, 6);

SELECT a FROM t UNION SELECT src FROM edge UNION ALL SELECT 1 UNION ALL VALUES (2), (2);
SELECT a FROM t UNION ALL SELECT src FROM edge EXCEPT SELECT 2 UNION ALL SELECT 1;
SELECT a, b FROM t INTERSECT SELECT a, b FROM t WHERE a IS NOT 1 UNION SELECT 9, 'z';
SELECT a FROM (SELECT a, b FROM t UNION SELECT 1, 'other');
SELECT * FROM (SELECT a FROM t UNION ALL SELECT dst + 1 FROM edge) WHERE a > 2;
SELECT * FROM (SELECT a, a FROM t EXCEPT SELECT src, dst - 1 FROM edge) WHERE a IS NOT 2;
SELECT a AS n FROM t UNION SELECT dst FROM edge ORDER BY n DESC LIMIT 3 OFFSET 1;
SELECT a + 1, b FROM t UNION SELECT src, dst FROM edge ORDER BY dst, a + 1;
SELECT max(a) FROM t UNION ALL SELECT 0 ORDER BY max(a);
-- @error does not match any column
SELECT max(a) FROM t UNION ALL SELECT 0 ORDER BY min(a);
-- @error 1st ORDER BY term does not match any column
SELECT a FROM t UNION SELECT src FROM edge ORDER BY b;
-- @error do not have the same number of result columns
SELECT a FROM t UNION SELECT src, dst FROM edge;

CREATE VIEW v(n, label) AS SELECT a * 2, b FROM t;
CREATE VIEW w AS SELECT label, count(*) AS c FROM v GROUP BY label;
SELECT * FROM v JOIN w USING (label) WHERE n > 2;
SELECT * FROM v AS l, v AS r WHERE l.n < r.n;
WITH t AS (SELECT 0 AS a, 'hidden' AS b) SELECT * FROM v, t;

WITH s(x) AS (SELECT a FROM t), d AS (SELECT x * 2 AS y FROM s) SELECT * FROM s JOIN d ON x = y;
WITH later AS (SELECT * FROM sooner), sooner AS (SELECT 1) SELECT * FROM later;
WITH s AS (SELECT a, b FROM t) SELECT l.a, (SELECT max(b) FROM s) FROM s AS l;
-- @row 5
WITH r AS (SELECT random() AS x FROM t) SELECT count(*) FROM r AS l JOIN r USING (x);
WITH s AS NOT MATERIALIZED (SELECT a FROM t) SELECT * FROM s, s AS r WHERE s.a = r.a;
WITH s AS MATERIALIZED (SELECT a FROM t) SELECT count(*) FROM s;
SELECT a, (WITH s AS (SELECT dst FROM edge WHERE src = a) SELECT count(*) FROM s, s AS r) FROM t;
WITH s AS (SELECT src, dst FROM edge) SELECT a, (SELECT sum(dst) FROM s WHERE src > a) FROM t;

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT * FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT * FROM n WHERE i > 2 LIMIT 3;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 4) SELECT * FROM n, n AS m;
WITH RECURSIVE reach(v) AS (VALUES (1) UNION SELECT dst FROM edge JOIN reach ON src = v) SELECT * FROM reach;
WITH RECURSIVE reach(v) AS (SELECT 4 UNION SELECT 6 UNION SELECT dst FROM edge, reach WHERE src = v
    UNION SELECT src FROM reach, edge WHERE dst = v) SELECT * FROM reach;
WITH RECURSIVE walk(v, depth) AS (SELECT 1, 0 UNION ALL
    SELECT dst, depth + 1 FROM walk JOIN edge ON src = v WHERE depth < 4 ORDER BY 2 DESC, 1)
    SELECT group_concat(v) FROM walk;
SELECT a, (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < a) SELECT sum(i) FROM n) FROM t;
-- @error circular reference: s
WITH s AS (SELECT * FROM s) SELECT * FROM s;
-- @error multiple references to recursive table: n
WITH n(i) AS (SELECT 1 UNION SELECT n.i FROM n, n AS m) SELECT * FROM n;
-- @error recursive aggregate queries not supported
WITH n(i) AS (SELECT 1 UNION SELECT max(i) FROM n) SELECT * FROM n;
-- @error table s has 2 values for 1 columns
WITH s(x) AS (SELECT * FROM t) SELECT * FROM s;

-- Of equal rows, UNION keeps the one on its right.
-- @row 1.0|A
SELECT * FROM (SELECT 1, 'a' COLLATE NOCASE UNION SELECT 1.0, 'A');
