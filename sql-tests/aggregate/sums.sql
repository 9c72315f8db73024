-- count, sum, total and avg: result types, text operands, overflow and rounding.
CREATE TABLE empty(x INTEGER);
SELECT count(*), count(x), sum(x), total(x), avg(x), min(x), max(x) FROM empty;
SELECT x, count(*) FROM empty GROUP BY x;
SELECT count(*), count(NULL), sum(NULL), total(NULL), avg(NULL), min(NULL);

-- One column for each kind of accumulator, with and without NULLs.
CREATE TABLE n AS
SELECT value AS id, value % 7 AS g, value % 11 - 5 AS small,
       nullif(value % 5, 0) AS holey,
       CASE WHEN value % 7 <> 3 THEN value END AS absent,
       (value % 2 * 2 - 1) * 4000000000000000000 + value AS huge,
       value / 8.0 AS r,
       CASE WHEN value % 3 > 0 THEN -value / 4.0 END AS holey_r,
       CASE WHEN value % 7 < 2 AND value % 5 = 0 THEN value + 0.25
            WHEN value % 13 > 0 THEN value END AS mixed,
       CASE WHEN value % 7 = 1 THEN 0.5 ELSE 9007199254740993 / 3 END AS wide_mixed
FROM generate_series(1, 2100);
SELECT count(*), count(small), count(holey), count(absent), count(holey_r), count(mixed) FROM n;
SELECT sum(small), sum(holey), sum(huge), sum(r), sum(holey_r), sum(mixed), sum(wide_mixed) FROM n;
SELECT avg(small), avg(holey), avg(r), avg(holey_r), avg(mixed), total(small), total(mixed) FROM n;
SELECT sum(mixed), sum(wide_mixed) FROM n WHERE g > 1;
SELECT sum(small), sum(r), sum(mixed), sum(huge), avg(small), total(small) FROM n WHERE id % 9 > 9;
SELECT g, count(*), count(holey), count(absent), count(holey_r), count(mixed) FROM n GROUP BY g;
SELECT g, sum(small), sum(holey), sum(absent), sum(huge), sum(r), sum(holey_r), sum(mixed),
       sum(wide_mixed)
FROM n GROUP BY g;
SELECT g, avg(small), avg(holey), avg(absent), avg(r), avg(holey_r), avg(mixed), total(absent),
       total(mixed)
FROM n GROUP BY g;
SELECT id % 501 AS k, count(holey), sum(small), sum(holey), sum(r), sum(holey_r), sum(mixed),
       avg(mixed)
FROM n GROUP BY k;
SELECT g, sum(1), sum(2.5), sum(NULL), count(1), avg(3), sum(g) FROM n GROUP BY g;

-- Text that is wholly an integer adds as one, and any other text or BLOB as a REAL.
CREATE TABLE t(g, v);
INSERT INTO t VALUES (1, '3'), (1, ' 4 '), (1, 5), (2, '3.0'), (2, 1), (3, '3x'), (3, 1), (4, 'x'),
    (5, x'37'), (5, 1), (6, NULL), (7, '1e2'), (8, ''), (9, '9223372036854775808');
SELECT g, count(v), sum(v), total(v), avg(v) FROM t GROUP BY g;
SELECT count(v), sum(v), total(v), avg(v) FROM t WHERE g < 9;

CREATE TABLE edge(g, i);
INSERT INTO edge VALUES (1, 9223372036854775807), (1, 1), (2, -9223372036854775807), (2, -1),
    (3, 9223372036854775807), (3, 1), (3, -2), (4, -9223372036854775807), (4, -2);
-- @error integer overflow
SELECT sum(i) FROM edge WHERE g = 1;
-- @error integer overflow
SELECT g, sum(i) FROM edge WHERE g IN (2, 4) GROUP BY g;
SELECT sum(i) FROM edge WHERE g = 2;
SELECT g, total(i), avg(i) FROM edge GROUP BY g;
-- SQLite fails here, because its running sum overflows.
-- @row 9223372036854775806
SELECT sum(i) FROM edge WHERE g = 3;

-- @row Inf|-Inf|NULL|NULL|Inf
SELECT sum(abs(column1)), sum(-abs(column1)), sum(column1), total(column1), avg(abs(column1))
FROM (VALUES (1e999), (1.0), (-1e999));

-- Rounding errors are carried, whatever the order of adding.
-- @row 1000.0
SELECT sum(CASE value WHEN 1 THEN 1e17 WHEN 1002 THEN -1e17 ELSE 1.0 END)
FROM generate_series(1, 1002);
-- @row 0|1|1
-- @row 1|1|1
SELECT value % 2 AS g, sum(0.1) = 300, avg(0.1) = 0.1 FROM generate_series(1, 6000)
GROUP BY g ORDER BY g;
-- @row 0.5
SELECT sum(column1) FROM (VALUES (9007199254740993), (0.5), (-9007199254740993));

-- Values that cancel in turn do not overflow, though every other one of them would.
CREATE TABLE huge AS SELECT iif(value % 2, 1e308, -1e308) AS x, value / 2001 AS g FROM generate_series(1, 4000);
-- @with max_parallel_workers_per_gather=0
-- @row 0.0|0.0|0.0
SELECT total(x), sum(x), avg(x) FROM huge;
-- @with max_parallel_workers_per_gather=0
-- @row 0|0.0
-- @row 1|0.0
SELECT g, total(x) FROM huge GROUP BY g ORDER BY g;
