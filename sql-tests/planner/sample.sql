-- The conditions of a scan are measured on a sample of the table's rows. The sample is taken in
-- clusters of four neighbours, so a share that repeats every four rows is measured exactly.
-- @large
CREATE TABLE t AS SELECT value AS id, value % 4 AS q, nullif(value % 2, 0) AS odd,
    'a text that is too long to lie inline ' || (value % 4) AS s FROM generate_series(1, 32768);

-- A guess would be a fifth of the rows.
-- @contains (rows=8192)
EXPLAIN SELECT id FROM t WHERE s LIKE '%inline 3';
-- @contains (rows=24576)
EXPLAIN SELECT id FROM t WHERE q + 1 BETWEEN 2 AND 4;

-- Conditions that go together are not multiplied.
-- @contains (rows=8192)
EXPLAIN SELECT id FROM t WHERE q = 3 AND odd = 1 AND rowid % 4 IN (1, 3);

-- Whatever the executor can evaluate is measured.
-- @contains (rows=24576)
EXPLAIN SELECT id FROM t WHERE CASE WHEN q = 0 THEN 0 ELSE id END;
-- @contains (rows=24576)
EXPLAIN SELECT id FROM t WHERE coalesce(odd, q) > 0;

-- A condition that fails on the sample keeps its guess, here a half, and the others are measured.
-- @contains (rows=4096)
EXPLAIN SELECT id FROM t WHERE q = 3 AND abs(-9223372036854775807 - odd) + 1;
SELECT count(*) FROM t WHERE q = 2 AND CASE WHEN q = 2 THEN abs(-9223372036854775807 - odd) IS NULL END;
