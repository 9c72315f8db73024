-- The shapes of db-benchmark's group-by and join tasks, at ten million rows
create table x (id1 text, id2 text, id3 text, id4 int, id5 int, id6 int, v1 int, v2 int, v3 double precision);
insert into x select printf('id%03d', abs(random()) % 100 + 1), printf('id%03d', abs(random()) % 100 + 1), printf('id%010d', abs(random()) % 100000 + 1), abs(random()) % 100 + 1, abs(random()) % 100 + 1, abs(random()) % 100000 + 1, abs(random()) % 5 + 1, abs(random()) % 15 + 1, abs(random()) % 100000000 / 1e6 from generate_series(1, 10000000);
create table y (small bigint, medium bigint, big bigint, label text, v1 double precision);
insert into y select abs(random()) % 10 + 1, abs(random()) % 10000 + 1, i, 'id' || (abs(random()) % 10000 + 1), abs(random()) % 100000000 / 1e6 from generate_series(1, 10000000) i order by random();
create table few (id bigint, label text, v2 double precision);
insert into few select i, 'id' || i, abs(random()) % 100000000 / 1e6 from generate_series(2, 11) i order by random();
create table some_keys (id bigint, label text, v2 double precision);
insert into some_keys select i, 'id' || i, abs(random()) % 100000000 / 1e6 from generate_series(1001, 11000) i order by random();
create table many (id bigint, label text, v2 double precision);
insert into many select i, 'id' || i, abs(random()) % 100000000 / 1e6 from generate_series(1000001, 11000000) i order by random();

-- case: group_text
create temp table ans as select id1, sum(v1) s from x group by id1;
select count(*), sum(s) from ans;
drop table ans;

-- case: group_two_text
create temp table ans as select id1, id2, sum(v1) s from x group by id1, id2;
select count(*), sum(s) from ans;
drop table ans;

-- case: group_many_text
create temp table ans as select id3, sum(v1) s, avg(v3) m from x group by id3;
select count(*), sum(s) from ans;
drop table ans;

-- case: group_int
create temp table ans as select id4, avg(v1) a, avg(v2) b, avg(v3) s from x group by id4;
select count(*), sum(s) from ans;
drop table ans;

-- case: group_many_int
create temp table ans as select id6, sum(v1) a, sum(v2) b, sum(v3) s from x group by id6;
select count(*), sum(s) from ans;
drop table ans;

-- case: group_range
create temp table ans as select id3, max(v1) - min(v2) s from x group by id3;
select count(*), sum(s) from ans;
drop table ans;

-- case: group_distinct
create temp table ans as select id4, count(distinct id6) s from x group by id4;
select count(*), sum(s) from ans;
drop table ans;

-- case: group_top_two
create temp table ans as select id6, v3 s from (select id6, v3, row_number() over (partition by id6 order by v3 desc) r from x) q where r <= 2;
select count(*), sum(s) from ans;
drop table ans;

-- case: group_all_keys
create temp table ans as select id1, id2, id3, id4, id5, id6, sum(v3) s, count(*) n from x group by id1, id2, id3, id4, id5, id6;
select count(*), sum(s) from ans;
drop table ans;

-- case: join_small
create temp table ans as select y.*, v2 from y join few on small = id;
select count(*), sum(v1), sum(v2) from ans;
drop table ans;

-- case: join_medium
create temp table ans as select y.*, v2 from y join some_keys on medium = id;
select count(*), sum(v1), sum(v2) from ans;
drop table ans;

-- case: join_left
create temp table ans as select y.*, v2 from y left join some_keys on medium = id;
select count(*), sum(v1), sum(v2) from ans;
drop table ans;

-- case: join_text
create temp table ans as select y.*, v2 from y join some_keys using (label);
select count(*), sum(v1), sum(v2) from ans;
drop table ans;

-- case: join_big
create temp table ans as select y.*, v2 from y join many on big = id;
select count(*), sum(v1), sum(v2) from ans;
drop table ans;
