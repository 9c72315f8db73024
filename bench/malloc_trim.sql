-- Repeated sort of 10k rows of 32 columns
-- Tuning malloc cannot be undone, so there is one round and that case comes last.
-- rounds: 1
-- repeats: 200
create table t as select random() as a, random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random(), random() from generate_series(1, 10000);
set work_mem = '32MB';
\timing on

-- case: main region
select * from t order by a offset 9999;

-- case: mmap segments
set dynamic_shared_memory_main_size = 0;
select * from t order by a offset 9999;

-- case: malloc segments
set dynamic_shared_memory_type = malloc;
select * from t order by a offset 9999;

-- case: malloc segments with threshold
set glibc_malloc_max_trim_threshold = '64MB';
select * from t order by a offset 9999;
