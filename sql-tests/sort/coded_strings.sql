-- Strings from one dictionary are sorted, grouped and joined as their codes.
CREATE TABLE t AS SELECT n AS id,
    CASE WHEN n % 11 > 0 THEN 'a name that is too long to lie inline ' || (n * 7 % 255) END AS name,
    'k' || (n * 13 % 300) AS kind, 'only' AS same, CAST('b' || (n % 4) AS BLOB) AS bytes,
    CASE WHEN n % 7 > 0 THEN n * 37 % 101 / 4.0 - 10 END AS amount
FROM generate_series(1, 3000) n;
CREATE TABLE kinds AS SELECT 'k' || (n * 2) AS kind, n AS weight, 'g' || (n % 3) AS grade,
    CASE WHEN n % 4 > 0 THEN 'h' || (n % 5) END AS hue
FROM generate_series(0, 200) n;

-- 255 names and NULL fill the code's eight bits, so NULL's place at either end is tight.
SELECT id, name FROM t ORDER BY name, id;
SELECT id, name FROM t ORDER BY name DESC, id;
SELECT id, name FROM t ORDER BY name NULLS LAST, id;
SELECT id, name FROM t ORDER BY name DESC NULLS FIRST, id LIMIT 300;
SELECT id, same, bytes, kind FROM t ORDER BY same, bytes DESC, kind, id;
SELECT bytes FROM t ORDER BY bytes;
SELECT name FROM t ORDER BY name NULLS LAST;

-- NULL shares the word of a REAL.
SELECT id, amount FROM t ORDER BY amount, id;
SELECT id, amount FROM t ORDER BY amount DESC, id;
SELECT id, amount * 1e308 FROM t ORDER BY amount * 1e308 NULLS LAST, id;
SELECT id, amount * 1e308 FROM t ORDER BY amount * 1e308 DESC NULLS FIRST, id;

SELECT name, kind, same, bytes, count(*), sum(amount), avg(amount), min(amount) FROM t GROUP BY 1, 2, 3, 4;
SELECT kind, count(DISTINCT name), max(name), name FROM t GROUP BY kind HAVING count(name) > 0 ORDER BY max(name), kind;
SELECT id, sum(amount) OVER (PARTITION BY name), lag(kind, 1, 'none') OVER (PARTITION BY bytes ORDER BY id) AS before
FROM t ORDER BY before, id;

-- What is computed from a coded column, or mixed with it, is not in its dictionary.
SELECT upper(name) AS big, count(*) FROM t GROUP BY big ORDER BY big;
SELECT coalesce(name, 'nobody') AS who, id FROM t ORDER BY who, id;
SELECT kind FROM (SELECT kind FROM t UNION ALL SELECT kind FROM kinds UNION ALL SELECT 'z') ORDER BY kind;
SELECT kind FROM (SELECT kind FROM t UNION ALL SELECT NULL) ORDER BY kind;
SELECT name FROM (SELECT name FROM t UNION ALL SELECT NULL UNION ALL SELECT name FROM t) ORDER BY name;
SELECT kind FROM (SELECT kind FROM t UNION ALL SELECT id FROM t) ORDER BY kind;
WITH c AS MATERIALIZED (SELECT name, id FROM t) SELECT * FROM c ORDER BY name, id;

-- Outer joins add NULLs, for which `hue` has a code and `grade` has none.
SELECT grade, hue, count(*), sum(weight) FROM t JOIN kinds USING (kind) GROUP BY 1, 2;
SELECT id, grade, hue FROM t LEFT JOIN kinds USING (kind) ORDER BY grade, hue DESC, id;
SELECT name, t.kind, hue, count(*) FROM t FULL JOIN kinds ON t.kind = kinds.kind GROUP BY 1, 2, 3;
SELECT count(*), sum(a.id) FROM t a JOIN t b ON a.name IS b.name AND a.kind = b.kind;

-- A coded probe key is looked up once an entry.
SELECT count(*), sum(id) FROM t WHERE kind IN (SELECT kind FROM kinds);
SELECT count(*), sum(id) FROM t WHERE NOT EXISTS (SELECT 1 FROM kinds k WHERE k.kind = t.kind AND weight < id);
SELECT weight FROM kinds WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.kind = kinds.kind);
SELECT count(*), sum(n) FROM t JOIN (SELECT name, count(*) AS n FROM t GROUP BY name) c ON c.name IS t.name;
SELECT count(*), sum(n) FROM t JOIN (SELECT name, count(*) AS n FROM t GROUP BY name) c ON c.name = t.name;

-- A code takes a byte where a string takes sixteen.
-- @with work_mem=256kB
-- @lacks external merge
EXPLAIN ANALYZE SELECT a.name, a.kind, a.same, a.bytes, b.name, b.kind FROM t a JOIN t b USING (id) ORDER BY 1, 2;
-- @with work_mem=256kB, enable_fast_paths=off
-- @contains external merge
EXPLAIN ANALYZE SELECT a.name, a.kind, a.same, a.bytes, b.name, b.kind FROM t a JOIN t b USING (id) ORDER BY 1, 2;

-- Later rows bring another dictionary, or none.
INSERT INTO t SELECT id + 3000, name || '!', 'j' || kind, same, bytes, amount FROM t;
SELECT kind, count(*) FROM t GROUP BY kind ORDER BY kind;
INSERT INTO t VALUES (0, 'a', 'k10', 'other', x'00', 1);
SELECT id, name, same FROM t ORDER BY same, name, id;
SELECT count(*), sum(weight) FROM t JOIN kinds USING (kind);

-- Text and a BLOB of the same bytes hash alike, and are two groups.
SELECT v, count(*) FROM (SELECT CASE WHEN id % 2 THEN kind ELSE CAST(kind AS BLOB) END AS v FROM t
    UNION ALL SELECT kind FROM t) GROUP BY v;

-- A dictionary is in order where strings end, or hold a NUL, at any place, and where they agree for long.
CREATE TABLE edges AS
SELECT value AS id, CASE WHEN n > 0 THEN printf('%.*c', n % 110 + 1, 'a') || CASE n / 110 WHEN 0 THEN ''
       WHEN 1 THEN char(0) WHEN 2 THEN char(0, 0) WHEN 3 THEN char(0, 97) ELSE char(n) END END AS s
FROM (SELECT value, value * 7919 % 1100 AS n FROM generate_series(1, 6600));
SELECT sum(id * place) FROM (SELECT id, dense_rank() OVER (ORDER BY s) AS place FROM edges);
SELECT count(*) FROM edges WHERE s > 'aaaaaaaa' AND s <= 'aaaaaaaa' || char(0, 0);
