-- min and max, and the row that bare columns are taken from.
CREATE TABLE n AS
SELECT value AS id, value % 9 AS g, value * 7919 % 2003 - 1000 AS i,
       CASE WHEN value % 9 > 0 AND value % 4 > 0 THEN value * 31 % 211 - 100 END AS holey,
       (value * 7919 % 2003 - 1000) / 8.0 AS r,
       CASE WHEN value % 9 > 0 THEN -1.5 * value END AS negative,
       printf('%030d', value * 7919 % 2003) AS long_text,
       CASE value % 5 WHEN 0 THEN value WHEN 1 THEN value / 2.0 WHEN 2 THEN 't' || value
            WHEN 3 THEN CAST(printf('%020d', value) AS BLOB) END AS anything
FROM generate_series(1, 2000);
SELECT min(i), max(i), min(holey), max(holey), min(r), max(r), min(negative), max(negative),
       min(long_text), max(long_text), min(anything), max(anything)
FROM n;
SELECT g, min(i), max(i), min(holey), max(holey), min(r), max(r), min(negative), max(negative),
       min(long_text), max(long_text), min(anything), max(anything)
FROM n GROUP BY g;
SELECT id % 700 AS k, min(i), max(holey), max(r), min(long_text || id), max(anything)
FROM n GROUP BY k;
SELECT min(DISTINCT i), max(DISTINCT long_text) FROM n;
SELECT min(column1), max(column1) FROM (VALUES (-9223372036854775807 - 1));
SELECT min(column1), max(column1) FROM (VALUES (9223372036854775807));
SELECT min(column1), max(column1) FROM (VALUES (1e999), (-1e999), (0.0));

-- Of equal values the first is kept.
CREATE TABLE mixed AS
SELECT value AS id, value % 4 AS g, CASE WHEN value % 3 = 0 THEN 1 ELSE 1.0 END AS one,
       CASE WHEN value % 3 = 0 THEN 'word' ELSE 'WORD' END AS word
FROM generate_series(1, 600);
SELECT g, typeof(min(one)), typeof(max(one)), hex(min(word COLLATE NOCASE)),
       hex(max(word COLLATE NOCASE)), max(word)
FROM mixed GROUP BY g;
SELECT typeof(one), count(*) FROM mixed GROUP BY one;
SELECT typeof(one), count(*) FROM mixed WHERE id > 2 GROUP BY one;
SELECT typeof(one), max(id) FROM mixed GROUP BY one;

-- Bare columns come from the first row, or from the first with the extreme.
SELECT id, long_text, count(*) FROM n;
SELECT g, id, long_text || '!', anything, count(*) FROM n GROUP BY g;
SELECT id, long_text, max(i) FROM n;
SELECT g, id, long_text, anything, min(i), sum(r) FROM n GROUP BY g;
SELECT g, id, max(i % 10) FROM n GROUP BY g;
SELECT g, id, max(long_text) FROM n GROUP BY g;
SELECT id % 700 AS k, id, long_text, max(r) FROM n GROUP BY k;
SELECT id % 700 AS k, id, upper(long_text), count(DISTINCT holey) FROM n GROUP BY k;
SELECT g, id, min(i), count(DISTINCT holey) FROM n GROUP BY g;
-- With only NULLs it is the last row, and with two extremes the later one decides.
SELECT g, id, min(holey) FROM n GROUP BY g;
SELECT g, id, min(i), max(i) FROM n GROUP BY g;
SELECT g, id, max(i) FILTER (WHERE g > 2 AND id % 2 = 0) FROM n GROUP BY g;
SELECT id, long_text, max(i), count(*) FROM n WHERE id % 5 > 5;

-- Beside an extreme without a filter, the last one whose filter passes decides of each row.
CREATE TABLE few (a, b);
INSERT INTO few VALUES (1, 'x'), (9, 'y'), (2, 'z'), (NULL, 'w');
-- @row 9|NULL|y
SELECT max(a), max(a) FILTER (WHERE 0), b FROM few;
-- @row 9|2|z
SELECT max(a), max(a) FILTER (WHERE a < 5), b FROM few;
-- @row 9|1|y
SELECT max(a), min(a) FILTER (WHERE a < 5), b FROM few;
SELECT id, max(i), min(r) FILTER (WHERE id < 3) FROM n;
SELECT id, min(long_text), count(*), max(anything) FILTER (WHERE g = 2), min(i) FILTER (WHERE id < 9) FROM n;
SELECT g, id, max(i), min(r) FILTER (WHERE g > 4) FROM n GROUP BY g;
-- A NULL that passes the filter picks its row, and one that does not pass picks none.
-- @row NULL|w
SELECT max(a) FILTER (WHERE b = 'w'), b FROM few;
SELECT g, id, max(holey) FILTER (WHERE id BETWEEN 100 AND 108) FROM n GROUP BY g;
-- An extreme in HAVING counts as later than one in ORDER BY.
-- @row 1|x
SELECT a > 0 AS k, b FROM few WHERE a > 0 GROUP BY k HAVING min(a) > 0 ORDER BY max(a);

-- A NULL that passes the filter chooses the spelling of the key, as it would a bare column.
CREATE TABLE spelt(k, v, passes);
INSERT INTO spelt VALUES (1, NULL, 0), (1.0, NULL, 1), (2.0, NULL, 0), (2, NULL, 1);
SELECT typeof(k), max(v) FILTER (WHERE passes) FROM spelt GROUP BY k;

-- A NULL is no extreme, whatever integer lies beneath it.
CREATE TABLE with_gap(id INT, a);
INSERT INTO with_gap VALUES (1, 7), (2, NULL), (3, 8), (4, NULL);
SELECT min(a), id FROM with_gap;
SELECT max(-a), id FROM with_gap;
SELECT min(a), id FROM (SELECT * FROM with_gap ORDER BY id LIMIT -1) GROUP BY id / 3;
CREATE TABLE with_gaps AS SELECT value AS id, iif(value % 3, 500 - value, NULL) AS a FROM generate_series(1, 300);
SELECT min(a), id FROM with_gaps;
SELECT max(a + id * 2), id FROM with_gaps;
SELECT min(a - id), id FROM with_gaps GROUP BY id / 7;

-- Strings of one dictionary are compared by their codes, of which NULL's is the least.
CREATE TABLE coded AS
SELECT value % 7 AS g, char(65 + value % 3 * 16) || ' is a long word ' || (value % 40) AS word,
       CASE WHEN value % 7 > 0 AND value % 3 > 0 THEN 'w' || (value % 11) END AS holey,
       CAST('b' || (value % 13) AS BLOB) AS bytes
FROM generate_series(1, 9000);
SELECT g, min(word), max(word), min(holey), max(holey), min(bytes), max(word COLLATE NOCASE),
       max(word) FILTER (WHERE holey = 'w3')
FROM coded GROUP BY g;
SELECT min(word), max(holey), count(*) FROM coded WHERE g = 0;
SELECT min(word), max(holey) FROM coded WHERE g + 1 = 0;
SELECT min(b.word), max(b.word) FROM (VALUES (1), (99)) a LEFT JOIN coded b ON b.g = a.column1 GROUP BY a.column1;
