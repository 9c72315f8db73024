-- Percentiles, with SQLite's rules, and variance and correlation, with PostgreSQL's.
CREATE TABLE v AS
SELECT value % 3 AS g, value * 7919 % 3001 AS x, nullif(value % 4, 0) AS few
FROM generate_series(0, 3000);

-- @row 1500.0|0.0|3000.0|750.0|1.5|1.0|2.0|2.0
SELECT median(x), percentile(x, 0), percentile(x, 100), percentile(x, '25'),
       percentile_cont(x, 0.0005), percentile_disc(x, 0.0005), median(few), median(DISTINCT few)
FROM v;
-- @row 0
SELECT count(*)
FROM (SELECT x % 40 AS k, median(x) AS m, min(x) AS low, max(x) AS high FROM v GROUP BY k)
WHERE m <> (low + high) / 2.0;
-- @row NULL|NULL|7.0|2.25
SELECT median(NULL), percentile(x, 50) FILTER (WHERE x < 0), median(7),
       percentile_cont(x, 0.75) FILTER (WHERE x < 4)
FROM v;
-- @refuse the fraction argument to percentile() is not between 0.0 and 100.0
SELECT percentile(x, 101) FROM v;
-- @refuse the fraction argument to percentile_cont() is not between 0.0 and 1.0
SELECT percentile_cont(x, NULL) FROM v;
-- @refuse is not the same for all input rows
SELECT percentile_disc(x, x > 2999) FROM v;
-- @refuse input to median() is not numeric
SELECT median('1');
-- @refuse Inf input to median()
SELECT median(1e999);

-- @row 4.0|2.0|4.571429|2.13809|1|1
SELECT var_pop(column1), stddev_pop(column1), round(var_samp(column1), 6),
       round(stddev_samp(column1), 6), variance(column1) = var_samp(column1),
       stddev(column1) = stddev_samp(column1)
FROM (VALUES (2), (4.0), ('4'), (4), (NULL), (5), (5), (7), (9));
-- @row NULL|0.0|NULL|NULL|NULL
SELECT variance(1), var_pop(1), stddev_pop(NULL), corr(1, 2), var_pop(1e999);

-- A large mean does not swamp the spread, and equal values have none.
-- @row 750500.0|750500.0|0.0
SELECT var_pop(x), var_pop(x + 1e15), variance(0.1) FROM v;
-- @row 0
SELECT count(*)
FROM (SELECT variance(few) AS got,
             (count(few) * sum(few * few) - sum(few) * sum(few)) * 1.0
                 / (count(few) * (count(few) - 1)) AS exact
      FROM v GROUP BY x % 50)
WHERE got IS NOT exact;

-- @row 1.0|-1.0|NULL|0.0
SELECT corr(x, 2 * x + 1e12), corr(x, -x), corr(x, 5), corr(x, abs(x - 1500)) FROM v;
-- @row 0.8
SELECT corr(column1, column2) FROM (VALUES (1, 1), (2, 3), (3, 2), (4, 4), (NULL, 9), (9, NULL));

-- Groups with more values than a small work_mem holds.
CREATE TABLE many AS
SELECT value % 3 AS g, (value * 7919 % 9001 - 4500) / 4.0 AS x, value % 2 AS bit
FROM generate_series(0, 9000);
-- @row 0.0|-1125.0|1125.0|-562.375|-562.5|0.0|1.0
SELECT median(x), percentile(x, 0), percentile(x, 100), round(percentile(x, 25 + 1 / 180.0), 6),
       percentile_disc(x, 0.25001), median(bit), percentile(bit, 51)
FROM many;
-- @row 0|0.0|1
-- @row 1|0.5|1
-- @row 2|0.5|1
SELECT g, median(bit), percentile_disc(x, 0.5) =
    (SELECT x FROM (SELECT x, row_number() OVER (ORDER BY x) AS n, count(*) OVER () AS total
                    FROM many i WHERE i.g = many.g) WHERE n = (total + 1) / 2)
FROM many GROUP BY g ORDER BY g;
-- Neighbouring doubles.
-- @row 4503599627370498.0
SELECT median(4503599627370496.0 + 4 * bit) FROM many WHERE g > 0;
