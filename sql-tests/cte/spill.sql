-- Recursions whose queue, set of rows met, or join outgrows the smallest work_mem.
CREATE TABLE node AS
SELECT value AS id, nullif(value / 3, 0) AS parent, value * 7919 % 3001 AS weight,
       printf('node %d %.*c', value, CASE WHEN value % 500 = 0 THEN 9000 ELSE 30 END, '.') AS name,
       'key of node ' || nullif(value / 3, 0) AS parent_key
FROM generate_series(1, 3000);
CREATE INDEX node_parent ON node (parent);
CREATE INDEX node_parent_key ON node (parent_key);
CREATE INDEX node_id ON node (id);

-- @with work_mem=64kB
-- @contains Spilled
EXPLAIN ANALYZE WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 5000) SELECT count(*) FROM r;

-- The queue. Numbering the rows makes their order a part of the answer.
WITH RECURSIVE r(n, s) AS (SELECT id, name FROM node UNION ALL SELECT n + 2000, s || '+' FROM r WHERE n < 4000)
SELECT row_number() OVER (), n, s FROM r;
WITH RECURSIVE r(n) AS (
    SELECT 1 UNION ALL SELECT 2 * n FROM r WHERE n < 3000 UNION ALL SELECT 2 * n + 1 FROM r WHERE n < 3000)
SELECT row_number() OVER (), n FROM r;

-- An ordered queue, with ties, and with so many runs that they are merged.
WITH RECURSIVE r(w, n, s) AS (
    SELECT weight % 50, id, name FROM node UNION ALL SELECT w + 17, n, s FROM r WHERE w < 25 ORDER BY 1)
SELECT row_number() OVER (), w, n, s FROM r;
WITH RECURSIVE r(s, n) AS (
    SELECT printf('%d%.1500c', weight, '.'), id FROM node WHERE id < 900
    UNION ALL SELECT '1' || s, n + 1000 FROM r WHERE n < 300 ORDER BY 1 DESC)
SELECT row_number() OVER (), n FROM r;

-- The rows met, where 1 equals 1.0 and NULL equals NULL.
WITH RECURSIVE r(n, s) AS (
    SELECT parent, name FROM node WHERE id % 2 = 0
    UNION SELECT (CAST(n AS INTEGER) + 500) % 1000 * 1.0, s FROM r)
SELECT n, typeof(n), s FROM r;

-- Long rows lie apart from short ones. These are on both sides of the line, as text and as blobs.
WITH RECURSIVE r(n, s, z) AS (
    SELECT 1, '', NULL
    UNION SELECT (2 * n + d) % 101, iif(n % 3, printf('%.*c', 1000 + n % 50, '.'), zeroblob(1000 + n % 50)), z2
          FROM r, (SELECT 0 AS d, 1 AS z2 UNION ALL SELECT 0, 1.0 UNION ALL SELECT 1, NULL))
SELECT n, typeof(s), length(s), z IS NULL FROM r;
SELECT count(*) FROM (SELECT DISTINCT iif(id % 4, printf('%1024d', id % 300) || substr('.', id % 2 + 1), id % 300)
                      FROM node LIMIT 10000);

-- A join that spills is built once, and its rows come in the order of the queue.
-- @with work_mem=64kB
-- @contains paged index
EXPLAIN ANALYZE WITH RECURSIVE r(n, s) AS (SELECT 1, '' UNION ALL SELECT id, name FROM r JOIN node ON id = n + 1)
SELECT max(s) FROM r;
WITH RECURSIVE r(n, s) AS (SELECT 1, '' UNION ALL SELECT id, name FROM r JOIN node ON id = n + 1) SELECT * FROM r;
WITH RECURSIVE r(n, s) AS (SELECT 1, '' UNION ALL SELECT id, name FROM r JOIN node ON parent = n)
SELECT row_number() OVER (), n, s FROM r;
WITH RECURSIVE r(n, s) AS (
    SELECT 2, '' UNION ALL SELECT id, name FROM r JOIN node ON parent_key = 'key of node ' || n AND (weight + n) % 9 > 0
    ORDER BY 2 DESC)
SELECT row_number() OVER (), n, s FROM r;
WITH RECURSIVE r(n, s) AS (
    SELECT 1, '' UNION ALL SELECT id, name FROM r LEFT JOIN node ON parent = n AND weight > n WHERE n IS NOT NULL)
SELECT * FROM r;
WITH RECURSIVE r(n) AS (
    SELECT id FROM node WHERE id < 40
    UNION ALL SELECT n + 40 FROM r WHERE EXISTS (SELECT 1 FROM node WHERE parent = n AND length(name) > n % 41))
SELECT * FROM r;
WITH RECURSIVE r(n) AS (
    SELECT id FROM node WHERE id < 40
    UNION ALL SELECT n + 40 FROM r WHERE n < 1500 AND NOT EXISTS (SELECT 1 FROM node WHERE parent = n AND length(name) < n % 45))
SELECT * FROM r;
