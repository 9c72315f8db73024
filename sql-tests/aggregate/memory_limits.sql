-- @large
-- An aggregate that passes under the least memory_limit passes under every larger one.
CREATE VIEW source AS
SELECT value * 2654435761 % 1000000007 AS k, value AS v, printf('%040d', value * 7 % 10007) AS t
FROM generate_series(1, 20000);
CREATE VIEW answer AS
SELECT count(*), max(m) + 0, sum(c), sum(length(names))
FROM (SELECT max(t) AS m, count(DISTINCT v) AS c, group_concat(v) AS names FROM source GROUP BY k);
SET max_parallel_workers_per_gather = 3;

-- @with memory_limit=1024kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;

-- @with memory_limit=1300kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;

-- @with memory_limit=1536kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;

-- @with memory_limit=2048kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;

-- @with memory_limit=3000kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;

-- @with memory_limit=4096kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;

-- @with memory_limit=6000kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;

-- @with memory_limit=8192kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;

-- @with memory_limit=16384kB
-- @row 20000|10006|20000|88894
SELECT * FROM answer;
