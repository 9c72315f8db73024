-- Every kind of join, built on either side, with and without a residual.
CREATE TABLE big AS
SELECT value AS id, nullif(value * 7 % 2500, 14) AS k, printf('%020d', value % 1800) AS t
FROM generate_series(1, 4000);
CREATE TABLE small AS
SELECT value AS id, nullif(value % 1100 * 3, 9) AS k, printf('%020d', value * 2) AS t,
       CASE value % 3 WHEN 0 THEN value WHEN 1 THEN 'text' END AS anything
FROM generate_series(1, 1600);
CREATE TABLE empty(id INTEGER, k INTEGER);

SELECT big.id, small.id, small.t, anything FROM big LEFT JOIN small USING (k);
SELECT big.id, small.id, big.t FROM small LEFT JOIN big USING (k);
SELECT big.id, small.id FROM big LEFT JOIN small USING (t);
SELECT big.id, small.id FROM big LEFT JOIN small ON big.k = small.k AND big.id % 3 < small.id % 5;
SELECT big.id, small.id, k FROM big RIGHT JOIN small USING (k);
SELECT big.id, small.id, k, anything FROM big FULL JOIN small USING (k);
SELECT big.id, small.id FROM big FULL JOIN small ON big.t = small.t AND big.id > small.id;
SELECT count(*) FROM big LEFT JOIN small USING (k);
SELECT count(*) FROM big FULL JOIN small USING (k);

SELECT id FROM big WHERE EXISTS (SELECT 1 FROM small WHERE small.k = big.k);
SELECT id FROM big WHERE NOT EXISTS (SELECT 1 FROM small WHERE small.k = big.k);
SELECT id FROM small WHERE k IN (SELECT k FROM big);
SELECT id FROM small WHERE t IN (SELECT t FROM big);
SELECT id FROM small WHERE id < 300 AND NOT EXISTS (SELECT 1 FROM big WHERE small.k = big.k);
SELECT id FROM small WHERE id < 300 AND EXISTS (SELECT 1 FROM big WHERE small.t = big.t AND big.id > 3000);
SELECT id FROM big WHERE id < 900 AND EXISTS (SELECT 1 FROM small WHERE small.k = big.k AND small.id > big.id);
SELECT id FROM big WHERE k NOT IN (SELECT k FROM small);
SELECT id FROM big WHERE k NOT IN (SELECT k FROM small WHERE k IS NOT NULL);
SELECT id, k IN (SELECT k FROM small), k IN (SELECT k FROM small WHERE k > 9), k IN (SELECT k FROM empty) FROM big;

SELECT count(*) FROM big JOIN empty USING (k);
SELECT big.id FROM big RIGHT JOIN empty ON 1 UNION ALL SELECT 1;
SELECT id FROM empty WHERE NOT EXISTS (SELECT 1 FROM big WHERE big.k = empty.k);
SELECT big.id, empty.id FROM big LEFT JOIN empty USING (k);
SELECT small.id, empty.id FROM empty FULL JOIN small USING (k);

-- @contains Nested Loop
EXPLAIN SELECT big.id, small.id FROM big JOIN small ON big.k < small.id - 1590;
SELECT big.id, small.id FROM big JOIN small ON big.k < small.id - 1590 WHERE big.id < 400 AND small.id > 1500;
SELECT b.id, s.id FROM (SELECT * FROM big WHERE id < 90) b FULL JOIN (SELECT * FROM small WHERE id < 70) s
ON b.k + 150 < s.k;
SELECT count(*), sum(a.value * b.value) FROM generate_series(1, 70) a, generate_series(1, 90) b;
