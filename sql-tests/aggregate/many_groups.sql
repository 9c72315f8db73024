-- More groups than a small work_mem holds, so that they are partitioned, spilled and merged.
CREATE TABLE m AS
SELECT value AS id, value * 7919 % 6007 AS scattered, value / 3 AS clustered,
       CASE WHEN value % 10 < 6 THEN 7 WHEN value % 10 < 9 THEN value END AS skewed,
       printf('%060d', value * 31 % 4001) AS long_text
FROM generate_series(1, 12000);

SELECT count(*), sum(c * scattered), sum(s), sum(r)
FROM (SELECT scattered, count(*) AS c, sum(id) AS s, avg(id / 2.0) AS r FROM m GROUP BY scattered);
SELECT count(*), sum(c * clustered), sum(low), sum(high)
FROM (SELECT clustered, count(*) AS c, min(id) AS low, max(scattered) AS high FROM m GROUP BY 1);
SELECT count(*), max(c), sum(length(names))
FROM (SELECT count(*) AS c, group_concat(id) AS names FROM m GROUP BY skewed);
SELECT count(*), sum(s * long_text), sum(first_id)
FROM (SELECT long_text || '' AS long_text, sum(id) AS s, id AS first_id FROM m GROUP BY 1);
SELECT count(*), sum(low + 0), sum(high + 0), sum(picked)
FROM (SELECT min(long_text) AS low, max(long_text) AS high, id AS picked FROM m GROUP BY scattered);
SELECT count(DISTINCT long_text), count(DISTINCT id), sum(DISTINCT skewed) FROM m;
SELECT count(*), sum(c) FROM (SELECT count(DISTINCT long_text) AS c FROM m GROUP BY clustered);
SELECT count(*) FROM (SELECT DISTINCT scattered, long_text FROM m);
SELECT count(*) FROM (SELECT id FROM m GROUP BY id, long_text LIMIT 5);

-- Values that are each larger than the allowance.
SELECT value % 3 AS g, length(max(hex(zeroblob(50000 + value)))),
       count(DISTINCT hex(zeroblob(40000 + value % 6)))
FROM generate_series(1, 12) GROUP BY g;
