-- Aggregates over frames.
CREATE TABLE t AS
SELECT value AS id, value % 3 AS g, nullif(value * 13 % 29, 4) AS k, nullif(value * 7 % 19, 2) - 5 AS v,
       value * 11 % 37 / 4.0 AS r, 'a rather long name ' || (value * 5 % 17) AS name
FROM generate_series(1, 300);

SELECT id, count(*) OVER (), sum(v) OVER (PARTITION BY g), avg(r) OVER (PARTITION BY k),
       max(name) OVER (PARTITION BY k) FROM t;
SELECT id, count(v) OVER w, sum(v) OVER w, total(r) OVER w, min(v) OVER w, max(name) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY k);

-- ROWS
SELECT id, count(*) OVER w, sum(v) OVER w, avg(r) OVER w, min(name) OVER w, max(v) OVER w, group_concat(v) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING);
SELECT id, sum(v) OVER w, max(r) OVER w, group_concat(v, g) OVER w
FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 5 PRECEDING);
SELECT id, sum(v) OVER w, min(name) OVER w, count(*) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING);
SELECT id, sum(v) OVER w, total(v) OVER w, count(*) OVER w, max(v) OVER w
FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 3 PRECEDING);
SELECT id, sum(v) OVER (ORDER BY id ROWS BETWEEN 9223372036854775807 PRECEDING AND 1000000 FOLLOWING),
       sum(v) OVER (ORDER BY id ROWS '2' PRECEDING), sum(v) OVER (ORDER BY id ROWS 2.0 PRECEDING) FROM t;

-- GROUPS
SELECT id, count(*) OVER w, sum(v) OVER w, min(r) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY k GROUPS BETWEEN 2 PRECEDING AND 1 FOLLOWING);
SELECT id, count(*) OVER w, max(name) OVER w
FROM t WINDOW w AS (ORDER BY k DESC, g GROUPS BETWEEN 3 PRECEDING AND 1 PRECEDING);
SELECT id, count(*) OVER (ORDER BY name GROUPS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM t;

-- RANGE, where only numbers have a distance.
SELECT id, count(*) OVER w, sum(v) OVER w, max(v) OVER w
FROM t WINDOW w AS (PARTITION BY g ORDER BY k RANGE BETWEEN 3 PRECEDING AND 1 FOLLOWING);
SELECT id, count(*) OVER w, min(v) OVER w
FROM t WINDOW w AS (ORDER BY k DESC NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 4 FOLLOWING);
SELECT id, count(*) OVER (ORDER BY k NULLS LAST RANGE BETWEEN 5 PRECEDING AND 2 PRECEDING),
       count(*) OVER (ORDER BY r RANGE BETWEEN 0.75 PRECEDING AND CURRENT ROW),
       count(*) OVER (ORDER BY id * 0.1 RANGE BETWEEN 0.3 PRECEDING AND 0.3 FOLLOWING),
       count(*) OVER (ORDER BY iif(g = 0, name, k) RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING)
FROM t;

-- EXCLUDE and FILTER
SELECT id, sum(v) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW),
       count(*) OVER (w GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP),
       max(name) OVER (w RANGE BETWEEN 2 PRECEDING AND CURRENT ROW EXCLUDE TIES),
       length(group_concat(name) OVER (w GROUPS 1 PRECEDING EXCLUDE TIES))
FROM t WINDOW w AS (PARTITION BY g ORDER BY k);
SELECT id, count(*) FILTER (WHERE v > 3) OVER w, sum(r) FILTER (WHERE k) OVER w,
       min(v) FILTER (WHERE g = 1) OVER (ORDER BY id), group_concat(id) FILTER (WHERE v < 0) OVER w
FROM t WINDOW w AS (ORDER BY id ROWS 4 PRECEDING);

-- Of equal extremes, a frame that loses rows yields the last, and any other the first.
SELECT id, max(x) OVER (ORDER BY id ROWS 2 PRECEDING), min(x) OVER (ORDER BY id),
       min(x) OVER (ORDER BY id ROWS 3 PRECEDING EXCLUDE CURRENT ROW)
FROM (SELECT id, iif(g = 1, 1.0, 1) AS x FROM t WHERE id < 9);

-- A sliding sum stays REAL once it has seen one, and adds text as numbers.
SELECT id, sum(CASE id WHEN 5 THEN 0.5 WHEN 2 THEN '7' WHEN 9 THEN '1.5x' ELSE id END)
    OVER (ORDER BY id ROWS 1 PRECEDING)
FROM t WHERE id < 15;
-- @error integer overflow
SELECT sum(9223372036854775807 - id) OVER (ORDER BY id) FROM t;

-- @row 1|2.5|1.75|1.0
-- @row 2|4.0|2.5|4.0
-- @row 3|9.0|6.5|9.0
-- @row 4|12.5|10.75|9.0
SELECT id, median(id * id) OVER w, percentile(id * id, 25) OVER w, percentile_disc(id * id, 0.5) OVER w
FROM t WHERE id < 5 WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) ORDER BY id;
-- @refuse input to median() is not numeric
SELECT median(name) OVER (ORDER BY id ROWS 1 PRECEDING) FROM t;

-- @error frame starting offset must be a non-negative integer
SELECT sum(v) OVER (ORDER BY id ROWS 1.5 PRECEDING) FROM t;
-- @error frame ending offset must be a non-negative number
SELECT sum(v) OVER (ORDER BY id RANGE BETWEEN CURRENT ROW AND -1 FOLLOWING) FROM t;
SELECT sum(v) OVER (ORDER BY id ROWS -1 PRECEDING) FROM t WHERE id < 0;

-- A sliding sum that has seen a REAL stays one, unless EXCLUDE is spelt out.
-- @row 0.5|0.5
-- @row 1.0|1
SELECT sum(column1) OVER (ORDER BY column1 ROWS CURRENT ROW),
    sum(column1) OVER (ORDER BY column1 ROWS CURRENT ROW EXCLUDE NO OTHERS) FROM (VALUES (0.5), (1)) ORDER BY 1;
-- Rows that no frame holds do not overflow it.
-- @row 1
SELECT max(s) = 1e308 FROM (SELECT sum(1e308) OVER (ROWS BETWEEN 2 FOLLOWING AND 2 FOLLOWING) AS s FROM generate_series(1, 4));

-- Beyond 2^53 a REAL offset rounds, but no edge is carried to the wrong side of the current row.
CREATE TABLE vast (x);
INSERT INTO vast VALUES (9007199254740992), (9007199254740993), (9007199254740995), (1700000000123456789),
    (1700000000123456790), (1700000000123456790), (-1700000000123456789), (9223372036854775807);
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 2.5 PRECEDING AND CURRENT ROW) FROM vast;
SELECT x, count(*) OVER (ORDER BY x DESC RANGE BETWEEN CURRENT ROW AND 0.5 FOLLOWING) FROM vast;
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 0.5 PRECEDING AND 2.5 FOLLOWING) FROM vast;
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 2.5 PRECEDING AND 0.5 PRECEDING) FROM vast;
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 0.5 FOLLOWING AND 2.5 FOLLOWING) FROM vast;
-- A REAL offset rounds even if it is whole.
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN CURRENT ROW AND 2.0 FOLLOWING) FROM vast;
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN '2.0' PRECEDING AND ' 2' FOLLOWING) FROM vast;
