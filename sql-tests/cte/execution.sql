-- Stored CTEs, in memory and on disk, and the order in which a recursion visits its rows.
CREATE TABLE t AS
SELECT value AS id, nullif(value / 3, 0) AS parent, printf('node %020d', value) AS name
FROM generate_series(1, 4000);

-- @with work_mem=64kB
-- @contains Spill
EXPLAIN ANALYZE WITH c AS MATERIALIZED (SELECT id, name || '!' AS name FROM t) SELECT max(name) FROM c;
WITH c AS (SELECT id, parent, name || '!' AS name FROM t WHERE id % 7 > 0)
SELECT a.name, b.name FROM c a JOIN c b ON a.parent = b.id;
WITH c AS MATERIALIZED (SELECT id, upper(name) AS name FROM t) SELECT group_concat(name) FROM c;
WITH c AS MATERIALIZED (SELECT parent FROM t WHERE id < 90)
SELECT id, (SELECT count(*) FROM c WHERE parent < t.id) FROM t WHERE id < 40;

WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 5000) SELECT count(*), sum(x) FROM n;
WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x * 3 FROM n) SELECT group_concat(typeof(x)) FROM (SELECT x FROM n LIMIT 50);
WITH RECURSIVE n(x) AS (SELECT 1 UNION SELECT x * 5 % 97 FROM n) SELECT group_concat(x) FROM n;
WITH RECURSIVE n(x) AS (VALUES (1), (1.0), (NULL), ('1') UNION SELECT x FROM n) SELECT x FROM n;
WITH RECURSIVE tree(id, path) AS (
    SELECT id, name FROM t WHERE parent IS NULL
    UNION ALL SELECT t.id, path || '/' || t.id FROM tree JOIN t ON t.parent = tree.id)
SELECT * FROM tree;
WITH RECURSIVE tree(id, depth) AS (
    SELECT 1, 0 UNION ALL SELECT t.id, depth + 1 FROM tree JOIN t ON t.parent = tree.id AND t.id < 400
    ORDER BY 2 DESC, 1)
SELECT group_concat(id) FROM tree;
WITH RECURSIVE n(x) AS (SELECT 1 UNION SELECT x * 2 FROM n WHERE x < 300 UNION SELECT x * 3 FROM n WHERE x < 300)
SELECT x FROM n;

-- SQLite gives the step one row at a time, which shows with several arms and DISTINCT.
-- @row 1,2,3,4,5,6,7,8,9
WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x * 2 FROM n UNION ALL SELECT x * 2 + 1 FROM n LIMIT 9)
SELECT group_concat(x) FROM n;
WITH RECURSIVE n(x) AS (VALUES (1), (2) UNION ALL SELECT DISTINCT x / 10 + 10 FROM n WHERE x < 10) SELECT x FROM n;
CREATE TABLE edge(a INTEGER, b INTEGER);
INSERT INTO edge SELECT value, value + 1 FROM generate_series(1, 50);
WITH RECURSIVE n(x) AS (
    SELECT 20 UNION SELECT b FROM edge JOIN n ON a = x UNION SELECT a FROM edge JOIN n ON b = x
    UNION SELECT -a FROM edge JOIN n ON b = x AND a % 100 = 99 UNION SELECT DISTINCT x / 2 FROM n)
SELECT x FROM n;

-- Each arm builds its table once.
-- @contains rows=100 loops=1)
EXPLAIN ANALYZE WITH RECURSIVE n(x) AS (
    SELECT min(a) FROM edge UNION SELECT b FROM edge JOIN n ON a = x UNION SELECT a FROM edge JOIN n ON b = x)
SELECT x FROM n;

-- A wide recursion queues whole batches between single rows, and keeps SQLite's order.
CREATE TABLE seeds AS SELECT value AS n, 'a label of more than twelve bytes ' || value AS label FROM generate_series(1, 5000);
WITH RECURSIVE r(n, label, half) AS (
    SELECT n, label, NULL FROM seeds
    UNION ALL
    SELECT n * 3, CASE WHEN n % 2 THEN label || '+' ELSE label END, coalesce(half, n) / 2.0
    FROM r WHERE n < 20000 AND (n < 3000 OR n % 5 = 0))
SELECT count(*), sum(n * place), sum(length(label) * place), total(half), max(label)
FROM (SELECT *, row_number() OVER () AS place FROM r);
