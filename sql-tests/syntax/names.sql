-- Quoting styles, and keywords that serve as names.
CREATE TABLE 'key'("a b", [c"d], `e``f`, 'g', end, offset, window, over, filter, left, replace, "true", é$);
INSERT INTO key VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13);
SELECT [a b], "c""d", "e`f", 'key'.g, key.'g', main.key.END, É$ FROM (SELECT 0 É$), KEY;
SELECT CASE end WHEN end THEN end ELSE end END end, offset offset, window window FROM key offset;
SELECT max(over) over, max(filter) filter, key.left, replace(replace, 1, 2), true, false FROM key;
SELECT 1 'one', 2 "two", 3 AS left, 4 AS 'select' FROM key window WHERE window.g;
SELECT g FROM key offset LIMIT 1 OFFSET 0;
SELECT value FROM generate_series(1, 5) ORDER BY 1 LIMIT 1, 2;
-- @row 4
-- @row 5
SELECT value FROM generate_series(1, 5) OFFSET 3;
SELECT/**/1--
+.5e1, 1., 0x1F, -0x10, - -1, -(9223372036854775808), - -9223372036854775808, X'', 1==1, 1!=2;
-- @row 1000000|255
SELECT 1_000_000, 0xF_F;
SELECT CAST('1.5' AS), CAST(1 AS VARYING CHARACTER(3)), CAST('2' AS "real");
-- @row 1
SELECT 2 IN ((SELECT 1 UNION SELECT 2));
SELECT 1 NOT IN (), 1 + NOT 0 = 1, 1 ISNULL + 1, 2 NOT NULL;
SELECT a.g, b.g FROM ((key a) CROSS JOIN (key) AS b) OUTER LEFT NATURAL JOIN (SELECT 1 z);
