-- Each form of key and each kind of table, with NULLs, repeats and values that only look equal.
CREATE TABLE a AS
SELECT value AS id, nullif(value % 700, 13) AS dense, value * 6700417 % 1009 * 8000000011 AS sparse,
       'name number ' || (value % 900) AS long, 'k' || (value % 40) AS short, value % 600 / 2.0 AS half
FROM generate_series(1, 3000);
CREATE TABLE b AS
SELECT value AS id, nullif(value % 500 + 300, 333) AS dense, value % 1200 * 8000000011 AS sparse,
       'name number ' || value AS long, 'k' || (value % 55) AS short, value / 4.0 AS half
FROM generate_series(1, 1500);

-- @contains ranked bitmap
EXPLAIN ANALYZE SELECT count(*) FROM a JOIN b USING (id);
SELECT count(*) FROM a JOIN b USING (id);
SELECT a.id, b.long FROM a JOIN b ON a.dense = b.id;
SELECT a.id, b.id FROM a JOIN b USING (dense);
SELECT count(*) FROM a JOIN b USING (dense);

-- @contains hash table
EXPLAIN ANALYZE SELECT count(*) FROM a JOIN b USING (sparse);
SELECT a.id, b.id FROM a FULL JOIN b ON a.sparse + a.dense * 0 = b.sparse AND a.id < b.id;
SELECT id FROM a WHERE sparse + dense * 0 NOT IN (SELECT sparse FROM b WHERE id > 600);
SELECT a.id, b.id, sparse FROM a JOIN b USING (sparse);
SELECT a.id, b.id FROM a JOIN b ON a.dense = b.dense AND a.id % 7 = b.id % 7;
SELECT a.id, b.id FROM a JOIN b ON a.sparse = b.sparse AND a.sparse * 2 = b.sparse + b.sparse;
SELECT a.id, b.id, long FROM a JOIN b USING (long);
SELECT count(*), sum(a.id - b.id) FROM a JOIN b USING (short);
SELECT a.id, b.id FROM a JOIN b USING (short, dense);
SELECT a.id, b.id FROM a JOIN b USING (half);
SELECT a.id, b.id FROM a JOIN b ON a.half = b.id;
SELECT a.id, b.id FROM a JOIN b ON a.dense = b.half;
SELECT a.id, b.id FROM a JOIN b ON a.dense IS b.dense;
SELECT a.id, b.id FROM a JOIN b ON a.dense IS b.id;
SELECT a.id, b.id FROM a JOIN b ON upper(a.long) = b.long COLLATE NOCASE;

CREATE TABLE mixed(id INTEGER, v);
INSERT INTO mixed VALUES (1, 1), (2, 1.0), (3, '1'), (4, x'31'), (5, NULL), (6, -0.0), (7, 0), (8, 2.5),
    (9, 9007199254740993), (10, 9007199254740992.0), (11, 9223372036854775807), (12, 9223372036854775808.0),
    (13, -9223372036854775808), (14, 'a string of more than twelve bytes'), (15, '');
CREATE TABLE ends(v);
INSERT INTO ends VALUES (-9223372036854775808), (9223372036854775807), (1), (9007199254740993), (0);
SELECT l.id, r.id, l.v, r.v FROM mixed l JOIN mixed r ON l.v = r.v;
SELECT l.id, r.id FROM mixed l JOIN mixed r ON l.v IS r.v;
SELECT id, ends.v FROM mixed LEFT JOIN ends ON mixed.v = ends.v;
SELECT ends.v, mixed.v FROM ends LEFT JOIN mixed ON mixed.v = ends.v + 0.0;
SELECT l.v, r.v FROM ends l JOIN ends r ON l.v = r.v AND -l.v = -r.v;

-- A join's keys filter the scan of its other side.
-- @contains Key Filter
EXPLAIN ANALYZE SELECT a.id FROM a JOIN b ON a.id = b.id WHERE b.short = 'k7';
SELECT a.id FROM a JOIN b ON a.id = b.id WHERE b.short = 'k7';
SELECT a.id FROM a JOIN b USING (sparse) WHERE b.short = 'k7';
SELECT a.id FROM a JOIN b ON a.dense = b.dense AND a.sparse = b.sparse WHERE b.id < 400;
SELECT a.id, c.id FROM a JOIN a c ON a.dense = c.dense JOIN b ON a.dense = b.id WHERE b.short = 'k9';
SELECT a.id, c.id FROM a LEFT JOIN a c ON a.dense = c.id JOIN b ON c.dense = b.id WHERE b.short = 'k9';
