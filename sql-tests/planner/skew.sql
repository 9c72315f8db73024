-- Estimates for keys that are often NULL, or often one value.
-- @large
CREATE TABLE visit AS SELECT value AS id, iif(value % 20 < 3, 0, value % 50000) AS person,
    iif(value % 4, NULL, value % 1000) AS coupon FROM generate_series(1, 300000);
CREATE TABLE person AS SELECT value AS id, iif(value, 'p' || value, 'anonymous') AS name FROM generate_series(0, 49999);
CREATE TABLE coupon AS SELECT value AS id FROM generate_series(0, 999);
CREATE TABLE complaint AS SELECT iif(value % 2, 0, value) AS person, iif(value % 10, NULL, 'x') AS reply FROM generate_series(1, 1000);

-- The estimates come from samples, so each comment has the true figure. The anonymous person has 45,000 visits, and
-- any other 6.
-- @contains (rows=39844)
EXPLAIN SELECT id FROM visit WHERE person = 0;
-- @contains (rows=9)
EXPLAIN SELECT id FROM visit WHERE person = 77;
-- @contains Hash Join  (rows=48047)
EXPLAIN SELECT visit.id FROM visit JOIN person ON person = person.id WHERE name = 'anonymous';
-- @contains Hash Join  (rows=6)
EXPLAIN SELECT visit.id FROM visit JOIN person ON person = person.id WHERE name = 'p77';
-- @contains Hash Join  (rows=251953)
EXPLAIN SELECT visit.id FROM visit JOIN person ON person = person.id WHERE name <> 'anonymous';

-- The other people are still counted: 42,501 groups.
-- @contains HashAggregate  (rows=35022)
EXPLAIN SELECT count(*) FROM visit GROUP BY person;

-- Two skewed keys make 22.5 million pairs, where an even spread would make 7,000.
-- @contains Hash Join  (rows=7393026)
EXPLAIN SELECT visit.id FROM visit JOIN complaint USING (person);
-- @contains Left Join  (rows=7393026)
EXPLAIN SELECT visit.id FROM visit LEFT JOIN complaint USING (person);

-- A NULL matches nothing: 75,000 pairs. The second table is too small for its conditions to be measured.
-- @contains Hash Join  (rows=67969)
EXPLAIN SELECT visit.id FROM visit JOIN coupon ON coupon = coupon.id;
-- @contains (rows=900)
EXPLAIN SELECT person FROM complaint WHERE reply IS NULL;
-- @contains (rows=100)
EXPLAIN SELECT person FROM complaint WHERE reply IS NOT NULL;

-- A small table need not be sorted by its key, which may be text. One country has 24,000 of the calls, and most have 80.
CREATE TABLE call AS SELECT iif(value % 5 < 3, 'c7', 'c' || (value / 5 % 200)) AS code FROM generate_series(1, 40000);
CREATE TABLE country AS SELECT 'c' || value AS code, 'country ' || value AS name FROM generate_series(199, 0, -1);
-- @contains Hash Join  (rows=23281)
EXPLAIN SELECT name FROM call JOIN country USING (code) WHERE name = 'country 7';
-- @contains Hash Join  (rows=200)
EXPLAIN SELECT name FROM call JOIN country USING (code) WHERE name = 'country 8';
