-- The first 50,000 of a million tuples with strings of 20 to 500 bytes
-- note: Peak Memory:
create table t as select n, random() * 1.0 as k, printf('%*d', 20 + n % 481, n) as s from generate_series(1, 1000000) n;
set max_parallel_workers_per_gather = 0;

-- case: the newest survive, generation
set sort_tuple_context = generation;
explain (analyze, timing off) select s || '.' as text from t order by -n * 1.0, text limit 50000;

-- case: the newest survive, aset
set sort_tuple_context = aset;
explain (analyze, timing off) select s || '.' as text from t order by -n * 1.0, text limit 50000;

-- case: survivors scattered, generation
set sort_tuple_context = generation;
explain (analyze, timing off) select s || '.' as text from t order by k, text limit 50000;

-- case: survivors scattered, aset
set sort_tuple_context = aset;
explain (analyze, timing off) select s || '.' as text from t order by k, text limit 50000;
