-- Sorts that do not fit in work_mem.
CREATE TABLE t AS
SELECT value AS id, value * 7919 % 20011 AS k, value % 3 AS few,
       'https://example.org/' || printf('%06d', value * 7919 % 20011) AS url
FROM generate_series(1, 20000);

-- @contains Sort Method: external merge
-- @with work_mem=64kB
EXPLAIN ANALYZE SELECT * FROM t ORDER BY k;
-- @contains Sort Method: radix sort
-- @lacks external merge
-- @with work_mem=8MB
EXPLAIN ANALYZE SELECT * FROM t ORDER BY k;

-- With this much memory the final merge has several key ranges, of which OFFSET skips some.
SET work_mem = '1MB';
SELECT id FROM t ORDER BY url DESC LIMIT 3 OFFSET 19990;
SELECT id, url FROM t ORDER BY few, k LIMIT 5 OFFSET 13331;
SELECT id, url FROM t ORDER BY id LIMIT 5 OFFSET 15000;
CREATE TABLE sorted AS SELECT url, id FROM t ORDER BY url;
SELECT count(*), sum(rowid * id) FROM sorted;
SET work_mem = '64kB';
SELECT sum(id * (id % 7)) FROM (SELECT id FROM t ORDER BY few DESC, url LIMIT 9000 OFFSET 100);

-- Rows that are each larger than work_mem.
CREATE TABLE huge AS
SELECT value AS id, hex(zeroblob(CASE WHEN value % 50 = 0 THEN 300000 ELSE value END)) || (value * 7 % 11) AS body
FROM generate_series(1, 300);
SELECT id, length(body) FROM (SELECT * FROM huge ORDER BY body, id LIMIT 400);
SELECT id, length(body) FROM (SELECT id, body || 'x' AS body FROM huge ORDER BY 2, id LIMIT 8);
SELECT id, length(body) FROM (SELECT id, body || 'x' AS body FROM huge ORDER BY id % 7, 2 DESC, id LIMIT 400);
