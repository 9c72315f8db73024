-- Gather of 2M rows, one to a message
create table t as select value as a, random() as b from generate_series(1, 2000000);
set parallel_tuple_cost = 0;
set parallel_leader_participation = off;
set max_parallel_workers_per_gather = 1;
set vector_size = 1;
\timing on

-- case: publish every message
set tuple_queue_min_send_size = 0;
explain (analyze, timing off, summary off) select * from t;

-- case: publish every 4kB
set tuple_queue_min_send_size = '4kB';
explain (analyze, timing off, summary off) select * from t;
