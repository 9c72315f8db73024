-- The order of every type and mix of types, in both directions and with NULLs at either end.
CREATE TABLE mixed (id INTEGER, v);
INSERT INTO mixed VALUES
    (1, NULL), (2, 0), (3, -0.0), (4, 0.5), (5, -1), (6, 9223372036854775807),
    (7, 9223372036854775806), (8, 9223372036854775808.0), (9, -9223372036854775808),
    (10, -9223372036854775807), (11, 9007199254740993), (12, 9007199254740992.0),
    (13, 9007199254740992), (14, 1e999), (15, -1e999), (16, ''), (17, 'a'), (18, 'A'), (19, 'a '),
    (20, 'twelve bytes'), (21, 'twelve bytes!'), (22, x''), (23, x'00'), (24, x'0000'), (25, x'ff'),
    (26, x'61'), (27, '10'), (28, 'é'), (29, NULL), (30, 5e-324);
SELECT id FROM mixed ORDER BY v, id;
SELECT id FROM mixed ORDER BY v DESC, id;
SELECT id FROM mixed ORDER BY v NULLS LAST, id DESC;
SELECT id FROM mixed ORDER BY v DESC NULLS FIRST, id;
SELECT id FROM mixed ORDER BY v COLLATE NOCASE, id;
SELECT id FROM mixed ORDER BY v COLLATE RTRIM DESC, id;
SELECT id FROM mixed ORDER BY typeof(v), v DESC, id;

-- A nullable key of all 64 bits takes two words.
CREATE TABLE whole AS SELECT id, v FROM mixed WHERE typeof(v) IN ('integer', 'null');
SELECT * FROM whole ORDER BY v, id;
SELECT * FROM whole ORDER BY v DESC, id;

CREATE TABLE numbers AS SELECT id, v FROM mixed WHERE typeof(v) IN ('integer', 'real');
SELECT id FROM numbers ORDER BY v, id DESC;

CREATE TABLE many AS
SELECT value AS id, nullif(value * 7919 % 1009, 5) - 500 AS i, (value * 31 % 97 - 40) / 4.0 AS r,
       CASE value % 3 WHEN 0 THEN value % 11 ELSE value % 13 / 2.0 END AS n,
       nullif(printf('%.*c%d', value % 4 * 9 + 1, 'x', value % 53), 'x1') AS s
FROM generate_series(1, 3000);
SELECT * FROM many ORDER BY i, id;
SELECT * FROM many ORDER BY r DESC, i NULLS LAST, id;
SELECT id FROM many ORDER BY n, s DESC, id;
SELECT id, s FROM many ORDER BY s, r, n DESC, i, id;
SELECT id FROM many ORDER BY i % 3, length(s) DESC, -id;
SELECT s || id FROM many ORDER BY 1 DESC;

-- Keys that tell no rows apart, and no rows.
SELECT id FROM many WHERE id < 20 ORDER BY NULL, 'x' || 'y', id - id, id;
SELECT id FROM many WHERE id < 0 ORDER BY s;
SELECT count(*) FROM (SELECT 1 FROM many ORDER BY r LIMIT 2500);
