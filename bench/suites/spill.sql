-- Joins, sorts and groups that do not fit in 256MB, from a database file
create table sparse (k bigint, v bigint);
insert into sparse select abs(random()), abs(random()) % 1000 + 1 from generate_series(1, 10000000);
create table shuffled (a bigint not null, b bigint not null, c bigint not null, d bigint not null, e bigint not null, f bigint not null);
insert into shuffled select abs(random()), i, i, i, i, abs(random()) % 1000 + 1 from generate_series(1, 10000000) i;
create table words (w text, n bigint);
insert into words select 'https://example.org/' || lower(hex(randomblob(16))), i from generate_series(1, 5000000) i;
set memory_limit = '256MB';

-- case: spill_join
select count(*), sum(a.v + b.v) from sparse a join sparse b using (k);

-- case: spill_sort
select * from shuffled order by a offset 9999999;

-- case: spill_group
select count(*), max(s) from (select k, sum(v) s from sparse group by k) q;

-- case: spill_text
select count(distinct w) from words;
