-- The column of generate_series has no affinity, but its bounds in WHERE are read as numbers.
-- The rows are those of the sqlite3 3.53 program; the library has no such function.
-- @row 1
SELECT count(*) FROM generate_series(0, 5) WHERE value = '2';
-- @row 1
SELECT count(*) FROM generate_series(0, 5) WHERE '2' = value;
-- @row 2
SELECT count(*) FROM generate_series(0, 5) WHERE value > '2' AND value % 2 = 1;
-- @row 4
SELECT count(*) FROM generate_series(0, 5) WHERE value <= strftime('%d', '2024-01-03');
-- @row 2
SELECT count(*) FROM generate_series(0, 5) WHERE value BETWEEN '1' AND '2.5';
-- @row 3
SELECT count(*) FROM generate_series(0, 5) WHERE value IN ('1', '2', 4);
-- @row 1
SELECT count(*) FROM generate_series(0, 5) WHERE value = 'abc';
-- @row 1
SELECT count(*) FROM generate_series(0, 5) WHERE value = x'32';
-- @row 0
SELECT count(*) FROM generate_series(0, 5) WHERE value < NULL;
-- @row 6
SELECT count(*) FROM generate_series(0, 5) WHERE value <> '2';
-- @row 0
SELECT count(*) FROM generate_series(0, 5) WHERE +value = '2';
-- @row 6
SELECT count(*) FROM generate_series(0, 5) WHERE value > '3' OR value < '1';
-- @row 0
SELECT sum(value = '2') FROM generate_series(0, 5);

CREATE TABLE t(a TEXT);
INSERT INTO t VALUES ('2');
-- @row 2|2
SELECT a, s.value FROM t, generate_series(0, 5) s WHERE s.value = '2';
-- @row 0
SELECT count(*) FROM generate_series(0, 5), t WHERE value = a;
-- @row 0
SELECT count(*) FROM t LEFT JOIN generate_series(0, 5) ON 1 WHERE value = '2';
