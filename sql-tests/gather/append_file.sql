-- @large
-- A file's morsels are not counted beforehand, and those of later inputs still come after them.
COPY (SELECT value AS id FROM generate_series(1, 60000)) TO '$SCRATCH/ids.csv' (HEADER);
-- @with morsel_size=100, max_parallel_workers_per_gather=3, parallel_setup_cost=0
-- @row 1
SELECT group_concat(id) = (SELECT group_concat(value) FROM generate_series(1, 120000))
FROM (SELECT id FROM '$SCRATCH/ids.csv' UNION ALL SELECT value FROM generate_series(60001, 120000));
