-- Text and encoding functions, over every type.
CREATE TABLE t(s TEXT);
INSERT INTO t VALUES ('hello'), ('  Héllo, wörld €  '), (''), (NULL), ('abc'), ('a' || char(0) || 'bcdef'),
    ('a string that is longer than twelve bytes'), ('xxaxx'), ('it''s'), ('😀 first');
CREATE TABLE v(x);
INSERT INTO v VALUES (12345), (-1.5), ('Robert'), (x'616263'), (NULL), ('');

SELECT length(s), upper(s), lower(s), trim(s), ltrim(s), rtrim(s), trim(s, 'xh €'), unicode(s), hex(s), quote(s) FROM t;
SELECT substr(s, 1, 2), substr(s, 1, 4), substr(s, 4), substr(s, 0, 3), substr(s, -3), substring(s, 3, 20) FROM t;
SELECT s, a.value, b.value, substr(s, a.value, b.value) FROM t, generate_series(-7, 7, 2) a, generate_series(-6, 6, 3) b;
SELECT instr(s, 'l'), instr(s, ''), instr(s, '€'), replace(s, 'l', 'LL'), replace(s, 'xx', ''), s || s, s || 1.5 FROM t;
SELECT typeof(x), length(x), substr(x, 2, 2), upper(x), instr(x, 3), trim(x, 1), replace(x, 2, 3), hex(x), quote(x),
    x || '', soundex(x)
FROM v;
SELECT min(a.x, b.x), max(a.x, b.x, 0), nullif(a.x, b.x) FROM v a, v b;
SELECT min(1, 1.0), max(1, 1.0), max('a' COLLATE NOCASE, 'B'), nullif('a', 'A' COLLATE NOCASE);
SELECT char(), char(72, 233, 8364, 128512), char(-1), zeroblob(3), zeroblob(-1), length(randomblob(9)), typeof(random());
SELECT soundex('Tymczak'), soundex('Pfister'), soundex('  lee'), soundex('123');

-- @row a12.5|a, , 1|NULL|5|3
SELECT concat('a', NULL, 1, 2.5), concat_ws(', ', 'a', NULL, '', 1), concat_ws(NULL, 'a'), octet_length('é€'), octet_length(-12);
-- @row 4A6B|NULL|NULL|4A6B|NULL
SELECT hex(unhex('4a6B')), unhex('4'), unhex('zz'), hex(unhex('4a-6b ', ' -')), unhex('4-a', '-');
-- @row é€😀\|unistr('a\u0009\\')|'it''s'|9.0e+999|0.30000000000000004
SELECT unistr('\u00e9\20ac\+01F600\\'), unistr_quote('a' || char(9) || '\'), unistr_quote('it''s'), quote(1e999), quote(0.1 + 0.2);
-- @refuse invalid Unicode escape
SELECT unistr('\u12');
-- @error too big
SELECT zeroblob(1000000001);

-- || on whole vectors: text and integers, NULLs, constants, and results on either side of 12 bytes.
CREATE TABLE parts AS
SELECT CASE WHEN value % 7 > 0 THEN substr('é' || char(0) || 'x', 1, value % 2) || substr('abcdefghijklmnopqrstuvwxyz0123456789', 1, value % 37) END AS t,
       CASE value % 5 WHEN 0 THEN NULL WHEN 1 THEN -9223372036854775807 - 1 ELSE value * value - 900 END AS n
FROM generate_series(1, 150);
SELECT t || n, n || t, t || t, n || n, '' || t, n || '', t || NULL, instr(t || n, '9') FROM parts;
SELECT length(printf('%300d', n) || t) FROM parts;

-- Long text is measured eight bytes at a time, also with a NUL or a stray continuation byte at any place.
WITH parts(part) AS (VALUES (x'c3a9'), (x'e282ac'), (x'f09f9880'), (x'00'), (x'80'), (x'c3'), (x'c3a9a9'), (x'418080'))
SELECT hex(part), a.value, b.value,
    length(substr('abcdéfghijklmnopqr', 1, a.value) || CAST(part AS TEXT) || substr('stuvwéxyzé', 1, b.value))
FROM parts, generate_series(0, 17) a, generate_series(0, 10) b;

-- Strings that lie one after another are tested together for bytes that are not ASCII.
CREATE TABLE lines AS
SELECT value AS id, CASE WHEN value % 11 = 0 THEN '' WHEN value % 53 = 0 THEN NULL WHEN value % 97 = 0 THEN 'é'
       ELSE printf('%.*c', 13 + value % 70, 'x') ||
            CASE value % 601 WHEN 0 THEN 'größe' WHEN 300 THEN char(0) ELSE '' END || value END AS line
FROM generate_series(1, 5000);
SELECT sum(length(line)), sum(id * length(line)), count(length(line)) FROM lines;
SELECT sum(id * length(line)) FROM lines WHERE id % 40 > 0;
SELECT count(part), sum(id * length(part)), max(part)
FROM (SELECT id, substr(line, id % 90 - 20, length(line) - 30) AS part FROM lines);
SELECT count(part), max(part) FROM (SELECT substr(line, nullif(id % 5, 2)) AS part FROM lines);
SELECT count(DISTINCT substr('a constant with größe', id % 30, 3)) FROM lines;
