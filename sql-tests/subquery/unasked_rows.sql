-- A subquery raises no error for a row that no outer row asks for. Here that is the last row of b.
CREATE TABLE a AS SELECT value AS id, value % 40 AS k, value AS t FROM generate_series(1, 200);
CREATE TABLE b AS SELECT value % 40 AS k, value AS t, json_object('v', value % 7) AS j, value AS big, value AS small
    FROM generate_series(1, 300);
INSERT INTO b VALUES (99, 998, '{}', 9223372036854775807, 1), (99, 999, '{"v":', 9223372036854775807, 1);

-- Running totals.
SELECT sum((SELECT sum(j ->> 'v') FROM b WHERE b.t <= a.t)) FROM a;
SELECT sum((SELECT sum(big) FROM b WHERE b.t <= a.t)) FROM a;
SELECT sum((SELECT sum(big + 0) FROM b WHERE b.k = a.k AND b.t <= a.t)) FROM a;
SELECT sum((SELECT max(abs(-big - 1)) FROM b WHERE b.t <= a.t)) FROM a;

-- The first row of an order.
SELECT sum((SELECT t FROM b WHERE b.t <= a.t ORDER BY j ->> 'v', t LIMIT 1)) FROM a;

-- Compounds, windows, limits, joins and an OR.
SELECT count(*) FROM a WHERE id % 7 IN (SELECT j ->> 'v' FROM b WHERE b.k = a.k UNION SELECT 9 FROM b WHERE b.k = a.k);
SELECT sum((SELECT sum(x) FROM (SELECT big AS x FROM b WHERE b.k = a.k UNION ALL SELECT 1 FROM b WHERE b.k = a.k))) FROM a;
SELECT sum((SELECT max(s) FROM (SELECT sum(big) OVER (ORDER BY t) AS s FROM b WHERE b.k = a.k))) FROM a;
SELECT count(*) FROM a WHERE id % 7 IN (SELECT j ->> 'v' FROM b WHERE b.k = a.k LIMIT 20);
SELECT count(*) FROM a WHERE EXISTS (SELECT 1 FROM (SELECT sum(big) AS s FROM b WHERE b.k = a.k) WHERE s > 1100);
SELECT count(*) FROM a WHERE id % 7 IN (SELECT j ->> 'v' FROM b LEFT JOIN a c ON c.id = a.id WHERE b.k = a.k);
SELECT sum((SELECT sum(j ->> 'v') FROM b WHERE b.k = a.k OR b.t = a.t)) FROM a;

-- @contains SubPlan
EXPLAIN SELECT (SELECT sum(big) FROM b WHERE b.t <= a.t) FROM a;

-- Sums that cannot overflow still run once, and so does the choice of a row whose document is read afterwards.
-- @lacks SubPlan
EXPLAIN SELECT (SELECT sum(small * abs(k - 5)) + total(big) + sum(big * 1.0) FROM b WHERE b.t <= a.t) FROM a;
-- @lacks SubPlan
EXPLAIN SELECT (SELECT j ->> 'v' FROM b WHERE b.t <= a.t ORDER BY t DESC LIMIT 1) FROM a;
-- @lacks SubPlan
EXPLAIN WITH daily AS (SELECT t, sum(small) AS s, count(*) AS n FROM b GROUP BY t)
    SELECT (SELECT sum(s) + sum(n) FROM daily WHERE daily.t <= a.t) FROM a;
