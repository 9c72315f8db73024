-- Gather of every row of a table of 10M
-- repeats: 5
create table t as select value as a, random() as b, 'row ' || value as c from generate_series(1, 10000000);
\timing on

-- case: serial
reset all;
set max_parallel_workers_per_gather = 0;
explain (analyze, timing off, summary off) select * from t;

-- case: default
reset all;
explain (analyze, timing off, summary off) select * from t;

-- case: rings forced
reset all;
set parallel_tuple_cost = 0;
explain (analyze, timing off, summary off) select * from t;
