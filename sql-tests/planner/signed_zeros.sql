-- 0.0 and -0.0 are one group, so a rewrite that groups must keep them apart for the functions that can tell.
CREATE TABLE z(id INT, k INT, x, r REAL);
INSERT INTO z SELECT value, value % 20, iif(value % 3, 0.0, -1 * 0.0), iif(value % 3, 0.0, -1 * 0.0) FROM generate_series(1, 9000);
CREATE TABLE few AS SELECT value AS id, value % 20 AS k FROM generate_series(1, 100);

SELECT sum((SELECT sum(atan2(z.x, -id) < 0) FROM few WHERE few.k = z.k)) FROM z;
SELECT sum((SELECT sum(pow(z.x * id, -1) < 0) FROM few WHERE few.k = z.k)) FROM z;
SELECT sum(atan2((SELECT max(z.x * id) FROM few WHERE few.k = z.k), -1) < 0) FROM z;

-- SQLite drops the sign in a REAL column.
-- @row 3000|3000|3000
SELECT sum(atan2(r, -1) < 0), sum(pow(r, -1) < 0), sum(power(r, -3) < 0) FROM z;
