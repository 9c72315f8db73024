-- The views on memory agree with themselves and with the settings.
-- @large
CREATE TABLE t AS SELECT value AS a FROM generate_series(1, 20000);

-- @empty
SELECT c.name FROM sheaf_memory_contexts c LEFT JOIN sheaf_memory_contexts p ON p.id = c.parent
WHERE c.level <> coalesce(p.level + 1, 0) OR c.own_bytes > c.total_bytes OR c.total_bytes > c.peak_bytes;
-- @row lasting
-- @row query
SELECT DISTINCT lifetime FROM sheaf_memory_contexts ORDER BY 1;

-- @with dynamic_shared_memory_main_size=auto
-- @row lasting
-- @row main
SELECT DISTINCT source FROM sheaf_dsm_segments ORDER BY 1;
-- @empty
SELECT handle FROM (SELECT handle, offset_bytes + size_bytes AS ends,
                           lead(offset_bytes) OVER (ORDER BY offset_bytes) AS next_starts
                    FROM sheaf_dsm_segments WHERE source = 'main')
WHERE ends > next_starts;

SET dynamic_shared_memory_main_size = 0;
SET dynamic_shared_memory_type = malloc;
-- @row lasting
-- @row malloc
SELECT DISTINCT source FROM sheaf_dsm_segments ORDER BY 1;
SET dynamic_shared_memory_type = posix;
-- @row lasting
-- @row posix
SELECT DISTINCT source FROM sheaf_dsm_segments ORDER BY 1;

SET memory_limit = '16MB';
SET dynamic_shared_memory_main_size = '3MB';
-- @row 16777216|4194304|1|1
SELECT limit_bytes, main_size_bytes, lasting_bytes BETWEEN 40000 AND used_bytes, fallback_segments > 0
FROM sheaf_counters;
