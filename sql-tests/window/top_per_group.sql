-- Under a filter on the rank, the sort drops rows that cannot pass it.
CREATE TABLE t AS
SELECT value AS id, nullif(value % 40, 7) AS g, 'group ' || (value % 37) AS name,
       value * 1000003 % 211 * 44000000000000000 AS wide, nullif(value * 7919 % 101, 9) AS k,
       'a shared prefix ' || (value * 7919 % 5003) AS s
FROM generate_series(1, 5000);

-- @contains Rows Removed by Filter: 4920
-- @with enable_fast_paths=off
EXPLAIN ANALYZE SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM t) WHERE n <= 2;
-- @contains WindowAgg
-- @lacks Rows Removed by Filter: 4920
-- @with vector_size=64
EXPLAIN ANALYZE SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM t) WHERE n <= 2;
-- @with vector_size=64
-- @with enable_fast_paths=off
-- @contains Rows Removed by Filter: 4920
EXPLAIN ANALYZE SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM t) WHERE n <= 2;

SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY k DESC, id) AS n FROM t) WHERE n <= 2;
SELECT * FROM (SELECT id, rank() OVER (PARTITION BY g ORDER BY k) AS n FROM t) WHERE n < 4;
SELECT * FROM (SELECT id, rank() OVER (PARTITION BY name ORDER BY k * 0.5 DESC) AS n FROM t) WHERE n = 1;
SELECT * FROM (SELECT id, rank() OVER (PARTITION BY wide, g % 2 ORDER BY k) AS n FROM t) WHERE n <= 3;
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY s) AS n FROM t) WHERE n <= 3;
SELECT * FROM (SELECT id, row_number() OVER (ORDER BY k, id) AS n FROM t) WHERE n <= 60;
SELECT count(*) FROM (SELECT rank() OVER (PARTITION BY g ORDER BY k) AS n FROM t) WHERE n <= 100;
SELECT count(*) FROM (SELECT row_number() OVER (PARTITION BY id ORDER BY k) AS n FROM t) WHERE n <= 1;
SELECT count(*) FROM (SELECT row_number() OVER (PARTITION BY g) AS n FROM t) WHERE n <= 2;
