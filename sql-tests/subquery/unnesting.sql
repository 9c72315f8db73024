-- Subqueries give the same answers as joins and as subplans; the configurations run them both ways.
CREATE TABLE o(id INT, k INT, v INT);
INSERT INTO o VALUES (1, 1, 10), (2, 1, 11), (3, 2, 20), (4, 3, NULL), (5, NULL, 10), (6, 9, 90), (7, 9, NULL);
CREATE TABLE i(k INT, v INT, s TEXT);
INSERT INTO i VALUES (1, 10, '10'), (1, 12, 'b'), (2, NULL, 'c'), (2, 21, '20'), (3, 30, 'e'), (NULL, 10, 'f');

SELECT id FROM o WHERE EXISTS (SELECT * FROM i WHERE i.k = o.k);
SELECT id FROM o WHERE NOT EXISTS (SELECT * FROM i WHERE i.k = o.k AND i.v <> o.v);
SELECT id FROM o WHERE NOT EXISTS (SELECT * FROM i WHERE i.k IS o.k AND o.v > 10);
SELECT id FROM o WHERE EXISTS (SELECT max(v) FROM i WHERE i.k = o.k);
SELECT id FROM o WHERE EXISTS (SELECT DISTINCT v FROM i WHERE i.k = o.k GROUP BY s ORDER BY 1 LIMIT 1);
SELECT id FROM o WHERE EXISTS (SELECT 1 FROM i WHERE i.k = o.k LIMIT 0);
SELECT id FROM o WHERE EXISTS (SELECT 1 FROM i WHERE i.k = o.k LIMIT 1 OFFSET 1);
SELECT id FROM o WHERE EXISTS (SELECT 1 FROM i WHERE i.k = o.k GROUP BY k HAVING count(*) > 1);
SELECT id FROM o WHERE EXISTS (SELECT 1 FROM i WHERE i.k > o.k);
SELECT id, EXISTS (SELECT 1 FROM i WHERE i.k = o.k) FROM o WHERE id = 6 OR NOT EXISTS (SELECT 1 FROM i WHERE i.v = o.v);

SELECT id FROM o WHERE v IN (SELECT v FROM i);
SELECT id FROM o WHERE v IN (SELECT s FROM i);
SELECT id FROM o WHERE v NOT IN (SELECT v FROM i);
SELECT id FROM o WHERE v IN (SELECT v FROM i WHERE i.k = o.k);
SELECT id FROM o WHERE v IN (SELECT v FROM i WHERE i.k >= o.k);
SELECT id FROM o WHERE v NOT IN (SELECT v FROM i WHERE i.k = o.k);
SELECT id FROM o WHERE 10 NOT IN (SELECT v FROM i WHERE i.k = o.k);
SELECT id FROM o WHERE v IN (SELECT v + o.id - 1 FROM i WHERE i.k = o.k);
SELECT id FROM o WHERE id = 3 OR v IN (SELECT v FROM i WHERE i.k = o.k);
SELECT id FROM o WHERE NOT (id = 3 AND v IN (SELECT v FROM i WHERE i.k = o.k));
SELECT id, v IN (SELECT v FROM i WHERE i.k = o.k) FROM o;

-- A group that the join does not find is one of no rows.
SELECT id, (SELECT count(*) FROM i WHERE i.k = o.k), (SELECT total(v) + 1 FROM i WHERE i.k = o.k) FROM o;
SELECT id FROM o WHERE (SELECT count(v) FROM i WHERE i.k = o.k) = 0;
-- A group that it does find keeps its NULL, as total() gives over both infinities.
CREATE TABLE infinities(k INT, x REAL);
INSERT INTO infinities VALUES (1, 9e999), (1, -9e999), (2, 9e999), (3, NULL);
SELECT id, (SELECT total(x) FROM infinities f WHERE f.k = o.k) FROM o;
SELECT id, (SELECT total(DISTINCT x) IS NULL FROM infinities f WHERE f.k = o.k) FROM o;
SELECT id, 0.0 IN (SELECT total(x) FROM infinities f WHERE f.k = o.k) FROM o;
SELECT id FROM o WHERE v < (SELECT avg(v) FROM i WHERE i.k = o.k);
SELECT id, (SELECT coalesce(max(v), -o.id) FROM i WHERE i.k = o.k AND o.id > 1) FROM o;
SELECT id, (SELECT count(*) FROM i WHERE i.k = o.k HAVING count(*) > 1) FROM o;
SELECT id, (SELECT count(*) FROM i WHERE i.k = o.k GROUP BY k) FROM o;
SELECT id, (SELECT count(*) FROM i WHERE i.k = o.k AND i.v > o.v) FROM o;
SELECT id, (SELECT sum(i.v * o.id) FROM i WHERE i.k = o.k) FROM o;
SELECT id, (SELECT count(*) FROM i WHERE i.s = o.v) FROM o;
SELECT id, (SELECT s FROM i WHERE i.k = o.k), (SELECT 1 FROM i WHERE i.k = o.k) FROM o;
SELECT id, (SELECT s FROM i WHERE i.k = o.k ORDER BY v DESC LIMIT 1) FROM o;
SELECT k, sum((SELECT count(*) FROM i WHERE i.v = o.v)), (SELECT max(v) FROM i WHERE i.k = o.k) FROM o GROUP BY k;
SELECT id FROM o ORDER BY (SELECT min(v) FROM i WHERE i.k = o.k), id;

-- Values that reach in from two levels out, and through FROM.
SELECT id FROM o WHERE EXISTS (SELECT 1 FROM i WHERE i.k = o.k AND EXISTS (SELECT 1 FROM i AS j WHERE j.v = o.v AND j.k = i.k));
SELECT id, (SELECT max((SELECT count(*) FROM i AS j WHERE j.v = o.v OR j.k = i.k)) FROM i) FROM o;
SELECT id, (SELECT sum(x) FROM (SELECT v + o.id AS x FROM i WHERE i.k = o.k)) FROM o;
SELECT id, (SELECT count(x) FROM i LEFT JOIN (SELECT o.id AS x) ON i.k = o.k) FROM o;
SELECT id, (SELECT count(*) FROM (SELECT v FROM i WHERE k = o.k UNION SELECT o.v)) FROM o;
SELECT id, s FROM o LEFT JOIN i ON i.k = o.k AND i.v = (SELECT max(v) FROM i AS j WHERE j.k = o.k);
SELECT id FROM o ORDER BY id LIMIT (SELECT count(*) FROM i WHERE k = 1) OFFSET (SELECT 1);

-- A big uncorrelated NOT IN is a join that minds NULLs.
CREATE TABLE big AS SELECT nullif(value, 7) AS n FROM generate_series(1, 21000);
SELECT id, v IN (SELECT n FROM big), -v IN (SELECT n FROM big), v NOT IN (SELECT n FROM big WHERE n > 20) FROM o;
SELECT id FROM o WHERE v NOT IN (SELECT n FROM big WHERE n < 0);
-- @contains Mark Join
EXPLAIN SELECT id FROM o WHERE v NOT IN (SELECT n FROM big);

-- @error sub-select returns 2 columns - expected 1
SELECT (SELECT k, v FROM i);

-- A subquery in ON is joined to the side that it names.
-- @lacks SubPlan
EXPLAIN SELECT id, s FROM o LEFT JOIN i ON i.k = o.k AND i.v = (SELECT max(v) FROM i AS j WHERE j.k = o.k);
-- @with enable_fast_paths=off
-- @contains SubPlan
EXPLAIN SELECT id, s FROM o LEFT JOIN i ON i.k = o.k AND i.v = (SELECT max(v) FROM i AS j WHERE j.k = o.k);
SELECT id, s FROM o FULL JOIN i ON i.k = o.k AND NOT EXISTS (SELECT 1 FROM i AS j WHERE j.k = i.k AND j.v > i.v);
SELECT id, s FROM o LEFT JOIN i ON EXISTS (SELECT 1 FROM i AS j WHERE j.k = o.k AND j.v = i.v);
SELECT id, sum((SELECT count(*) FROM i WHERE i.k = o.k)) OVER (ORDER BY id) FROM o;

-- Rows that were put in order stay in it.
-- @row 9,9,3,2,1,1
SELECT group_concat(k) FROM (SELECT k FROM o ORDER BY k DESC) AS sorted
    WHERE NOT EXISTS (SELECT 1 FROM big WHERE n = sorted.k + 20995 AND n < 9);
