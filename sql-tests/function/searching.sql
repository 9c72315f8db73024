-- instr and replace look at eight places at a time: put the part at every place, among near misses.
CREATE TABLE t AS SELECT n, CASE WHEN n % 13 > 0 THEN
    substr('axb`a' || char(1) || 'béaab-axxb-a-b-ébbaa-ab', 1, n % 29) || 'a-xb' || substr('baéab-a-xb', 1, n % 11) END AS text
FROM generate_series(1, 400) n;
SELECT n, instr(text, 'a-xb'), instr(text, 'b'), instr(text, 'éa'), instr(text, ''), instr(text, 'absent') FROM t;
SELECT n, replace(text, 'ab', '<>'), replace(text, 'a', ''), instr(text, substr(text, 5, 9)) FROM t;

-- Integers become text in place while it is short.
SELECT n, CAST(nullif(n, 7) * -249999999 AS TEXT), CAST(n * 2500000001 AS TEXT) FROM t;
