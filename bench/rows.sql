-- Join, sort and GROUP BY of shuffled rows, by their number
-- repeats: 1
create table small as select random() as k, abs(random()) % 1000 as v from generate_series(1, 2000000);
create table large as select random() as k, abs(random()) % 1000 as v from generate_series(1, 20000000);
\timing on

-- case: join, 2M rows
select count(*), sum(x.v + y.v) from small x join small y using (k);

-- case: join, 20M rows
select count(*), sum(x.v + y.v) from large x join large y using (k);

-- case: sort, 2M rows
explain (analyze, timing off, summary off) select * from small order by k;

-- case: sort, 20M rows
explain (analyze, timing off, summary off) select * from large order by k;

-- case: group, 2M rows
select count(*), max(s) from (select k, sum(v) s from small group by k);

-- case: group, 20M rows
select count(*), max(s) from (select k, sum(v) s from large group by k);
