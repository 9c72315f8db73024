-- Windows that need no sort: aggregates over whole partitions of many rows, and row_number() OVER ().
-- @large
CREATE TABLE t (id INTEGER, k, name TEXT COLLATE NOCASE, v);
INSERT INTO t SELECT value, CASE value % 5 WHEN 0 THEN NULL WHEN 1 THEN value % 7 * 1.0 ELSE value % 7 END,
                     CASE value % 2 WHEN 0 THEN 'Name ' ELSE 'NAME ' END || (value % 11),
                     CASE WHEN value % 9 > 0 THEN value % 101 END
FROM generate_series(1, 10500);

-- @contains HashAggregate
-- @lacks WindowAgg
-- @lacks window input
EXPLAIN SELECT id, sum(v) OVER (PARTITION BY k) FROM t;
SELECT id, k, sum(v) OVER w, count(*) FILTER (WHERE v > 50) OVER w, max(lower(name)) OVER w FROM t
WINDOW w AS (PARTITION BY k);
SELECT sum(id * n), sum(a) FROM (SELECT id, count(v) OVER (PARTITION BY name, id % 3) AS n,
       avg(v) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS a FROM t);
SELECT DISTINCT total(v) OVER (GROUPS CURRENT ROW) FROM t;
SELECT count(*) OVER () FROM t WHERE id + 0 < 0 OR v <> v;

-- An input that is costly, or not the same twice, is stored.
-- @contains window input
EXPLAIN SELECT id, count(*) OVER (PARTITION BY k) FROM (SELECT * FROM t LIMIT 10400);
-- @row 1
SELECT abs(max(s) - total(r)) < 1e-6 FROM
    (SELECT r, total(r) OVER () AS s FROM (SELECT random() % 1000 AS r FROM t));
SELECT sum(id * s) FROM (SELECT a.id, sum(b.v + (SELECT min(v) + 1 FROM t)) OVER (PARTITION BY a.name) AS s
                         FROM t a JOIN t b USING (id));

-- So is one that a filter has thinned out.
-- @contains window input
EXPLAIN SELECT count(*) OVER () FROM generate_series(1, 1000000) WHERE value LIKE '%7%7%';

-- These frames are not the whole partition.
-- @contains WindowAgg
EXPLAIN SELECT sum(v) OVER (ROWS UNBOUNDED PRECEDING) FROM t;
-- @contains WindowAgg
EXPLAIN SELECT sum(v) OVER (RANGE CURRENT ROW EXCLUDE CURRENT ROW) FROM t;
-- @contains WindowAgg
EXPLAIN SELECT sum(v) OVER (ORDER BY k) FROM t;

-- @contains Sort Method
EXPLAIN ANALYZE SELECT row_number() OVER (ORDER BY k) FROM t;
-- @contains WindowAgg
-- @lacks Sort Method
EXPLAIN ANALYZE SELECT row_number() OVER () FROM t;
-- @with enable_fast_paths=off
-- @contains Sort Method
EXPLAIN ANALYZE SELECT row_number() OVER () FROM t;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET morsel_size = 500;
SELECT id, row_number() OVER () AS n FROM t WHERE v > 90 ORDER BY n;
SELECT sum(n * id) FROM (SELECT id, row_number() OVER () AS n FROM (SELECT * FROM t ORDER BY v, id));
SELECT a.id, n FROM t a JOIN (SELECT id, row_number() OVER () AS n FROM t WHERE v = 3) b USING (id);
SELECT id, row_number() OVER () FROM t WHERE id = 0 UNION ALL SELECT id, row_number() OVER () FROM t WHERE v = 1;
SELECT id, (SELECT max(n) FROM (SELECT row_number() OVER () AS n FROM t b WHERE b.id < a.id)) FROM t a WHERE id < 4;

-- It streams, so a LIMIT ends it.
-- @with enable_fast_paths=on
-- @row 1|1
-- @row 2|2
SELECT value, row_number() OVER () FROM generate_series(1, 1000000000000) LIMIT 2;
-- @with enable_fast_paths=on
-- @row 2
SELECT count(*) FROM (SELECT row_number() OVER () AS n FROM generate_series(1, 1000000000000)) WHERE n < 3;
SELECT id, n FROM (SELECT id, row_number() OVER () AS n FROM t WHERE v > 50) WHERE n = 3000;
