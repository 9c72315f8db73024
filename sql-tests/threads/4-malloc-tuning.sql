-- The pgsql-hackers thread on glibc's malloc thresholds, as typed there but with fewer rows.
create table t (a int, c1 int, c2 int, c3 int, c4 int, c5 int, c6 int, c7 int, c8 int, c9 int,
    c10 int, c11 int, c12 int, c13 int, c14 int, c15 int, c16 int, c17 int, c18 int, c19 int,
    c20 int, c21 int, c22 int, c23 int, c24 int, c25 int, c26 int, c27 int, c28 int, c29 int,
    c30 int, c31 int);
insert into t select x * 7919 % 1009, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x,
    x, x, x, x, x, x, x, x, x, x from generate_series(1, 1000) x;
set work_mem = '32MB';
select * from t order by a offset 100000;
-- @contains From Fallback: 0kB
explain analyze select * from t order by a offset 100000;

-- The threshold matters only if the sort's memory comes from malloc, and the thread's offset skips
-- every row. So the sort runs again on malloc segments, with rows left to compare.
set dynamic_shared_memory_main_size = 0;
set dynamic_shared_memory_type = malloc;
select * from t order by a offset 990;
set glibc_malloc_max_trim_threshold = '64MB';
select * from t order by a offset 990;
-- @contains From Main Region: 0kB
-- @lacks From Fallback: 0kB
explain analyze select * from t order by a offset 990;
select * from generate_series(1, 10000);
