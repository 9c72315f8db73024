-- UNION ALL runs its inputs side by side, and still gives each one's rows before the next one's.
CREATE TABLE t AS SELECT value AS id, value % 90 AS k FROM generate_series(1, 2000);

-- @with parallel_tuple_cost=0, parallel_setup_cost=0
-- @contains Parallel Append
EXPLAIN ANALYZE SELECT id FROM t UNION ALL SELECT k FROM t;

SELECT group_concat(id) FROM (SELECT id FROM t WHERE k < 9 UNION ALL SELECT 'a' UNION ALL
                              SELECT k FROM t WHERE k > 99 UNION ALL SELECT -id / 2.0 FROM t);
SELECT * FROM (SELECT id FROM t LIMIT 5) UNION ALL SELECT * FROM (SELECT id FROM t ORDER BY k, id LIMIT 700)
UNION ALL SELECT count(*) FROM t GROUP BY k;

-- Inputs with rounds of their own: a full join emits its unmatched rows in one.
SELECT 0, 0 UNION ALL SELECT a.id, b.id FROM t a FULL JOIN t b ON a.id = b.id + 1500
UNION ALL SELECT id, k FROM t UNION ALL SELECT a.id, b.id FROM t a FULL JOIN t b ON a.id = b.k;

SELECT * FROM generate_series(10, 1, -4) UNION ALL SELECT * FROM generate_series(5, 4)
UNION ALL SELECT * FROM generate_series(1, 10, 4);
-- @row 9223372036854775806
-- @row 9223372036854775807
SELECT value FROM generate_series(9223372036854775806, 9223372036854775807);
-- @row -9223372036854775808
-- @row -1
-- @row 9223372036854775806
SELECT value FROM generate_series(-9223372036854775808, 9223372036854775807, 9223372036854775807);
