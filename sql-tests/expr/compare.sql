-- Comparison kernels, and IN lists.
CREATE TABLE c(id INTEGER, i INTEGER, j INTEGER, r REAL, d DECIMAL, s TEXT, u TEXT, long TEXT, v);
INSERT INTO c SELECT value, value % 11 - 5, nullif(value % 7 - 3, 2), value % 9 / 2.0 - 2, value % 6 / 2.0,
    nullif(substr('abcabcabcabcabc', 1 + value % 3, value % 15), 'b'), substr('abcabdabcabcab', 1, value % 14),
    'a shared and rather long prefix ' || (value * 31 % 200),
    CASE value % 5 WHEN 0 THEN 1 WHEN 1 THEN 1.5 WHEN 2 THEN '1' WHEN 3 THEN x'31' END
FROM generate_series(1, 400);

SELECT id, i = j, i <> j, i < j, i <= j, i > j, i >= j, i IS j, i IS NOT j, j IS j FROM c;
SELECT id, i = r, r <> d, i < d, r <= j, d > 1, 1 >= d, i < 0.5, r IS NULL, j IS NOT NULL, j = NULL FROM c;
SELECT id, s = u, s <> u, s < u, s <= u, s > u, s >= u, s IS u, s IS NOT u FROM c;
SELECT id, s = 'abc', s < 'abcabcabcabca', 'bca' <= s, long > 'a shared and rather long prefix 15',
    long = 'a shared and rather long prefix 31', long < s
FROM c;
SELECT id, v = 1, v < '1', v > i, v IS s, i = '3', s > 5, u = x'61' FROM c;
SELECT id, s = 'ABC' COLLATE NOCASE, upper(s) < u COLLATE NOCASE, s || '  ' = u COLLATE RTRIM FROM c;
SELECT id FROM c WHERE i BETWEEN -2 AND 3 AND r NOT BETWEEN -1 AND 0.5 AND i + j BETWEEN j AND 4;
SELECT id FROM c WHERE NOT (i < j) OR NOT (s = u AND d >= 1);

-- No double holds these integers.
CREATE TABLE big(i INTEGER, r REAL);
INSERT INTO big VALUES (9007199254740993, 9007199254740992.0), (9223372036854775807, 9223372036854775808.0),
    (-9223372036854775808, -9223372036854775808.0), (1, 1.0);
SELECT i = r, i < r, i > r, i = 9007199254740992.0, r = 9007199254740993, i IN (9007199254740992.0, 1.0) FROM big;

SELECT id, i IN (1, 3, -5), j IN (0, 1000000000000), j NOT IN (1, NULL), i IN (), j NOT IN (), j IN (NULL) FROM c;
SELECT id, r IN (1, 1.5), d IN (0.5, 2.0, '1'), v IN (1.0, x'31'), v NOT IN ('1', NULL), i IN ('3', 'x') FROM c;
SELECT id, s IN ('a', 'ca', ''), s NOT IN ('abcabcabcabca', 'c'), s COLLATE NOCASE IN ('A', 'BC') FROM c;
SELECT id, i IN (j, r, 4), s NOT IN (u, 'abc'), 1 IN (i, j) FROM c;

-- After a NUL, NOCASE sees only the length.
CREATE TABLE nul(s TEXT COLLATE NOCASE);
INSERT INTO nul VALUES ('a' || char(0) || 'b'), ('A' || char(0) || 'c'), ('a' || char(0) || 'aa'), ('a'), ('ab');
SELECT hex(x.s), hex(y.s), x.s = y.s, x.s < y.s, nullif(x.s, y.s) IS NULL FROM nul x, nul y;
SELECT count(DISTINCT s) FROM nul;
