-- The meaning of FROM, whatever order the joins are then run in.
CREATE TABLE a(k INT, x INT);
CREATE TABLE b(k INT, y INT);
CREATE TABLE c(k INT, z INT);
CREATE TABLE e(k INT, w INT);
INSERT INTO a VALUES (1, 10), (2, 20), (2, 21), (NULL, 30), (4, NULL);
INSERT INTO b VALUES (2, 20), (3, 30), (4, 40), (NULL, 50), (4, NULL);
INSERT INTO c VALUES (1, 10), (3, 31), (4, 40), (5, 50), (NULL, NULL);

SELECT * FROM a JOIN b USING (k);
SELECT * FROM a NATURAL JOIN b NATURAL LEFT JOIN c;
SELECT *, k, a.k, b.k FROM a RIGHT JOIN b USING (k);
SELECT *, k, a.k, b.k FROM a FULL JOIN b USING (k);
SELECT a.*, b.* FROM a FULL JOIN b USING (k);
SELECT * FROM a FULL JOIN b USING (k) FULL JOIN c USING (k);
SELECT * FROM a LEFT JOIN b USING (k) RIGHT JOIN c USING (k) WHERE k > 2;
SELECT x, y, z FROM a LEFT JOIN (b JOIN c ON b.k = c.k) ON a.k = b.k;
SELECT x, y, z FROM a JOIN (b LEFT JOIN c USING (k)) AS bc ON a.k = bc.k;
SELECT * FROM a JOIN ((SELECT y, k FROM b) FULL JOIN c USING (k)) USING (k);
SELECT x, y, z FROM a JOIN b ON b.k = c.k JOIN c ON a.k = b.k;
SELECT x, y FROM a, b WHERE x < y AND a.k <> b.k;
SELECT x, y FROM a JOIN b ON a.k IS b.k;
SELECT x, y, z FROM a, b, c WHERE x + y = z + 10;
SELECT x, y, z FROM a, b, c WHERE a.k = b.k AND b.k = c.k AND c.k = a.k AND a.k > 1;
SELECT x, y FROM a, b WHERE a.k = b.k AND a.x = b.y AND a.x / 10 = b.k;
SELECT x, y FROM a, b WHERE x = y AND b.k = x;

-- A condition in ON decides what matches, and one in WHERE what is kept.
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k AND x > 20;
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k AND y > 20;
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE y > 20;
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE y IS NULL;
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE y > 20 OR x = 10;
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE NOT (y > 20 AND x = 21);
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE coalesce(y, 0) = 0;
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE y IS NOT 20;
SELECT x, y FROM a LEFT JOIN b ON a.k = b.k WHERE a.k = 2;
SELECT x, y FROM a LEFT JOIN b ON 0;
SELECT x, y FROM a LEFT JOIN b ON y = 20 WHERE 0;
SELECT x, y FROM a FULL JOIN b ON a.k = b.k AND x > 20 WHERE y IS NULL;
SELECT x, y FROM a FULL JOIN b ON a.k = b.k WHERE x > 0;
SELECT x, y FROM a FULL JOIN b ON x < y WHERE y > 0;
SELECT x, y, z FROM a JOIN b ON x < 0 RIGHT JOIN c ON c.k = b.k;
SELECT x, y, z FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN c ON c.k IS b.k;
SELECT x, y, z FROM a LEFT JOIN b ON a.k = b.k JOIN c ON c.k = b.k;
SELECT x, w, z FROM a, e RIGHT JOIN c ON 1;
SELECT x, one FROM a LEFT JOIN (SELECT k, 1 AS one FROM b) USING (k) WHERE one IS NULL;

-- Terms common to the branches of an OR.
SELECT x, y FROM a, b WHERE (a.k = b.k AND x = 20 AND y = 20) OR (a.k = b.k AND y = 40);
SELECT x, y FROM a, b WHERE a.k = b.k OR (a.k = b.k AND y = 40);
SELECT x, y FROM a LEFT JOIN b ON (x = 10 AND y = 20) OR (x = 20 AND y = 30);

-- @error cannot join using column x
SELECT * FROM a JOIN b USING (x);
-- @error ON clause references tables to its right
SELECT * FROM a LEFT JOIN b ON b.k = c.k JOIN c;
