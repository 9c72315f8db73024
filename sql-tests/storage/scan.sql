-- Filters on every encoding, with bounds of every type, in groups and in the tail.
CREATE TABLE t(id INTEGER, tiny INT, mid INT, wide INT, huge INT, few DECIMAL, price DECIMAL, r REAL,
               day DATE, word TEXT, mixed, vacant, same INT);
INSERT INTO t
SELECT value * 3, value * 7 % 200 - 100, CASE WHEN value % 11 THEN value * 7919 % 50000 END,
       value * 2654435761 % 4000000000, (value * 2654435761 % 4000000000 - 2000000000) * 4000000000,
       CASE WHEN value % 13 THEN value % 9 / 4.0 END, value * 37 % 9000 / 4.0 - 1000,
       CASE WHEN value % 17 THEN (value * 31 % 2001 - 1000) / 8.0 END,
       CASE WHEN value % 19 THEN date('2020-01-01', '+' || (value * 13 % 400) || ' days') END,
       'word number ' || (value * 7919 % 10007),
       CASE value % 5 WHEN 0 THEN value WHEN 1 THEN value / 2.0 WHEN 2 THEN 't' || value
                      WHEN 3 THEN x'00ff' END,
       NULL, 42
FROM generate_series(1, 3000);
INSERT INTO t VALUES (9003, 5, 70000, -1, 9223372036854775807, 0.5, 1e999, -0.0, '2019-12-31', '', 'x', NULL, 42),
                     (9003, NULL, 1, 1, -9223372036854775808, 7, -1e999, 0.0, '2020-06-01', NULL, 1, 1, 42);

SELECT count(*), sum(id) FROM t WHERE tiny BETWEEN -10 AND 10;
SELECT count(*), sum(id) FROM t WHERE tiny > -10.5 AND tiny < 10.5 AND tiny >= -3 AND tiny <= 1000;
SELECT count(*), sum(id) FROM t WHERE tiny >= 5 AND tiny > 5;
SELECT count(*), sum(id) FROM t WHERE tiny > 5 AND tiny < 6;
SELECT count(*), sum(id) FROM t WHERE tiny < 'text' AND tiny > -1e300;
SELECT count(*), sum(id) FROM t WHERE tiny > x'00';
SELECT count(*), sum(id) FROM t WHERE tiny = 2.5 OR tiny IS 7;
SELECT count(*), sum(id) FROM t WHERE mid >= 0;
SELECT count(*), sum(id) FROM t WHERE mid IS 7919;
SELECT count(*), min(mid), max(mid) FROM t WHERE mid < 40000 AND mid <> 7919;
SELECT count(*), sum(id) FROM t WHERE wide > 2147483647 AND wide <= 3000000000;
SELECT count(*), sum(id) FROM t WHERE huge > -4000000000000000000 AND huge < 9.3e18;
SELECT count(*), sum(id) FROM t WHERE huge >= 9223372036854775807;
SELECT few, typeof(few), count(*) FROM t WHERE few BETWEEN 0.25 AND 1 GROUP BY 1, 2;
SELECT count(*), sum(id) FROM t WHERE few < 1;
SELECT count(*), sum(id) FROM t WHERE price >= -0.25 AND price < 100;
SELECT count(*), sum(id) FROM t WHERE r = 0;
SELECT count(*), sum(id) FROM t WHERE r < 0;
SELECT count(*), sum(id) FROM t WHERE day >= '2020-03-01' AND day < '2020-04';
SELECT count(*), sum(id) FROM t WHERE day <= '2020-01-10';
SELECT count(*), sum(id) FROM t WHERE day > 2020;
SELECT count(*), sum(id) FROM t WHERE day LIKE '%-15' AND tiny > 0 AND word > 'word number 5';
SELECT count(*), sum(id) FROM t WHERE word BETWEEN 'word number 1' AND 'word number 2';
SELECT count(*), sum(id) FROM t WHERE mixed > 100 AND mixed < 't2';
SELECT count(*) FROM t WHERE vacant >= 0;
SELECT count(*) FROM t WHERE same = 42;
SELECT count(*) FROM t WHERE same > 42;
SELECT * FROM t WHERE tiny = 5 AND id % 2 = 1 ORDER BY rowid;

-- A sorted column and the rowid are searched.
SELECT id, rowid FROM t WHERE id = 4500;
SELECT id, rowid FROM t WHERE id = 4501;
SELECT id, rowid FROM t WHERE id >= 8995 ORDER BY rowid;
SELECT id, rowid FROM t WHERE id <= 7.5 ORDER BY rowid;
SELECT id FROM t WHERE rowid BETWEEN 2999 AND 5000 ORDER BY rowid;
SELECT id FROM t WHERE rowid < 1;
SELECT count(*) FROM t WHERE id > 300 AND rowid < 200;

-- Key filters from a join.
CREATE TABLE keys AS SELECT value * 30 AS k FROM generate_series(10, 40);
SELECT count(*), sum(tiny) FROM t JOIN keys ON k = id;
SELECT count(*), sum(tiny) FROM t JOIN keys ON k = mid;
SELECT count(*), sum(tiny) FROM t JOIN keys ON k = price;

-- Deleted and updated rows keep their places, and the last rowids are used again.
DELETE FROM t WHERE id % 7 = 0 OR id > 8000;
INSERT INTO t(id, tiny) VALUES (8001, 1), (8002, 2);
SELECT rowid, id FROM t WHERE id > 7990 ORDER BY rowid;
UPDATE t SET id = 5, day = 'never', tiny = 1e30 WHERE id BETWEEN 600 AND 610;
SELECT rowid, id, day FROM t WHERE id <= 6 ORDER BY rowid;
SELECT count(*), sum(id) FROM t WHERE tiny > 90 AND day > '2020-12';
VACUUM;
SELECT count(*), sum(id) FROM t WHERE mid < 10000;
