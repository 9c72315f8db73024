-- The pgsql-hackers thread on MAP_HUGETLB, as typed there but with fewer rows.
create table large (a int, b int);
insert into large (a, b) select s, s + 10 from generate_series(1, 20000) s;
SELECT sum(a), sum(b) from large;

set huge_tlb_pages = try;
SELECT sum(a), sum(b) from large;
