-- An aggregate keeps its first groups in place, and gives them up when long rows cut its share.
-- Every key comes twice, so its parts lie among the kept, the spilled and the last rows.
-- @large
-- @with memory_limit=70MB, work_mem=auto, max_parallel_workers_per_gather=0
-- @row 260000|2|2|285400895|33800130000
SELECT count(*), min(c), max(c), sum(length(s)), sum(CAST(s AS INTEGER))
FROM (SELECT printf('%d%.*c', n, iif(n > 200000 AND n % 500 = 0, 1500000, 400), 'x') AS s, count(*) AS c
      FROM (SELECT value % 260000 + 1 AS n FROM generate_series(0, 519999))
      GROUP BY s);
