-- Functions of numbers.
CREATE TABLE n(x);
INSERT INTO n VALUES (0), (1), (-3), (0.5), (-2.5), (100.0), ('4'), (' 0.25 '), ('4x'), (x'34'), (NULL), (1e300);

SELECT abs(x), sign(x), round(x), round(x, 1), round(x, -1), round(x, NULL), ceil(x), ceiling(x), floor(x), trunc(x) FROM n;
SELECT ln(x), log(x), log10(x), log2(x), exp(x), sqrt(x), pow(x, 2), power(2, x), mod(x, 2), mod(7.5, x), log(x, 8) FROM n;
SELECT sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), atan2(x, 2), degrees(x), radians(x), pi() FROM n;
SELECT sinh(x), cosh(x), tanh(x), asinh(x), acosh(x), atanh(x) FROM n;

-- @row 2.67|0.13|0.0|0.01|100.0|0.30000000000000004|3.0
SELECT round(2.675, 2), round(0.125, 2), round(-0.004, 2), round(0.006, 2), round(99.999, 2), round(0.1 + 0.2, 30), log10(1000);
-- @row 0.30000000000000004|0.33333333333333332|1000000000000000.0|1.0e+17|49.47|1.0e-05|9.2233720368547758e+18|-Inf
SELECT 0.1 + 0.2, 1.0 / 3, 1e15, 1e17, 49.47, 1e-5, 9223372036854775807 + 1, -1e999;
