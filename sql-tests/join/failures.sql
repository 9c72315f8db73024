-- An error or a LIMIT while other threads are in mid-flight; the next statement works.
CREATE TABLE t AS SELECT value AS id, printf('%030d', value) AS pad FROM generate_series(1, 5000);

-- A Gather beneath a LIMIT, on a thread that another's error stops.
-- @error integer overflow
SELECT sum(abs(x)) FROM (
    SELECT * FROM (SELECT id AS x FROM t WHERE pad LIKE '%77' LIMIT 1000)
    UNION ALL SELECT -9223372036854775807 - (id = 40) FROM t);

-- In the build, in the probe and in the residual.
-- @error integer overflow
SELECT max(a.pad), max(b.pad) FROM t a JOIN t b ON a.id = abs(-9223372036854775807 - (b.id = 4000));
-- @error integer overflow
SELECT max(b.pad), max(abs(-9223372036854775807 - (a.id + b.id = 8000))) FROM t a JOIN t b USING (id);
-- @error integer overflow
SELECT max(b.pad) FROM t a LEFT JOIN t b ON a.id = b.id AND abs(-9223372036854775807 - (a.id + b.id = 8000));

SELECT count(*) FROM (SELECT a.pad, b.pad FROM t a FULL JOIN t b ON a.id = b.id + 2500 LIMIT 3000);
