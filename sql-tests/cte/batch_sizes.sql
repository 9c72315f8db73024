-- A CTE keeps within the limit whether its rows come one at a time or are huge.
-- @large
SET memory_limit = '4MB';
-- @row 100000|5000050000
WITH RECURSIVE n(x) AS MATERIALIZED (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 100000)
SELECT count(*), sum(b.x) FROM n a JOIN n b USING (x);

CREATE TABLE wide AS SELECT value AS k, printf('%.*c', 60000, 'x') || value AS t FROM generate_series(1, 4);
-- @row 400|24000400
WITH stored AS MATERIALIZED (
    SELECT t FROM (SELECT k, upper(t) AS t FROM wide LIMIT 9) JOIN generate_series(1, 500) g ON g % 5 = k)
SELECT count(*), sum(length(t)) FROM stored;

-- A UNION remembers each of these rows in 64 bytes. One word more would round them up to 128.
DROP TABLE wide;
SET memory_limit = '12MB';
-- @row 100000
WITH RECURSIVE r(x, y) AS (SELECT 1, 'a' UNION SELECT x + 1, y FROM r WHERE x < 100000)
SELECT count(*) FROM r;
