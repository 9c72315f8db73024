-- Row values are compared field by field, from the left.
CREATE TABLE v(n);
INSERT INTO v VALUES (NULL), (1), (2);
CREATE TABLE pairs AS SELECT x.n AS a, y.n AS b FROM v x, v y;
CREATE TABLE triples AS SELECT a, b, n AS c FROM pairs, v;

-- Every operator, on every arrangement of NULLs.
SELECT l.*, r.*, (l.a, l.b, l.c) = (r.a, r.b, r.c), (l.a, l.b, l.c) <> (r.a, r.b, r.c),
       (l.a, l.b, l.c) < (r.a, r.b, r.c), (l.a, l.b, l.c) <= (r.a, r.b, r.c),
       (l.a, l.b, l.c) > (r.a, r.b, r.c), (l.a, l.b, l.c) >= (r.a, r.b, r.c),
       (l.a, l.b, l.c) IS (r.a, r.b, r.c), (l.a, l.b, l.c) IS NOT (r.a, r.b, r.c)
FROM triples l, triples r;
SELECT l.*, r.*, (l.a + 0, -l.b, abs(l.c)) < (r.a * 1, -r.b, r.c) FROM triples l, triples r;
SELECT *, (x.a + 0, x.b) BETWEEN (l.a + 0, l.b) AND (h.a, h.b + 0) FROM pairs x, pairs l, pairs h;
SELECT * FROM pairs WHERE (a, b) NOT BETWEEN (1, 2) AND (2, 1);
SELECT *, CASE (a + 0, b) WHEN (1, 1) THEN 'ones' WHEN (NULL, 2) THEN 'never' WHEN (SELECT 2, 1) THEN 'down' END
FROM pairs;
SELECT * FROM pairs WHERE (a, b) IS (1, NULL);
SELECT (a, b) > (1, 1), count(*) FROM pairs GROUP BY (a, b) > (1, 1) HAVING (count(*), min(a)) >= (1, 1);

-- A field that is named twice is evaluated once.
-- @row 0
SELECT count(*) FROM generate_series(1, 1000) WHERE (abs(random()) % 2 * 2, 0) BETWEEN (1, 0) AND (1, 1);

-- Each pair has its own affinity and collation.
CREATE TABLE typed(i INT, t TEXT, c TEXT COLLATE NOCASE, r REAL);
INSERT INTO typed VALUES (1, '1', 'a', 1), (2, '02', 'B', 2.5), (10, '10', 'c', NULL);
SELECT (i, t) = ('1', 1), (t, c) = (i, 'b'), (c, i) < ('b', '10'), (t, i) < (2, 0), (+i, t) = ('1', 1) FROM typed;
SELECT ('a', 'b' COLLATE NOCASE) = ('a', 'B'), ('a', 'b' COLLATE NOCASE) = ('A', 'b');
SELECT ('1', 'A') = (SELECT i, c FROM typed), (SELECT t, r FROM typed) = (1, '1');
SELECT count(*) FROM typed WHERE (i, 'A') = (SELECT i, c FROM typed) AND i > 0;
SELECT count(*) FROM typed WHERE (i, 'A') = (SELECT i, c FROM typed) OR i < 0;
SELECT ('2', 'b') IN (SELECT i, c FROM typed), (2, 2.5) IN (SELECT t, r FROM typed);
SELECT (i, c) IN (('1', 'A'), (2.0, 'b')), (r, t) IN (VALUES (1, 1), ('2.5', '02')) FROM typed;
SELECT (1, 0) IN (SELECT 1.0, -0.0), ('a', 'bc') IN (SELECT 'ab', 'c'), ('a', 1) IN (SELECT x'61', 1);

-- A subquery gives its first row, or NULLs.
SELECT *, (a, b) = (SELECT a, b FROM pairs ORDER BY a DESC, b DESC), (a, b) IS (SELECT 1, 2 WHERE 0) FROM pairs;
SELECT (SELECT 1, 'a long text, which lies outside its cell', x'00', 2.5) <
       (SELECT 1, 'a long text, which lies outside its cell', x'00', 3);
SELECT * FROM pairs p WHERE (a, b) = (SELECT a, b FROM pairs q WHERE q.a = p.a ORDER BY b DESC LIMIT 1);
SELECT *, (b, 3) = (SELECT max(q.b), count(*) + 0 FROM pairs q WHERE q.a = p.a) FROM pairs p;
SELECT *, (SELECT min(q.b), count(*) FROM pairs q WHERE q.a = p.a) IS (NULL, 0) FROM pairs p;
-- @row 0
SELECT count(*) FROM generate_series(1, 200) g
WHERE (SELECT value, value FROM generate_series(1, 2) WHERE g.value > 0 ORDER BY random()) IN (VALUES (1, 2), (2, 1));

-- IN is NULL if no row is equal, but one could be.
SELECT *, (a, b) IN ((1, 1), (2, NULL)), (a, b) NOT IN ((1, 1), (1, 2)), (a, b) IN () FROM pairs;
SELECT *, (a, b, c) IN (VALUES (1, 1, NULL), (2, NULL, 2), (2, 2, 1)) FROM triples;
SELECT *, (a, b) IN (SELECT a, b FROM pairs WHERE 0), (a, b) IN pairs FROM pairs;
SELECT l.*, r.*, (l.a, l.b) IN (SELECT r.a, r.b), (l.a, l.b) IN ((r.a, r.b), (2, 2)) FROM pairs l, pairs r;
SELECT *, (b, c) IN (SELECT q.a, q.b FROM pairs q WHERE q.a = t.a AND q.b = 1) FROM triples t;
SELECT *, (b, c) IN (SELECT min(q.a), max(q.b) FROM pairs q WHERE q.a = t.a) FROM triples t;
SELECT * FROM triples t WHERE (b, c) NOT IN (SELECT q.a, q.b FROM pairs q WHERE q.a = t.a AND q.b = 1);
SELECT * FROM triples WHERE (a, c) IN (SELECT b, max(a) FROM pairs GROUP BY b ORDER BY 1 DESC LIMIT 1);
SELECT * FROM pairs l JOIN v ON (SELECT q.a, max(q.b) FROM pairs q WHERE q.a = l.a) IN (SELECT a, b FROM pairs WHERE a = n);

-- None of these compares every row with every other.
CREATE TABLE wide AS SELECT value AS id, nullif(value % 1000, 7) AS a, nullif(value / 100, 9) AS b
FROM generate_series(1, 3000);
-- @contains Hash Join
EXPLAIN SELECT count(*) FROM wide l JOIN wide r ON (l.a, l.b) = (r.b, r.a);
-- @contains Semi Join
EXPLAIN SELECT count(*) FROM wide WHERE (a, b) IN (SELECT b, a + 1 FROM wide);
-- @contains SubPlan
EXPLAIN SELECT (SELECT random(), l.a) = (1, 2) FROM wide l;
-- @lacks SubPlan
EXPLAIN SELECT (SELECT min(id), max(id) + 1 FROM wide r WHERE r.a = l.a) = (1, 2) FROM wide l;
-- @lacks SubPlan
EXPLAIN SELECT (SELECT id, b FROM wide r WHERE r.a = l.a ORDER BY id LIMIT 1) = (1, 2) FROM wide l;
SELECT (a, b) IN (SELECT a + 500, b FROM wide WHERE id % 3 > 0 AND b <> 4), count(*) FROM wide GROUP BY 1;
SELECT count(*) FROM wide WHERE (a, b) NOT IN (SELECT a, b + 1 FROM wide WHERE a < 600);

-- SET takes a row, whose subquery runs once for all its columns.
CREATE TABLE kept(id INTEGER PRIMARY KEY, x, y TEXT, z);
INSERT INTO kept VALUES (1, 10, 'a', 0), (2, 20, 'b', 0), (3, 30, 'c', 0);
UPDATE kept SET (x, y) = (y, x), (z) = (id) WHERE id > 1;
UPDATE kept SET (x, y) = (SELECT count(*), max(b) FROM pairs WHERE a = id), z = z + 1;
UPDATE kept SET (x, y) = (SELECT a, b FROM pairs WHERE a = id AND b = 2), (z, x) = (SELECT x, 7);
UPDATE kept SET (y, z) = (SELECT n, count(*) FROM pairs WHERE a = n) FROM v WHERE n = id;
INSERT INTO kept VALUES (1, 5, 6, 7) ON CONFLICT DO UPDATE SET (x, y) = (excluded.y, x);
INSERT INTO kept VALUES (2, 5, 6, 7) ON CONFLICT DO UPDATE SET (y, z) = (SELECT excluded.x, max(n) FROM v);
SELECT * FROM kept;
-- @lacks SubPlan
EXPLAIN UPDATE wide SET (a, b) = (SELECT x, y FROM kept WHERE kept.id = wide.id);
-- @contains SubPlan 1
-- @lacks SubPlan 2
EXPLAIN UPDATE wide SET (a, b) = (SELECT random(), id);
-- @contains SubPlan 2
EXPLAIN UPDATE wide SET a = (SELECT random() + id), b = (SELECT random() - id);
-- @error 2 columns assigned 3 values
UPDATE kept SET (x, y) = (1, 2, 3);
-- @error 2 columns assigned 1 values
UPDATE kept SET (x, y) = (SELECT 1);
-- @error 1 columns assigned 2 values
UPDATE kept SET (x) = (1, 2);
-- @error misuse of aggregate
UPDATE kept SET (x, y) = (SELECT max(kept.x), 1);

-- @error row value misused
SELECT (1, 2);
-- @error row value misused
SELECT (1, 2) + 1;
-- @error row value misused
SELECT ((1, 2), 3) = ((1, 2), 3);
-- @error row value misused: 2 fields are compared with 3
SELECT (1, 2) < (1, 2, 3);
-- @error row value misused: 2 fields are compared with 1
SELECT (a, b) IS NULL FROM pairs;
-- @error row value misused: 1 field is compared with 2
SELECT a BETWEEN 1 AND (SELECT 1, 2) FROM pairs;
-- @error sub-select returns 1 columns - expected 2
SELECT (1, 2) IN (SELECT 1);
-- @error IN(...) element has 1 term - expected 2
SELECT (1, 2) IN ((1, 2), 3);

-- A list of rows has the collations and the affinities of its last row.
SELECT ('a', 1) IN (('A' COLLATE NOCASE, 1), ('b', 2)), ('a', 1) IN (('A' COLLATE BINARY, 1), ('b' COLLATE NOCASE, 2)),
    ('a', 1) IN (('A', 1), ('c' COLLATE NOCASE, 3), ('b', 2));
SELECT ('1', 1) IN ((CAST(1 AS INT), 1), (5, 2)), ('1', 1) IN ((1, 1), (CAST(5 AS INT), 2));
CREATE TABLE listed(word TEXT COLLATE NOCASE, number INT);
INSERT INTO listed VALUES ('A', 1), ('b', 2);
SELECT ('a', 1) IN ((word, 1), ('b', 2)), ('a', 1) IN (('A', 1), (word, 2)), ('1', 1) IN ((number, 1), (5, 2)),
    ('1', 1) IN ((1, 1), (number, 2)) FROM listed;

-- Constant rows after VALUES have those of the first, unless that has an affinity. SQLite 3.40 takes the last.
-- @row 1|0|0|0|1
SELECT 'a' IN (VALUES ('A' COLLATE NOCASE), ('b')), 'a' IN (VALUES ('A'), ('b' COLLATE NOCASE)),
    '1' IN (VALUES (1), (CAST(2 AS INT))), '1' IN (VALUES (CAST(1 AS INT)), (2)),
    (SELECT 'a' IN (VALUES ('A'), (word)) FROM listed);

-- Those rows are then a subquery, whose collation gives way to that of a column on the left.
-- @row 1|0
SELECT word IN (VALUES ('a' COLLATE BINARY), ('c')), word IN (VALUES ('A ' COLLATE RTRIM), ('c')) FROM listed WHERE number = 1;

-- Several rows of VALUES after another term are a subquery too, which has the collation of its first row.
SELECT 'a' IN (SELECT 77 UNION VALUES ('x'), (word)), 'a' IN (SELECT 77 UNION ALL VALUES (word), (number)),
    '1' IN (SELECT 77 UNION ALL VALUES ('x'), (number)), word IN (SELECT 77 UNION ALL VALUES ('a' COLLATE BINARY), (number))
    FROM listed;

-- A row that is a term of its own keeps its affinity, unless constant rows have become a subquery beside it.
-- @row 1|0
SELECT '1' IN (SELECT * FROM (VALUES (5), (number))), '1' IN (SELECT * FROM (VALUES (5), (6), (number)))
    FROM listed WHERE number = 1;
