-- "PG15 beta1 sort performance regression due to Generation context change" on pgsql-hackers, as
-- typed there but with fewer rows.
set max_parallel_workers_per_gather = 0;
create table t (a bigint not null, b bigint not null, c bigint not
null, d bigint not null, e bigint not null, f bigint not null);
insert into t select x,x,x,x,x,x from generate_Series(1,10000) x; -- 10GB!
vacuum freeze t;
select * from t order by a offset 10000;
select * from t order by a offset 9998;
