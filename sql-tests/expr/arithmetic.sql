-- Arithmetic kernels: each layout, constants on either side, and the rows that leave the fast loop.
CREATE TABLE n(id INTEGER, i INTEGER, j INTEGER, r REAL, price DECIMAL(15,2), rate DECIMAL(15,2));
INSERT INTO n SELECT value, value * 7919 % 2001 - 1000, nullif(value % 9 - 4, 3), (value % 41 - 20) / 8.0,
    value * 37 % 400 / 4.0, CASE WHEN value % 13 > 0 THEN value % 5 / 4.0 END
FROM generate_series(1, 300);

SELECT id, i + j, i - j, i * j, i / j, i % j, i & j, i | j, i << j, i >> j, -i, ~i FROM n;
SELECT id, i + 3, 3 - i, 3 * i, 1000 / i, 1000 % i, i / 1, i / -1, i % -7, i / 0, i + NULL FROM n;
SELECT id, i / 2, i % 2, i / 7, i % 7, i / 1024, i % 1024, i / 9223372036854775807 FROM n;
SELECT id, r + i, i - r, r * 2, 1 / r, r / j, r % 2, 7 % r, r | 1 FROM n;

-- A DECIMAL column holds 17 beside 17.25, and two integers divide as integers.
SELECT id, price * (1 - rate), price * (1 - rate) * (1 + rate), price / rate, price / 4, price - price,
    typeof(price + rate), typeof(price * 2), price % 3
FROM n;
SELECT id, price * 9007199254740993, price * 1000000000000001 * 3, price + 9007199254740990 FROM n;
SELECT id, CAST(price AS INTEGER), CAST(price AS REAL), CAST(price AS NUMERIC), CAST(i AS REAL),
    CAST(r AS INTEGER), CAST(r AS TEXT), CAST(i AS BLOB), abs(price - 50), abs(i), abs(j)
FROM n;

CREATE TABLE edge(i INTEGER, r REAL);
INSERT INTO edge VALUES (9223372036854775807, 1e999), (-9223372036854775808, -1e999), (4294967296, 0.0),
    (-1, 1e308), (0, -0.0), (9007199254740993, 9007199254740992.0), (NULL, NULL);
SELECT a.i + b.i, a.i - b.i, a.i * b.i, a.i / b.i, a.i % b.i, a.i << b.i, a.i >> b.i FROM edge a, edge b;
SELECT a.r + b.r, a.r - b.r, a.r * b.r, a.r / b.r, a.i * b.r, a.i % b.r FROM edge a, edge b;
SELECT -i, i / 3, i % 3, i / 4611686018427387904, CAST(r AS INTEGER), CAST(i AS REAL) FROM edge;
-- @error integer overflow
SELECT abs(i) FROM edge;

-- Text is read up to where it stops being a number.
CREATE TABLE t(v);
INSERT INTO t VALUES ('3'), ('3.0'), (' 1e2 '), ('1e'), ('3x'), ('x'), (''), ('.5'), ('-'), (x'3132'),
    ('9223372036854775808'), (7), (2.5), (NULL);
SELECT v + 1, v * 2, v / 2, v % 7, -v, v | 0, NOT v, CAST(v AS INTEGER), CAST(v AS REAL), CAST(v AS NUMERIC)
FROM t;

-- A result's inferred range decides how keys are packed, so it must hold every row.
SELECT i % 7, j * -3, i / 100, i >> 8, i & 3, count(*) FROM n GROUP BY 1, 2, 3, 4, 5;
SELECT id FROM n ORDER BY j - i / j, abs(i) % -5, id;

-- An INTEGER among REALs is carried as a double, but its 0 never has a sign.
SELECT id, atan2(rate * (price - 200) * 1.0, -1) > 0, nullif(price, 37) FROM n WHERE typeof(rate * price) = 'integer' OR id % 2;
