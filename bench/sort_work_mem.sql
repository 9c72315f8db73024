-- Sort of 10M shuffled rows of six columns, by work_mem
-- rounds: 7
-- repeats: 1
create table t (a bigint not null, b bigint not null, c bigint not null, d bigint not null, e bigint not null, f bigint not null);
insert into t select random(), x, x, x, x, x from generate_series(1, 10000000) x;
vacuum freeze t;
\timing on

-- case: 4MB
reset temp_file_compression;
set work_mem = '4MB';
select * from t order by a offset 9999999;

-- case: 8MB
set work_mem = '8MB';
select * from t order by a offset 9999999;

-- case: 16MB
set work_mem = '16MB';
select * from t order by a offset 9999999;

-- case: 32MB
set work_mem = '32MB';
select * from t order by a offset 9999999;

-- case: 64MB
set work_mem = '64MB';
select * from t order by a offset 9999999;

-- case: 128MB
set work_mem = '128MB';
select * from t order by a offset 9999999;

-- case: 256MB
set work_mem = '256MB';
select * from t order by a offset 9999999;

-- case: 512MB
set work_mem = '512MB';
select * from t order by a offset 9999999;

-- case: 1GB
set work_mem = '1GB';
select * from t order by a offset 9999999;

-- case: 64MB without compression
set work_mem = '64MB';
set temp_file_compression = off;
select * from t order by a offset 9999999;
