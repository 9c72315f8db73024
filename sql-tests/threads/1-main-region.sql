-- "Fast DSM segments" on pgsql-hackers, as typed there but with fewer rows.
create table t (i int);
insert into t select generate_series(1, 20000);
-- @unchecked
select pg_prewarm('t');
set work_mem = '1GB';
select count(*) from t t1 join t t2 using (i);

set dynamic_shared_memory_main_size = '1GB';
set huge_pages = off;
select count(*) from t t1 join t t2 using (i);
