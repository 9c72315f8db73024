-- Join, sort and GROUP BY of 10M shuffled rows, by workers
-- rounds: 45
-- repeats: 1
create table t as select random() as k, i as a, i as b, i as c, i as d, abs(random()) % 1000 as v from generate_series(1, 10000000) i;
\timing on

-- case: join on 1 thread
set max_parallel_workers_per_gather = 0;
select count(*), sum(x.v + y.v) from t x join t y using (k);

-- case: join on 2 threads
set max_parallel_workers_per_gather = 1;
select count(*), sum(x.v + y.v) from t x join t y using (k);

-- case: join on 16 threads
set max_parallel_workers_per_gather = 15;
select count(*), sum(x.v + y.v) from t x join t y using (k);

-- case: sort on 1 thread
set max_parallel_workers_per_gather = 0;
explain (analyze, timing off, summary off) select * from t order by k;

-- case: sort on 2 threads
set max_parallel_workers_per_gather = 1;
explain (analyze, timing off, summary off) select * from t order by k;

-- case: sort on 16 threads
set max_parallel_workers_per_gather = 15;
explain (analyze, timing off, summary off) select * from t order by k;

-- case: group on 1 thread
set max_parallel_workers_per_gather = 0;
select count(*), max(s) from (select k, sum(v) s from t group by k);

-- case: group on 2 threads
set max_parallel_workers_per_gather = 1;
select count(*), max(s) from (select k, sum(v) s from t group by k);

-- case: group on 16 threads
set max_parallel_workers_per_gather = 15;
select count(*), max(s) from (select k, sum(v) s from t group by k);
