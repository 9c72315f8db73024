-- Every form that a group's key can take in a row.
CREATE TABLE k AS
SELECT value AS id, value % 13 - 6 AS small, nullif(value % 6, 2) AS holey, 42 AS fixed,
       NULL AS nothing_at_all,
       value % 37 * 249280325320399346 * (1 - value % 2 * 2) AS wide,
       CASE value % 4 WHEN 0 THEN 9223372036854775807 WHEN 1 THEN -9223372036854775807 - 1
            WHEN 2 THEN 0 END AS limits,
       CASE WHEN value % 10 > 0 THEN (value % 9 - 4) * 0.5 * (1 - value % 2 * 2) END AS r,
       CASE value % 3 WHEN 0 THEN value % 8 ELSE value % 16 / 2.0 END AS number,
       CASE WHEN value % 7 > 0 THEN substr('abc', 1, value % 4) END AS tiny,
       substr('abcdefg', 1 + value % 3, value % 8) AS seven,
       substr('abcdefghijkl', 1, 9 + value % 4) AS twelve,
       CAST(substr('abcde', 1 + value % 5) AS BLOB) AS bytes,
       'a' || substr(x'0000', 1, value % 3) AS zeroes,
       CASE WHEN value % 11 > 0 THEN printf('a long shared prefix %d', value % 50) END AS long_text,
       CASE value % 6 WHEN 0 THEN 1 WHEN 1 THEN '1' WHEN 2 THEN x'31' WHEN 3 THEN 1.5
            WHEN 4 THEN printf('%020d', value % 5) END AS anything
FROM generate_series(1, 1500);

SELECT small, count(*), sum(id) FROM k GROUP BY small;
SELECT holey, count(*), sum(id) FROM k GROUP BY holey;
SELECT fixed, nothing_at_all, count(*) FROM k GROUP BY fixed, nothing_at_all;
SELECT fixed, count(*) FROM k GROUP BY fixed;
SELECT wide, count(*), sum(id) FROM k GROUP BY wide;
SELECT limits, count(*), sum(id) FROM k GROUP BY limits;
SELECT r, count(*), sum(id) FROM k GROUP BY r;
SELECT number, count(*), sum(id) FROM k GROUP BY number;
SELECT tiny, count(*), sum(id) FROM k GROUP BY tiny;
SELECT seven, count(*), sum(id) FROM k GROUP BY seven;
SELECT twelve, count(*), sum(id) FROM k GROUP BY twelve;
SELECT bytes, count(*), sum(id) FROM k GROUP BY bytes;
SELECT hex(zeroes), count(*), sum(id) FROM k GROUP BY zeroes;
SELECT long_text, count(*), sum(id) FROM k GROUP BY long_text;
SELECT anything, count(*), sum(id) FROM k GROUP BY anything;
SELECT small, holey, tiny, count(*), sum(id) FROM k GROUP BY small, holey, tiny;
SELECT holey, long_text, count(*), sum(id) FROM k GROUP BY holey, long_text;
SELECT wide, limits, count(*), sum(id) FROM k GROUP BY wide, limits;
SELECT tiny, limits, twelve, r, seven, small, count(*) FROM k GROUP BY 1, 2, 3, 4, 5, 6;
SELECT anything, fixed, number, bytes, long_text, holey, count(*) FROM k GROUP BY 1, 2, 3, 4, 5, 6;
SELECT upper(long_text), small / 3, count(*) FROM k GROUP BY 1, 2 HAVING count(*) > 5;
SELECT DISTINCT holey FROM k;
SELECT DISTINCT number, tiny FROM k;
SELECT DISTINCT anything, long_text FROM k;
SELECT count(*) FROM (SELECT DISTINCT * FROM k);

CREATE TABLE words(w TEXT COLLATE NOCASE, padded TEXT COLLATE RTRIM);
INSERT INTO words VALUES ('b', 'x'), ('A', 'x  '), ('a', 'y '), ('B', 'y'), (NULL, NULL);
SELECT w, count(*) FROM words GROUP BY w;
SELECT padded, count(*) FROM words GROUP BY padded;
SELECT DISTINCT w FROM words;

-- A join above hands its keys down, and only whole groups may go.
CREATE TABLE wanted(small INTEGER);
INSERT INTO wanted VALUES (-6), (0), (5);
SELECT * FROM (SELECT id % 400 AS m, small, count(*) AS c FROM k GROUP BY m, small)
JOIN wanted USING (small);
SELECT * FROM (SELECT id % 400 AS m, min(small) AS small FROM k GROUP BY m) JOIN wanted USING (small);
