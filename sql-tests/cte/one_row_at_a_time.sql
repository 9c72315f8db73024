-- SQLite gives the recursive step one row at a time, and some answers show it.
CREATE TABLE edge(a INT, b INT);
INSERT INTO edge VALUES (1, 2), (1, 3), (2, 4), (3, 4), (3, 4), (4, 5);

WITH RECURSIVE c(n) AS (VALUES (1), (1) UNION ALL SELECT DISTINCT b FROM c JOIN edge ON a = n) SELECT n FROM c;
WITH RECURSIVE c(n) AS (VALUES (1), (2) UNION ALL SELECT n * 10 FROM c
    UNION ALL SELECT n * 10 + 1 FROM c WHERE n NOT IN (SELECT b + n FROM edge) LIMIT 9) SELECT n FROM c;

-- The work table has the affinity of the whole compound, not of its first term.
CREATE TABLE word(t TEXT);
INSERT INTO word VALUES ('1');
-- @row 1|text|1
-- @row 2|integer|1
-- @row 3|integer|0
WITH RECURSIVE c(x, n, same) AS (SELECT t, 1, 1 FROM word UNION ALL SELECT x + 1, n + 1, x = '1' OR x = '2' FROM c WHERE n < 3)
SELECT x, typeof(x), same FROM c;

-- @refuse optional side of an outer join
WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT b FROM edge LEFT JOIN c ON a = n) SELECT n FROM c;
-- @refuse optional side of an outer join
WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT b FROM c FULL JOIN edge ON a = n) SELECT n FROM c;
WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT b FROM c LEFT JOIN edge ON a = n) SELECT n FROM c;
