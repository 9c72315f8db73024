-- Work that reaches its rows at random, over several times as many as the limit holds.
-- @large
CREATE VIEW source AS
SELECT value AS id, value * 7919 % 100003 AS k, printf('%0100d', value) AS label FROM generate_series(1, 60000);

-- @with memory_limit=3MB, work_mem=auto
-- @row 60000|330000|100
SELECT count(*), sum(decile), length(max(label)) FROM (SELECT label, ntile(10) OVER (ORDER BY k) AS decile FROM source);

-- @with memory_limit=3MB, work_mem=auto
-- @row 60000|60000
WITH RECURSIVE r(id, label) AS (SELECT id, label FROM source UNION SELECT id, label FROM r WHERE id < 100 ORDER BY 2 DESC)
SELECT count(*), max(id) FROM r;

-- The memory for the rows met does not grow with their length times the number of runs.
-- @with memory_limit=16MB, work_mem=auto
-- @row 100|138604950
WITH RECURSIVE r(n, s) AS (SELECT 1, '' UNION SELECT n + 1, printf('%.*c', 1400000 + n, 'x') FROM r WHERE n < 100)
SELECT count(*), sum(length(s)) FROM r;

-- @with memory_limit=3MB, work_mem=auto
-- @row 1|0
SELECT printf('%0100d', 59999) IN (SELECT label FROM source), 'none' IN (SELECT k FROM source);

-- Each branch of a UNION ALL would hold its groups until those before it had been read.
-- @with memory_limit=3MB, work_mem=auto
-- @row 48000
WITH part AS NOT MATERIALIZED (SELECT DISTINCT printf('%0100d', value) AS label FROM generate_series(1, 3000)),
     four AS NOT MATERIALIZED (SELECT * FROM part UNION ALL SELECT * FROM part UNION ALL SELECT * FROM part UNION ALL SELECT * FROM part)
SELECT count(label) FROM (SELECT * FROM four UNION ALL SELECT * FROM four UNION ALL SELECT * FROM four UNION ALL SELECT * FROM four);

-- One value cannot be spilled, and the error says which.
-- @with memory_limit=3MB, work_mem=auto
-- @refuse one group of group_concat()
SELECT length(group_concat(label)) FROM source;
