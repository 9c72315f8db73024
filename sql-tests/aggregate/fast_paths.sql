-- Each way of finding and updating groups, on input large enough to take it.
CREATE TABLE f AS
SELECT value AS id, value % 3 AS three, nullif(value % 50, 7) AS fifty,
       'a label that is long ' || (value % 4) AS label, 'k' || (value * 7 % 11) AS code,
       value % 11 / 100.0 AS discount, value * 1.25 AS price, value * 0.5 AS half,
       nullif(value % 4, 0) / 4.0 AS holey, value % 9 AS quantity
FROM generate_series(1, 20000);

-- Small integers and dictionary codes index an array.
-- @contains Method: direct array
EXPLAIN ANALYZE SELECT fifty, three, count(*) FROM f GROUP BY fifty, three;
-- @contains Method: direct array
EXPLAIN ANALYZE SELECT label, code, count(*) FROM f GROUP BY label, code;
-- @with enable_fast_paths=off
-- @contains Method: hash table
EXPLAIN ANALYZE SELECT label, code, count(*) FROM f GROUP BY label, code;
SELECT label, fifty, code, count(*), sum(id), max(price), half FROM f GROUP BY label, fifty, code;

-- Counts and sums that share passes.
SELECT fifty, sum(id), sum(quantity), sum(three), avg(price), sum(half), sum(discount), count(*)
FROM f GROUP BY fifty;
SELECT sum(c), sum(s), sum(r), count(*)
FROM (SELECT count(*) AS c, sum(quantity) AS s, sum(price) AS r FROM f GROUP BY id % 9001);

-- So many lists that their ends are fetched ahead.
SELECT sum(length(ids)) FROM (SELECT group_concat(id) AS ids FROM f GROUP BY id % 9001);

-- A handful of groups, whose rows are sorted.
SELECT three, sum(price), sum(discount), sum(holey), sum(quantity), sum(0.5), min(id), count(*),
       count(holey), max(holey), avg(id * 400000000000), count(*) FILTER (WHERE id % 7 = 0)
FROM f GROUP BY three;

-- Runs of equal keys, of one word and of two.
SELECT count(*), sum(k % 1000 * s)
FROM (SELECT id / 5 * 1000003 AS k, sum(quantity) AS s FROM f GROUP BY k);
SELECT count(*), sum(k % 1000 * s), sum(first_id)
FROM (SELECT id / 7 * 1000003 AS k, sum(quantity) AS s, id AS first_id FROM f
      GROUP BY k, id / 20 * 0.5);

-- Keys that do not repeat for a long time go past the table, and are merged afterwards.
-- @contains Method: partitioned hash table
EXPLAIN ANALYZE SELECT value % 19000 * 1000003, count(*) FROM generate_series(1, 24000) GROUP BY 1;
SELECT count(*), sum(c * c), sum(s)
FROM (SELECT count(*) AS c, sum(value) AS s FROM generate_series(1, 24000)
      GROUP BY value % 19000 * 1000003);

-- Dictionaries that change too soon to repay an array.
CREATE TABLE parts(word TEXT);
INSERT INTO parts SELECT 'w' || (value % 1501) FROM generate_series(1, 8000);
INSERT INTO parts SELECT 'w' || (value % 2001) FROM generate_series(1, 4200);
SELECT count(*), sum(c * c) FROM (SELECT count(*) AS c FROM parts GROUP BY word, rowid % 5);

-- @with work_mem=64kB
-- @contains Spilled:
EXPLAIN ANALYZE SELECT id, max(label || id) FROM f GROUP BY id;

-- A few groups come in the order of their keys, as in SQLite.
-- @row NULL,-1,1.5,a,b
SELECT group_concat(coalesce(k, 'NULL'))
FROM (SELECT column1 AS k, count(*) AS c FROM (VALUES ('b'), (1.5), (NULL), ('a'), (-1)) GROUP BY k)
WHERE c > 0;

-- A small table that is loaded at once has dictionaries although no string repeats, so its names are grouped as codes.
CREATE TABLE depot AS SELECT value AS id, 'the depot that has number ' || value AS name FROM generate_series(0, 4);
CREATE TABLE parcel AS SELECT value % 5 AS depot, value AS weight FROM generate_series(1, 5000);
-- @contains Method: direct array
EXPLAIN ANALYZE SELECT name, stddev(weight) FROM parcel JOIN depot ON depot = id GROUP BY name;
UPDATE depot SET name = 'a new name' WHERE id = 2;
INSERT INTO depot VALUES (4, 'a second name');
SELECT name, count(*), max(weight) FROM parcel JOIN depot ON depot = id GROUP BY name;
