-- Scan of 10M rows
-- A table gets the pages that the setting asks for when it is filled.
-- repeats: 20
set huge_pages = off;
create table on_small (a int, b int);
insert into on_small (a, b) select s, s + 10 from generate_series(1, 10000000) s;
set huge_pages = try;
create table on_huge (a int, b int);
insert into on_huge (a, b) select s, s + 10 from generate_series(1, 10000000) s;
\timing on

-- case: small pages
select sum(a), sum(b) from on_small;

-- case: huge pages
select sum(a), sum(b) from on_huge;
