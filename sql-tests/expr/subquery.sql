-- Subqueries that stay expressions, because they are uncorrelated or not correlated by equality.
CREATE TABLE o(id INTEGER, k INTEGER, s TEXT, v);
INSERT INTO o SELECT value, nullif(value % 12, 11), 'a name of some length ' || (value % 5),
    CASE value % 3 WHEN 0 THEN 1 WHEN 1 THEN 1.0 ELSE '1' END
FROM generate_series(1, 120);
CREATE TABLE i(k INTEGER, s TEXT);
INSERT INTO i SELECT nullif(value * 2, 8), 'a name of some length ' || value FROM generate_series(0, 5);
CREATE TABLE empty(k INTEGER);

SELECT id, k + (SELECT max(k) FROM i), (SELECT s FROM i ORDER BY s DESC), (SELECT k FROM empty),
    EXISTS (SELECT 1 FROM i), EXISTS (SELECT 1 FROM empty)
FROM o;
SELECT id, k IN (SELECT k FROM i), k NOT IN (SELECT k FROM i WHERE k < 7), k IN (SELECT k FROM empty),
    s IN (SELECT s FROM i WHERE k > 2), v IN (SELECT k / 2 FROM i), 4 IN (SELECT k FROM i)
FROM o;

SELECT id, (SELECT count(*) FROM i WHERE i.k < o.k), (SELECT max(i.s) FROM i WHERE i.s < o.s),
    EXISTS (SELECT 1 FROM i WHERE i.k > o.k + 5)
FROM o;
SELECT id, k IN (SELECT i.k FROM i WHERE i.k + 3 > o.id % 20 OR o.id % 7 = 0),
    k NOT IN (SELECT i.k FROM i WHERE i.s > o.s)
FROM o;
SELECT id, (SELECT sum((SELECT count(*) FROM i b WHERE b.k < a.k AND b.k < o.k)) FROM i a) FROM o;

-- A remembered answer for 1 must not serve 1.0.
SELECT id, (SELECT typeof(o.v) || count(*) FROM i WHERE i.k > o.v) FROM o;

-- More distinct arguments than a small work_mem remembers.
SELECT sum((SELECT count(*) FROM i WHERE i.k < value % 1500 - 700)) FROM generate_series(1, 3000);

SELECT id, CASE WHEN id < 0 THEN (SELECT abs(k - k - 9223372036854775807 - 1) FROM i) END FROM o;
-- @error integer overflow
SELECT CASE WHEN id = 100 THEN (SELECT abs(k - k - 9223372036854775807 - 1) FROM i) END FROM o;

-- @row 1|120
SELECT count(DISTINCT (SELECT random())), count(DISTINCT (SELECT random() / 2 + length(s))) FROM o;
