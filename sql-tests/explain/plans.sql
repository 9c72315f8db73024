-- EXPLAIN's names, expressions and figures.
-- @large
CREATE TABLE t AS SELECT value AS a, value % 10 AS b, 'row ' || value AS c FROM generate_series(1, 5000);

-- @contains Seq Scan on t u
-- @contains (c LIKE '%it''s%')
-- @contains (a IN (1, 2.5, x'00ff', NULL))
-- @lacks actual
-- @lacks Execution Time
EXPLAIN SELECT * FROM t u WHERE c LIKE '%it''s%' OR a IN (1, 2.5, x'00ff', NULL);

-- @contains CASE WHEN (b = 1) THEN CAST(a AS TEXT) ELSE (c || 'x') END
-- @contains ((a + 1) >= 2) AND ((a + 1) <= 3)
-- @contains coalesce(a, abs(b))
-- @lacks rows=
EXPLAIN (VERBOSE, COSTS off)
SELECT CASE b WHEN 1 THEN CAST(a AS TEXT) ELSE c || 'x' END, a + 1 BETWEEN 2 AND 3, coalesce(a, abs(b)) FROM t;

-- A line break in a constant or a name stays text.
-- @contains 'a\x0ab'
EXPLAIN SELECT * FROM t WHERE c = 'a
b';
-- @contains "Filter": "(c = 'a\"\\\u000ab')"
EXPLAIN (FORMAT JSON) SELECT * FROM t WHERE c = 'a"\
b';

-- @with max_parallel_workers_per_gather=0
-- @contains (actual rows=500 loops=1)
-- @contains Rows Removed by Filter: 4500
-- @contains Peak Memory:
-- @contains From Fallback: 0kB
-- @contains Execution Time:
-- @lacks Hint
-- @lacks Parallel
EXPLAIN (ANALYZE, TIMING off) SELECT * FROM t WHERE b = 3;

-- @with parallel_setup_cost=0, parallel_tuple_cost=0, morsel_size=100
-- @contains Gather Merge
-- @contains Workers Launched: 1
-- @contains Sort Key: x.c DESC NULLS FIRST, y.b
-- @contains Sort Method:
-- @contains Parallel Hash Join
-- @contains Parallel Seq Scan on t x
-- @contains Batches: 1
EXPLAIN ANALYZE SELECT * FROM t x JOIN t y USING (a) ORDER BY x.c DESC NULLS FIRST, y.b;

-- @with work_mem=64kB
-- @contains Sort Method: external merge  Disk:
-- @contains Merge Passes:
-- @contains Hint: To avoid the spill: SET work_mem = '
EXPLAIN ANALYZE SELECT * FROM t ORDER BY c;

-- @contains HashAggregate
-- @contains Group Key: b
-- @contains Filter: (count(*) > 1)
EXPLAIN SELECT b, count(*) FROM t GROUP BY b HAVING count(*) > 1;

-- @contains SubPlan 1
-- @contains Filter: (u.a < $1)
-- @contains loops=3)
-- @contains (never executed)
EXPLAIN ANALYZE
SELECT CASE WHEN a > 0 THEN (SELECT max(u.a) FROM t u WHERE u.a < t.a) ELSE (SELECT min(b) FROM t v WHERE v.b > t.a) END
FROM t WHERE a <= 3;

-- @contains Recursive Union on r
-- @contains WorkTable Scan
EXPLAIN WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r;

-- @contains "Node Type": "ModifyTable"
-- @contains "Operation": "Insert"
-- @contains "Actual Rows": 7
-- @contains "Execution Time":
EXPLAIN (ANALYZE, FORMAT JSON) CREATE TABLE copied AS SELECT * FROM t WHERE a <= 7;

-- @file semicolons.csv x;y\n1;2\n
-- @contains Foreign Scan on
-- @contains Dialect: delimiter => ';'
EXPLAIN SELECT * FROM '$SCRATCH/semicolons.csv';

-- @contains Output: (a + 1)
-- @contains self=
EXPLAIN ANALYZE VERBOSE SELECT a + 1 FROM t;

-- @refuse no such EXPLAIN option: colour
EXPLAIN (colour) SELECT 1;
-- @refuse text or json
EXPLAIN (FORMAT xml) SELECT 1;
-- @refuse on or off
EXPLAIN (COSTS sometimes) SELECT 1;
