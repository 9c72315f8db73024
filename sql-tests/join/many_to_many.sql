-- EXISTS with its outer rows built: a row that has matched is not tried again.
CREATE TABLE few AS SELECT value AS id, value % 3 AS k, 'k' || (value % 4) AS t FROM generate_series(1, 600);
CREATE TABLE many AS SELECT value AS id, value % 2 AS k, 'k' || (value % 3) AS t FROM generate_series(1, 4000);

SELECT id FROM few WHERE t IN (SELECT t FROM many);
SELECT id FROM few WHERE EXISTS (SELECT 1 FROM many WHERE many.k = few.k AND many.id <> few.id);
SELECT id FROM few WHERE EXISTS (SELECT 1 FROM many WHERE many.t = few.t AND many.id % 97 > few.id % 131);
SELECT id FROM few WHERE NOT EXISTS (SELECT 1 FROM many WHERE many.k = few.k AND many.id % 97 > few.id % 131);

-- A row that never matches is tried each time.
-- @contains Rows Removed
EXPLAIN ANALYZE SELECT id FROM few WHERE EXISTS (SELECT 1 FROM many WHERE many.k = few.k AND many.id + few.id < 590);

-- The first rows of `many` match all that can be matched, so the rest never reach the filter.
-- @contains Right Semi
-- @lacks Rows Removed
EXPLAIN ANALYZE SELECT id FROM few WHERE EXISTS (SELECT 1 FROM many WHERE many.k = few.k AND many.id + few.k < 90);
-- @contains Rows Removed
EXPLAIN ANALYZE SELECT id FROM few WHERE EXISTS (SELECT 1 FROM many WHERE many.k = few.k AND many.id + few.id < 90);
