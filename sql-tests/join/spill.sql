-- Joins that do not fit: parts that split again, keys that cannot be split, and rows without a key.
SET work_mem = '64kB';
CREATE TABLE spread AS
SELECT value AS id, value * 1000003 AS k, printf('%040d', value) AS pad FROM generate_series(1, 12000);
CREATE TABLE heavy AS
SELECT value AS id, CASE value % 10 WHEN 0 THEN value * 1000003 WHEN 1 THEN NULL WHEN 2 THEN NULL
                    ELSE 7000021 END AS k, printf('%060d', value) AS pad
FROM generate_series(1, 6000);

-- Without these, SQLite runs some joins as nested loops over both tables.
CREATE INDEX spread_id ON spread (id);
CREATE INDEX heavy_id ON heavy (id);
CREATE INDEX heavy_k ON heavy (k);

-- @contains Batches
-- @contains Spill
EXPLAIN ANALYZE SELECT max(b.pad) FROM spread a JOIN spread b USING (k);
SELECT count(*), sum(a.id - b.id), max(a.pad), min(b.pad) FROM spread a JOIN spread b USING (k);
SELECT count(*), sum(a.k), max(b.pad) FROM spread a JOIN spread b ON a.id = b.id + 5000;
SELECT count(*), sum(a.id * b.id) FROM spread a JOIN spread b USING (pad);

-- One key holds most of the build side, so it is built in chunks.
SELECT count(*), sum(s.id), sum(h.pad + 0) FROM spread s JOIN heavy h USING (k);
SELECT s.id, h.pad FROM spread s LEFT JOIN heavy h ON s.k = h.k AND h.id % 1000 < s.id;
SELECT s.id, h.id, h.pad FROM spread s FULL JOIN heavy h ON s.k = h.k AND h.id > 5000;
SELECT h.id, h.pad, s.id FROM heavy h LEFT JOIN spread s USING (k);
SELECT count(*), count(h.pad) FROM spread s LEFT JOIN heavy h ON h.id * 0 = s.id / 2 + s.id / 3 AND h.id < 20;
SELECT id FROM spread s WHERE id IN (SELECT h.id % 7 + 1 FROM heavy h);
SELECT count(*) FROM spread WHERE k NOT IN (SELECT k FROM heavy);
SELECT count(*) FROM spread WHERE k NOT IN (SELECT k FROM heavy WHERE k > 0);

-- Without keys there is nothing to split on.
SELECT count(*), max(h.pad) FROM (SELECT * FROM spread WHERE id < 12) s LEFT JOIN heavy h ON h.id < s.id - 3;

-- A spilled join that streams into another.
SELECT count(*), sum(c.id), max(b.pad), max(c.pad)
FROM spread a LEFT JOIN spread b ON a.id - 1 = b.id FULL JOIN heavy c ON b.k = c.k;
