-- Each kind of table and of key filter, shown to be the one in use. keys.sql has the odd values.
CREATE TABLE facts AS
SELECT value AS id, nullif(value * 7 % 1000, 14) AS dense, value * 7 % 1000 * 8000000011 AS sparse,
       'a name of some length ' || (value % 60) AS name
FROM generate_series(1, 2500);
CREATE TABLE dims AS
SELECT value AS dense, value * 8000000011 AS sparse, 'a name of some length ' || value AS name
FROM generate_series(0, 599);

-- Every key once, some keys once, and keys that repeat.
-- @contains Method: ranked bitmap
EXPLAIN ANALYZE SELECT id, dims.name FROM facts JOIN dims USING (dense);
SELECT id, dims.name FROM facts JOIN dims USING (dense);
SELECT id, dims.name FROM facts JOIN dims USING (dense) WHERE dims.sparse % 3 = 0;
SELECT id, dims.name FROM facts JOIN dims ON facts.dense = dims.dense / 3;

-- The table's bitmap filters the scan, less its empty ends.
-- @contains Rows Removed by Key Filter: 2243
EXPLAIN ANALYZE SELECT id FROM facts JOIN dims USING (dense) WHERE dims.sparse / 800000001100 = 3;
SELECT id FROM facts JOIN dims USING (dense) WHERE dims.sparse / 800000001100 = 3;

-- Sparse keys get a Bloom filter, and each part of a packed key a filter of its own.
-- @contains Key Filter
EXPLAIN ANALYZE SELECT id FROM facts JOIN dims USING (sparse) WHERE dims.dense % 9 = 0;
SELECT id FROM facts JOIN dims USING (sparse) WHERE dims.dense % 9 = 0;
-- @contains Key Filter
EXPLAIN ANALYZE SELECT id FROM facts JOIN dims USING (sparse, dense) WHERE dims.name LIKE '%7';
SELECT id FROM facts JOIN dims USING (sparse, dense) WHERE dims.name LIKE '%7';

-- A filter passes down through a grouping, an append and a projection, but not through a LIMIT.
CREATE VIEW summed AS SELECT dense, sum(id) AS total FROM facts GROUP BY dense;
CREATE VIEW twice AS SELECT dense, id + 1 AS id FROM facts UNION ALL SELECT id, -dense FROM facts;
-- @contains Key Filter
EXPLAIN ANALYZE SELECT total FROM summed JOIN dims USING (dense) WHERE name LIKE '%77';
SELECT total FROM summed JOIN dims USING (dense) WHERE name LIKE '%77';
-- @contains Key Filter
EXPLAIN ANALYZE SELECT id FROM twice JOIN dims USING (dense) WHERE name LIKE '%77';
SELECT id FROM twice JOIN dims USING (dense) WHERE name LIKE '%77';
SELECT id FROM (SELECT * FROM facts LIMIT 900) JOIN dims USING (dense) WHERE dims.name LIKE '%77';

-- Build rows are marked without making pairs, though other keys share their slots.
-- @contains Right Semi
EXPLAIN ANALYZE SELECT dense FROM dims WHERE sparse IN (SELECT sparse FROM facts WHERE id % 4);
SELECT dense FROM dims WHERE sparse IN (SELECT sparse FROM facts WHERE id % 4);
SELECT dense FROM dims
WHERE NOT EXISTS (SELECT 1 FROM facts WHERE facts.sparse * facts.dense = dims.dense / 2 * (dims.dense / 2) * 8000000011);

-- A coded key is looked up once an entry.
SELECT id, dims.dense FROM facts LEFT JOIN dims ON facts.name = dims.name AND dims.dense % 2;
