-- The queries of the five threads, and their shuffled kin
create table t (i int);
insert into t select i from generate_series(1, 10000000) i;
create table large (a int, b int);
insert into large select i, i + 10 from generate_series(1, 10000000) i;
create table six (a bigint not null, b bigint not null, c bigint not null, d bigint not null, e bigint not null, f bigint not null);
insert into six select i, i, i, i, i, i from generate_series(1, 10000000) i;
create table wide (c0 bigint not null, c1 bigint not null, c2 bigint not null, c3 bigint not null, c4 bigint not null, c5 bigint not null, c6 bigint not null, c7 bigint not null, c8 bigint not null, c9 bigint not null, c10 bigint not null, c11 bigint not null, c12 bigint not null, c13 bigint not null, c14 bigint not null, c15 bigint not null, c16 bigint not null, c17 bigint not null, c18 bigint not null, c19 bigint not null, c20 bigint not null, c21 bigint not null, c22 bigint not null, c23 bigint not null, c24 bigint not null, c25 bigint not null, c26 bigint not null, c27 bigint not null, c28 bigint not null, c29 bigint not null, c30 bigint not null, c31 bigint not null);
insert into wide select r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r, r from (select abs(random()) r from generate_series(1, 10000));
create table sparse (k bigint, v bigint);
insert into sparse select abs(random()), abs(random()) % 1000 + 1 from generate_series(1, 10000000);
create table shuffled (a bigint not null, b bigint not null, c bigint not null, d bigint not null, e bigint not null, f bigint not null);
insert into shuffled select abs(random()), i, i, i, i, abs(random()) % 1000 + 1 from generate_series(1, 10000000) i;
create table words (w text, n bigint);
insert into words select 'https://example.org/' || lower(hex(randomblob(16))), i from generate_series(1, 5000000) i;

-- case: join_dense
select count(*) from t t1 join t t2 using (i);

-- case: join_sparse
select count(*), sum(a.v + b.v) from sparse a join sparse b using (k);

-- case: scan_sum
select sum(a), sum(b) from large;

-- case: scan_filter
select count(*), sum(b) from shuffled where f between 100 and 300;

-- case: scan_like
select count(*) from words where w like '%123%';

-- case: sort_ordered
select * from six order by a offset 9999999;

-- case: sort_shuffled
create temp table ans as select * from shuffled order by a;
select * from ans limit 3 offset 2500000;
drop table ans;

-- case: sort_text
create temp table ans as select * from words order by w;
select * from ans limit 3 offset 2500000;
drop table ans;

-- case: sort_small
select * from wide order by c0 offset 9999;

-- case: top_n
select * from shuffled order by f desc, a limit 10;
