-- Sets of IN that are no join, and outgrow the smallest work_mem.
CREATE TABLE t AS
SELECT value AS id,
       CASE value % 5 WHEN 0 THEN value WHEN 1 THEN value * 1.0 WHEN 2 THEN printf('%d%.40c', value, '.')
                      WHEN 3 THEN CAST('b' || value AS BLOB) ELSE value % 3 + 0.5 END AS v
FROM generate_series(1, 6000);
CREATE TABLE asked (v);
INSERT INTO asked SELECT v FROM t WHERE id % 17 = 0;
INSERT INTO asked SELECT value FROM generate_series(5900, 6010);
INSERT INTO asked VALUES (NULL), (5995.0), ('b5998'), ('5997');

-- @contains InitPlan
EXPLAIN SELECT v IN (SELECT v FROM t) FROM asked;

SELECT v, v IN (SELECT v FROM t), v NOT IN (SELECT v FROM t WHERE id % 2 = 0) FROM asked;
SELECT v, v IN (SELECT nullif(v, 5000) FROM t) FROM asked;
SELECT 5995 IN (SELECT v FROM t), 5997 IN (SELECT v FROM t), NULL IN (SELECT v FROM t),
       5997 IN (SELECT nullif(v, 5000) FROM t), 'x' NOT IN (SELECT v FROM t);
SELECT count(*) FROM t WHERE id < 3 OR id + 5 IN (SELECT v FROM t);

-- One reader of the set stops early, and another goes on.
WITH found(id) AS NOT MATERIALIZED (SELECT id FROM t WHERE id < 0 OR id IN (SELECT v FROM t))
SELECT (SELECT count(*) FROM (SELECT id FROM found LIMIT 3)), (SELECT count(*) FROM found);
