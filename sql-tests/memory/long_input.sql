-- A join lists its spilled blocks in memory, so they must be few when the input dwarfs the limit.
-- @large
CREATE VIEW source AS
SELECT value AS v, value * 2654435761 % 4294967291 AS k FROM generate_series(1, 600000);

-- @with memory_limit=1MB, work_mem=auto
-- @row 600000|1200000
SELECT count(*), max(a.v + b.v) FROM source a JOIN source b USING (k);
