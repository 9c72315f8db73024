-- CASE, COALESCE, AND and OR: their types, and that a row never meets a branch it does not take.
CREATE TABLE b(id INTEGER, i INTEGER, j INTEGER, r REAL, s TEXT, worst INTEGER);
INSERT INTO b SELECT value, nullif(value % 5, 4), nullif(value % 3, 0), nullif(value % 4 / 2.0, 1.0),
    nullif(substr('one two and many more', 1, value % 21), 'one'),
    CASE WHEN value % 10 = 0 THEN -9223372036854775808 ELSE -value END
FROM generate_series(1, 300);

SELECT id, i AND j, i OR j, NOT i, i AND j AND r, i OR NULL, i AND NULL, i AND 1, i OR 0, s OR r FROM b;
SELECT id, i IS TRUE, i IS FALSE, r IS NOT TRUE, (i > 1 OR j > 1) IS NOT FALSE, NOT (i > 1 AND j > 1) FROM b;
SELECT id FROM b WHERE (i = 1 OR j = 2 AND (r > 0 OR s > 'one t')) AND NOT (id % 7 = 0 AND i IS NULL);

SELECT id, CASE WHEN i > 2 THEN j WHEN j = 1 THEN id ELSE -1 END, CASE WHEN i THEN r ELSE j END / 2,
    CASE WHEN i = 0 THEN s WHEN i = 1 THEN 'a constant of some length' END,
    CASE WHEN i = 0 THEN s WHEN i = 1 THEN r WHEN i = 2 THEN x'00' ELSE worst END
FROM b;
SELECT id, CASE i + j WHEN 1 THEN 'one' WHEN j THEN 'same' WHEN NULL THEN 'never' ELSE s END,
    CASE WHEN i > 0 THEN CASE j * 2 WHEN 2 THEN CASE WHEN r + 1 BETWEEN i AND 2 THEN id END ELSE r END END
FROM b;
SELECT CASE WHEN i < 1 THEN 'low' WHEN r > 1 THEN 'a rather high one' WHEN j IN (1, 5) THEN NULL ELSE 'low' END, count(*)
FROM b GROUP BY 1;
SELECT id, min(i, j), max(i, r), min(r, 1), nullif(r, 0), nullif(s, 'one two and many'), round(r * id / 7, j),
    floor(coalesce(r, j)), ln(i), pow(i, r), mod(id, i)
FROM b;
SELECT id, coalesce(i, j), coalesce(r, j, 7) / 2, coalesce(j, r), coalesce(s, r, 'none'), ifnull(NULL, s),
    coalesce(id, s), iif(i, s, j), nullif(i, j)
FROM b;

SELECT id, CASE WHEN id % 10 > 0 THEN abs(worst) END, coalesce(nullif(id % 10 = 0, 0), abs(worst)) FROM b;
SELECT count(*) FROM b WHERE CASE WHEN id % 10 = 0 THEN 0 ELSE abs(worst) > 100 END;
SELECT id, CASE WHEN id < 0 THEN abs(-9223372036854775807 - 1) ELSE 1 END FROM b;
SELECT CASE WHEN 0 THEN abs(-9223372036854775807 - 1) ELSE 1 END, coalesce(2, abs(-9223372036854775807 - 1));
-- @error integer overflow
SELECT CASE WHEN id = 200 THEN abs(-9223372036854775807 - 1) END FROM b;

-- The operand of CASE and of BETWEEN is evaluated once.
-- @row 300|300
SELECT count(CASE random() & 1 WHEN 0 THEN 1 WHEN 1 THEN 1 END), sum((random() & 1) * 2 NOT BETWEEN 1 AND 1) FROM b;

-- @with memory_limit=64MB
SELECT count(CASE WHEN id < 0 THEN zeroblob(900000000) END) FROM b;
