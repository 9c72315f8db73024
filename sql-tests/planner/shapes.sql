-- The plans that the optimiser chooses, each beside its answer.
-- @large
CREATE TABLE fact AS SELECT value AS id, value % 1000 AS d, value % 7 AS e, value % 100 AS v
    FROM generate_series(1, 30000);
CREATE TABLE dim AS SELECT value AS d, value % 10 AS kind, 'name ' || value AS name FROM generate_series(0, 899);
CREATE TABLE tag AS SELECT value AS kind, 'tag ' || value AS label FROM generate_series(0, 9);

-- @contains Nested Loop
EXPLAIN SELECT count(*) FROM tag, dim;

-- No order of FROM leads to a product, and the big table is never built.
-- @lacks Nested Loop
-- @contains Hash Cond: (fact.d = dim.d)
EXPLAIN SELECT count(*) FROM tag, fact, dim WHERE dim.d = fact.d AND tag.kind = dim.kind AND label = 'tag 3';

-- A constant passes along equalities, and conditions through groups and appends.
-- @contains (dim.d = 5)
EXPLAIN SELECT * FROM fact JOIN dim USING (d) WHERE fact.d = 5;
-- @contains (dim.d < 5)
EXPLAIN SELECT * FROM fact LEFT JOIN dim USING (d) WHERE fact.d < 5;
-- @contains (fact.d = 5)
-- @contains ((dim.d + 1) = 5)
EXPLAIN SELECT * FROM (SELECT d AS k FROM fact GROUP BY d UNION ALL SELECT d + 1 FROM dim) WHERE k = 5;
-- @lacks Nested Loop
-- @contains ((dim.kind = 1) OR (dim.kind = 2))
EXPLAIN SELECT count(*) FROM fact, dim WHERE (fact.d = dim.d AND kind = 1 AND e = 1) OR (fact.d = dim.d AND kind = 2 AND e = 3);

-- Outer joins that need not be.
-- @contains Left Join
EXPLAIN SELECT count(kind) FROM fact LEFT JOIN dim USING (d);
-- @lacks Left Join
EXPLAIN SELECT count(*) FROM fact LEFT JOIN dim USING (d) WHERE kind > 2;
-- @contains Hash Anti Join
EXPLAIN SELECT count(*) FROM fact LEFT JOIN dim USING (d) WHERE dim.d IS NULL;
SELECT count(*) FROM fact LEFT JOIN dim USING (d) WHERE dim.d IS NULL;
SELECT count(*) FROM dim LEFT JOIN fact ON fact.id = dim.d * 40 WHERE fact.id IS NULL;
SELECT count(*), max(name) FROM fact LEFT JOIN dim USING (d) WHERE dim.d IS NULL;

-- Subqueries become joins, built on their smaller side.
-- @contains Hash Semi Join
EXPLAIN SELECT count(*) FROM fact WHERE d IN (SELECT d FROM dim);
-- @contains Hash Right Anti Join
EXPLAIN SELECT count(*) FROM dim WHERE NOT EXISTS (SELECT 1 FROM fact WHERE fact.d = dim.d);
-- @lacks SubPlan
EXPLAIN SELECT name, (SELECT count(*) FROM fact WHERE fact.d = dim.d) FROM dim;
-- @with enable_fast_paths=off
-- @contains SubPlan
EXPLAIN SELECT name, (SELECT count(*) FROM fact WHERE fact.d = dim.d) FROM dim;

-- What is spelt twice is computed once.
CREATE VIEW totals AS SELECT d, sum(v) AS total FROM fact GROUP BY d;
-- @contains common subquery
EXPLAIN SELECT d FROM totals WHERE total = (SELECT max(total) FROM totals);
SELECT d FROM totals WHERE total = (SELECT max(total) FROM totals);
SELECT count(*), sum(a.total - c.total) FROM totals a JOIN totals b ON b.d = a.d + 1 JOIN totals c ON c.d = b.d + 1;
-- @lacks common subquery
EXPLAIN SELECT d FROM totals WHERE d < 9 AND total = (SELECT max(total) FROM totals);
SELECT (SELECT sum(v) FROM fact), (SELECT sum(e) FROM fact), (SELECT sum(DISTINCT v) FROM fact), (SELECT sum(v) FROM fact);
SELECT e, sum(v * d), avg(v * d), sum(v * d * 2) FILTER (WHERE v * d > 5) FROM fact GROUP BY e;

-- A result that is no key is computed only for the rows within the limit.
SELECT id, -v AS key, printf('%05d', d), (SELECT name FROM dim WHERE dim.d > fact.d) FROM fact ORDER BY key, id LIMIT 3;
SELECT * FROM (SELECT id, v + d AS total FROM fact ORDER BY -id LIMIT 20 OFFSET 5) WHERE total % 4 = 0;

-- Parallel plans, by cost.
-- @lacks Gather
EXPLAIN SELECT count(*) FROM tag;
-- @with parallel_setup_cost=0, parallel_tuple_cost=0
-- @contains Gather Merge
EXPLAIN SELECT * FROM tag ORDER BY label LIMIT 2;
-- @with parallel_setup_cost=0, parallel_tuple_cost=0, max_parallel_workers_per_gather=0
-- @lacks Gather
EXPLAIN SELECT * FROM tag;
-- @contains Gather
EXPLAIN SELECT sum(value) FROM generate_series(1, 10000000);
-- @lacks Gather
EXPLAIN SELECT value FROM generate_series(1, 10000000);
