-- Scalar subqueries that use outer values for more than an equality, run once for all of them.
CREATE TABLE t(id INT, g INT, v, s TEXT COLLATE NOCASE);
INSERT INTO t SELECT value, nullif(value % 40, 7),
    CASE value % 5 WHEN 0 THEN NULL WHEN 1 THEN value % 9 + 0.0 ELSE value % 9 END,
    char(65 + value % 20 + value / 100 % 2 * 32) FROM generate_series(1, 400);

SELECT id, (SELECT count(*) FROM t AS u WHERE u.g = t.g AND u.id < t.id) FROM t;
-- @lacks SubPlan
EXPLAIN SELECT id, (SELECT count(*) FROM t AS u WHERE u.g = t.g AND u.id < t.id) FROM t;
-- @with enable_fast_paths=off
-- @contains SubPlan
EXPLAIN SELECT id, (SELECT count(*) FROM t AS u WHERE u.g = t.g AND u.id < t.id) FROM t;
SELECT id, (SELECT u.id FROM t AS u WHERE u.g = t.g AND u.id < t.id ORDER BY u.id DESC LIMIT 1) FROM t;
SELECT id, (SELECT max(u.id) + t.id FROM t AS u WHERE u.g = t.g AND (u.v > t.v OR t.v IS NULL)) FROM t;
SELECT id, (SELECT count(*) FROM t AS u WHERE u.s = t.s AND u.s || '' <> t.s || '') FROM t WHERE id % 3 = 0;
SELECT id FROM t WHERE g < 9 AND id IN (SELECT id * 2 FROM t)
    AND (SELECT sum(u.id - t.id) FROM t AS u WHERE u.g = t.g) > 0;
SELECT a.id, (SELECT count(*) FROM t AS u WHERE u.g = a.g AND u.id > coalesce(b.id, 300))
    FROM t AS a LEFT JOIN t AS b ON b.id = a.id * 2;
WITH c AS (SELECT id, g FROM t WHERE id > 50)
    SELECT id, (SELECT total(u.id) FROM c AS u WHERE u.g = c.g AND u.id <= c.id) FROM c;

-- 1 and 1.0 are equal, but do not divide alike.
SELECT id, (SELECT sum(u.id / (t.v + 1)) FROM t AS u WHERE u.g = t.id % 2) FROM t;
SELECT id, (SELECT sum(u.id / (t.v + 1)) FROM t AS u WHERE u.g = t.v) FROM t;
