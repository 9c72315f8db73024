-- Tuples that a sort fits in 4MB of work_mem, by their width
-- rows: Rows in First Run:
-- rounds: 1
-- repeats: 1
create table t as select random() as c0, random() as c1, random() as c2, random() as c3, random() as c4, random() as c5, random() as c6, random() as c7, random() as c8, random() as c9, random() as c10, random() as c11, random() as c12, random() as c13, random() as c14, random() as c15, random() as c16 from generate_series(1, 100000);
set work_mem = '4MB';
set max_parallel_workers_per_gather = 0;

-- case: 48 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5 from t order by c0;

-- case: 48 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5 from t order by c0;

-- case: 56 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6 from t order by c0;

-- case: 56 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6 from t order by c0;

-- case: 64 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7 from t order by c0;

-- case: 64 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7 from t order by c0;

-- case: 72 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8 from t order by c0;

-- case: 72 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8 from t order by c0;

-- case: 80 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9 from t order by c0;

-- case: 80 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9 from t order by c0;

-- case: 88 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10 from t order by c0;

-- case: 88 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10 from t order by c0;

-- case: 96 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11 from t order by c0;

-- case: 96 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11 from t order by c0;

-- case: 104 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12 from t order by c0;

-- case: 104 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12 from t order by c0;

-- case: 112 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13 from t order by c0;

-- case: 112 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13 from t order by c0;

-- case: 120 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14 from t order by c0;

-- case: 120 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14 from t order by c0;

-- case: 128 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15 from t order by c0;

-- case: 128 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15 from t order by c0;

-- case: 136 bytes, generation
set sort_tuple_context = generation;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15, c16 from t order by c0;

-- case: 136 bytes, aset
set sort_tuple_context = aset;
explain analyze select c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15, c16 from t order by c0;
