-- Tuples that a sort fits in 4MB of work_mem, by the length of their string
-- rows: Rows in First Run:
-- rounds: 1
-- repeats: 1
create table t as select n, random() as k from generate_series(1, 150000) n;
set work_mem = '4MB';
set max_parallel_workers_per_gather = 0;

-- case: no string, generation
set sort_tuple_context = generation;
explain analyze select k, n * 1.5, n * 2.5, n * 3.5, n * 4.5 as s from t order by k, s;

-- case: no string, aset
set sort_tuple_context = aset;
explain analyze select k, n * 1.5, n * 2.5, n * 3.5, n * 4.5 as s from t order by k, s;

-- case: 64 bytes, generation
set sort_tuple_context = generation;
explain analyze select k, printf('%64d', n) as s from t order by k, s;

-- case: 64 bytes, aset
set sort_tuple_context = aset;
explain analyze select k, printf('%64d', n) as s from t order by k, s;

-- case: 72 bytes, generation
set sort_tuple_context = generation;
explain analyze select k, printf('%72d', n) as s from t order by k, s;

-- case: 72 bytes, aset
set sort_tuple_context = aset;
explain analyze select k, printf('%72d', n) as s from t order by k, s;

-- case: 128 bytes, generation
set sort_tuple_context = generation;
explain analyze select k, printf('%128d', n) as s from t order by k, s;

-- case: 128 bytes, aset
set sort_tuple_context = aset;
explain analyze select k, printf('%128d', n) as s from t order by k, s;

-- case: 136 bytes, generation
set sort_tuple_context = generation;
explain analyze select k, printf('%136d', n) as s from t order by k, s;

-- case: 136 bytes, aset
set sort_tuple_context = aset;
explain analyze select k, printf('%136d', n) as s from t order by k, s;

-- case: 20 to 500 bytes, generation
set sort_tuple_context = generation;
explain analyze select k, printf('%*d', 20 + n % 481, n) as s from t order by k, s;

-- case: 20 to 500 bytes, aset
set sort_tuple_context = aset;
explain analyze select k, printf('%*d', 20 + n % 481, n) as s from t order by k, s;
