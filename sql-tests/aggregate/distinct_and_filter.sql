-- DISTINCT and FILTER inside calls.
CREATE TABLE d AS
SELECT value AS id, nullif(value % 8, 7) AS g, value * 31 % 97 AS i,
       CASE WHEN value % 8 <> 3 THEN nullif(value % 23, 0) END AS holey,
       value % 19 / 4.0 AS r,
       CASE WHEN value % 3 = 0 THEN value % 5 ELSE value % 5 * 1.0 END AS mixed,
       printf('%025d', value % 300) AS long_text,
       CASE value % 3 WHEN 0 THEN 'Key' WHEN 1 THEN 'KEY' ELSE 'key' END || (value % 4) AS word
FROM generate_series(1, 1800);

SELECT count(DISTINCT i) FROM d;
SELECT count(DISTINCT holey), sum(DISTINCT holey), avg(DISTINCT r), count(DISTINCT long_text) FROM d;
SELECT count(DISTINCT i), sum(DISTINCT i), total(DISTINCT r), count(*) FROM d WHERE id % 5 > 5;
SELECT g, count(DISTINCT holey) FROM d GROUP BY g;
SELECT g, count(DISTINCT g), sum(DISTINCT 3) FROM d GROUP BY g;
SELECT g, count(*), sum(i), count(DISTINCT i), sum(DISTINCT holey), avg(DISTINCT holey),
       count(DISTINCT long_text), max(long_text)
FROM d GROUP BY g;
SELECT long_text, count(DISTINCT g), sum(DISTINCT r) FROM d GROUP BY long_text;
SELECT mixed, count(DISTINCT i) FROM d GROUP BY mixed;
SELECT g, count(DISTINCT mixed), sum(DISTINCT mixed) FROM d GROUP BY g;
SELECT sum(DISTINCT mixed), typeof(sum(DISTINCT mixed)) FROM d WHERE id % 3 = 0 OR id > 20;
SELECT g, count(DISTINCT word), count(DISTINCT word COLLATE NOCASE) FROM d GROUP BY g;

SELECT count(*) FILTER (WHERE i > 50), count(holey) FILTER (WHERE i > 50),
       sum(i) FILTER (WHERE holey), avg(r) FILTER (WHERE 0), count(*) FILTER (WHERE NULL)
FROM d;
SELECT g, count(*), count(*) FILTER (WHERE holey < 5), sum(r) FILTER (WHERE g = 2),
       min(long_text) FILTER (WHERE i % 2), max(i) FILTER (WHERE holey > 20),
       total(i) FILTER (WHERE g > 4)
FROM d GROUP BY g;
SELECT g, count(DISTINCT i) FILTER (WHERE g < 3 AND id > 900) FROM d GROUP BY g;

-- An argument is not evaluated for the rows that its filter leaves out.
SELECT min(abs(-9223372036854775807 - id % 2)) FILTER (WHERE id % 2 = 0) FROM d;

-- A FILTER is evaluated once a row, so a row that it passes has all of its arguments.
-- @row 1|1
SELECT length(s) > 0, s NOT LIKE '%aa%'
FROM (SELECT group_concat('a', substr('-', 1, id)) FILTER (WHERE random() % 2) AS s FROM d WHERE id > 0);
