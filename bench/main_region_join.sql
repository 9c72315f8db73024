-- Join of 10M by 10M rows on shuffled keys
create table t as select random() as i from generate_series(1, 10000000);
select pg_prewarm('t');
set work_mem = '1GB';
\timing on

-- case: no region, small pages
set dynamic_shared_memory_main_size = 0;
set huge_pages = off;
select count(*) from t t1 join t t2 using (i);

-- case: no region, huge pages
set dynamic_shared_memory_main_size = 0;
set huge_pages = try;
select count(*) from t t1 join t t2 using (i);

-- case: main region, small pages
set dynamic_shared_memory_main_size = '1GB';
set huge_pages = off;
select count(*) from t t1 join t t2 using (i);

-- case: main region, huge pages
set dynamic_shared_memory_main_size = '1GB';
set huge_pages = try;
select count(*) from t t1 join t t2 using (i);
