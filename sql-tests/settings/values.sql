-- How settings are spelt, shown and refused.

-- A bare number has PostgreSQL's unit, and a value is shown in the largest unit that divides it.
SET work_mem = 65536;
-- @row 64MB
SHOW work_mem;
SET Work_Mem TO '1.5 gb';
-- @row 1536MB
SHOW WORK_MEM;
SET work_mem = 100kB;
-- @row 100kB|auto|connection
SELECT value, default_value, scope FROM sheaf_settings WHERE name = 'work_mem';
RESET work_mem;
-- @row auto
SHOW work_mem;
SET min_dynamic_shared_memory = 8;
-- @row 8MB
SHOW dynamic_shared_memory_main_size;
SET memory_limit = 268435456;
-- @row 256MB
SHOW memory_limit;
SET statement_timeout = 120000;
-- @row 2min
SHOW statement_timeout;
SET statement_timeout = 0;
SET tuple_queue_size = 5000;
-- @row 8kB
SHOW tuple_queue_size;
SET huge_page_size = '1GB';
SET huge_page_size = 0;
-- @row 0
SHOW huge_page_size;
SET parallel_tuple_cost = 0.25;
-- @row 0.25
SHOW parallel_tuple_cost;
SET parallel_leader_participation = false;
-- @row off
SHOW parallel_leader_participation;
SET huge_tlb_pages = off;
-- @row off
SHOW huge_pages;
-- @row off
SHOW huge_pages_status;
SET temp_file_limit = -1;
-- @row -1
SHOW temp_file_limit;

-- Habits from PostgreSQL, DuckDB and SQLite.
SET SESSION memory_limit = '1G';
-- @row 1GB
SHOW memory_limit;
SET SESSION work_mem TO '25%';
-- @row 256MB
SHOW work_mem;
RESET SESSION work_mem;
SET memory_limit = '50%';
-- @row 1
SELECT CAST(value AS INTEGER) > 0 AND value <> default_value FROM sheaf_settings WHERE name = 'memory_limit';
-- @refuse invalid value for memory_limit
SET memory_limit = '101%';
SET memory_limit = '256MB';
-- @refuse invalid value for vector_size
SET vector_size = '50%';
-- @refuse LOCAL and GLOBAL settings are not supported
SET LOCAL work_mem = '1MB';
-- @row 3
PRAGMA threads = 3;
-- @row 3
SHOW max_parallel_workers_per_gather;
-- @row 3
PRAGMA threads = -1;
-- @row 3
PRAGMA threads;
-- @refuse set max_parallel_workers_per_gather
SET threads = 2;
-- @refuse set memory_limit
SET max_memory = '1GB';
-- @refuse use SET memory_limit
PRAGMA memory_limit = '1GB';

-- @refuse did you mean "work_mem"
SET work_men = '1MB';
-- @refuse did you mean "max_parallel_workers_per_gather"
SET max_parallel_workers = 2;
-- @refuse auto, or 64kB to 1024TB in B, kB, MB, GB or % (a bare number is kB)
SET work_mem = '63kB';
-- @refuse invalid value for work_mem
SET work_mem = '4 parsecs';
-- @refuse invalid value for work_mem
SET work_mem = '1e999';
-- @refuse invalid value for work_mem
SET work_mem = '';
-- @refuse invalid value for statement_timeout
SET statement_timeout = '1MB';
-- @refuse 1 to 16384
SET vector_size = 0;
-- @refuse 1 to 16384
SET vector_size = 2.5;
-- @refuse mmap, posix, malloc
SET dynamic_shared_memory_type = sysv;
-- @refuse invalid value for sort_tuple_context
SET sort_tuple_context = on;
-- @refuse read-only
SET huge_pages_status = on;
-- @refuse temp_directory cannot be
SET temp_directory = '/dev/null';
-- @row 256MB
SHOW memory_limit;

RESET ALL;
-- @empty
SELECT name FROM sheaf_settings WHERE value <> default_value;
