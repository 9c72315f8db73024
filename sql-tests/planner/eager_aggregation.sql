-- Aggregating in two steps gives the answers of one.
-- @large
CREATE TABLE sale (id INT, shop INT, day TEXT, price REAL, units INT, amount NUMERIC, note TEXT, loose);
INSERT INTO sale SELECT value, nullif(value % 12, 11), substr('MonTueWed', 1 + value % 3 * 3, 3),
    nullif(value % 50, 7) / 4.0, value % 9, CASE WHEN value % 12 < 6 THEN value % 5 ELSE value % 5 / 2.0 END,
    CASE value % 4 WHEN 0 THEN '3' WHEN 1 THEN '2x' WHEN 2 THEN '{' END, CASE WHEN value % 5 THEN 1 ELSE 1.0 END
    FROM generate_series(1, 20000);
CREATE TABLE shop (id INT, name TEXT, town TEXT COLLATE NOCASE, street TEXT, size INT);
INSERT INTO shop SELECT value % 9, 'shop number ' || (value % 7), iif(value % 2, 'town', 'TOWN'),
    'street ' || (value % 2), value FROM generate_series(1, 14);

-- The join repeats some sales and drops others.
-- @contains partial_sum
EXPLAIN VERBOSE SELECT name, street, sum(price) FROM sale JOIN shop ON shop = shop.id GROUP BY 1, 2;
SELECT name, street, sum(price), avg(price), total(units), count(*), count(price), min(day), max(units),
    sum(note), typeof(sum(amount)) FROM sale JOIN shop ON shop = shop.id GROUP BY 1, 2;
SELECT name, street, sum(units), count(*) FROM sale LEFT JOIN shop ON shop = shop.id AND size > 3 GROUP BY 1, 2;
SELECT name, street, sum(units), count(*) FROM shop LEFT JOIN sale ON shop = shop.id + 5 GROUP BY 1, 2;
SELECT name, street, sum(units), count(*) FROM shop FULL JOIN sale ON shop = shop.id + 5 GROUP BY 1, 2;
SELECT name, street, day, sum(price) FROM sale JOIN shop ON shop = shop.id AND units < size GROUP BY 1, 2, 3;
SELECT name, street, sum(price) FROM sale JOIN shop ON shop = shop.id
    WHERE NOT EXISTS (SELECT 1 FROM shop o WHERE o.size = sale.shop * 3) GROUP BY 1, 2;
SELECT DISTINCT name, street, day FROM sale JOIN shop ON shop = shop.id;
SELECT name, street, typeof(sum(amount)), sum(amount) FROM sale JOIN shop ON shop = shop.id AND size < 9 GROUP BY 1, 2;

-- The conditions of CASE and FILTER wait for the second step, with or without a join.
-- @contains finish_sum(CASE
EXPLAIN VERBOSE SELECT shop, sum(CASE WHEN day = 'Mon' THEN price END), sum(CASE WHEN day = 'Tue' THEN price END),
    sum(CASE WHEN day = 'Wed' THEN price END) FROM sale GROUP BY 1;
SELECT shop, sum(CASE WHEN day = 'Mon' THEN price END), avg(CASE WHEN day = 'Tue' THEN price ELSE 0 END),
    count(CASE WHEN day = 'Wed' THEN price END), sum(CASE WHEN day = 'Sun' THEN units END),
    total(CASE WHEN day = 'Sun' THEN units END), count(*) FILTER (WHERE day > 'N'),
    sum(CASE WHEN day = 'Mon' THEN CASE WHEN shop > 3 THEN 1 ELSE 0.5 END WHEN day = 'Tue' THEN 2 END)
    FROM sale GROUP BY 1;
SELECT name, sum(CASE WHEN size > 7 THEN price ELSE units END), max(price) FILTER (WHERE street = 'street 1')
    FROM sale JOIN shop ON shop = shop.id GROUP BY 1;
SELECT lower(day), sum(CASE WHEN shop = 1 THEN units END), sum(CASE WHEN shop = 2 THEN units END),
    sum(CASE WHEN shop IN (3, 4) THEN units END), sum(CASE WHEN abs(shop) = 5 THEN units END) FROM sale GROUP BY 1;

-- No rows make no groups, or one.
SELECT count(CASE WHEN abs(shop) = 1 THEN 1 END), sum(CASE WHEN abs(shop) = 1 THEN units END),
    total(CASE WHEN abs(shop) = 2 THEN units END) FROM sale WHERE id + (SELECT 0) < 0;

-- An argument that can fail is not evaluated for rows that would never have reached it.
SELECT name, street, sum(note ->> '$') FROM sale JOIN shop ON shop = shop.id * 4 GROUP BY 1, 2;
SELECT shop, sum(CASE WHEN note = '3' THEN note ->> '$' END), sum(CASE WHEN abs(units) = 1 THEN 1 END) FROM sale GROUP BY 1;

-- Values that are equal without being the same are not made one group.
SELECT name, street, sum(CASE WHEN typeof(loose) = 'real' THEN units END) FROM sale JOIN shop ON shop = shop.id GROUP BY 1, 2;
SELECT lower(town), sum(price) FROM sale JOIN shop ON shop = shop.id GROUP BY town;

-- A partial sum is not rounded, and may be beyond 64 bits.
UPDATE sale SET price = CASE id WHEN 12 THEN 1e100 WHEN 1 THEN -1e100 ELSE 1 END,
    units = CASE WHEN id IN (12, 24) THEN 9223372036854775807 WHEN id IN (1, 13) THEN -9223372036854775807 ELSE 1 END;
-- @contains partial_sum
EXPLAIN VERBOSE SELECT sum(CASE WHEN abs(shop) < 2 THEN price END), sum(CASE WHEN abs(shop) < 2 THEN units END) FROM sale;
-- @row 3331.0|3329
SELECT sum(CASE WHEN abs(shop) < 2 THEN price END), sum(CASE WHEN abs(shop) < 2 THEN units END) FROM sale;
-- @error integer overflow
SELECT sum(CASE WHEN abs(shop) = 0 THEN units END), sum(CASE WHEN abs(shop) = 1 THEN units END) FROM sale;

-- Keys that hardly repeat are left to one step.
-- @lacks partial_sum
EXPLAIN VERBOSE SELECT name, street, sum(price) FROM sale JOIN shop ON sale.id = shop.id GROUP BY 1, 2;

-- Many calls over a column of few values are evaluated once for each value, and weighted.
UPDATE sale SET price = id % 7 / 10.0, units = id % 9;
-- @contains finish_sum((units + 1), count)
EXPLAIN VERBOSE SELECT sum(units + 1), sum(units + 2), sum(units * units), avg(units - 1) FROM sale;
SELECT sum(units + 1), sum(units + 2), sum(units * units), avg(units - 1), count(nullif(units, 2)), count(*) FROM sale;
SELECT sum(price), total(price * 3), avg(price - 1), sum(price * 1e308), sum(nullif(price, 0)) FROM sale;
SELECT min(day), max(day), max(lower(day)), min(day) FILTER (WHERE day > 'N') FROM sale;
SELECT name, sum(size * units), avg(size), sum(note) FROM sale JOIN shop ON shop = shop.id GROUP BY 1;

-- The least integer is the one whole number that an INT column holds as a REAL too. Neither the
-- first step nor the outer values of a subquery may make one group of the two.
CREATE TABLE least (m INT);
INSERT INTO least SELECT iif(value % 3, -9223372036854775808, -9223372036854775808.0) FROM generate_series(1, 20000);
SELECT sum(typeof(m) = 'real'), sum(m % 7), sum(m % 5), sum(m % 3) FROM least;
SELECT sum((SELECT count(*) FROM shop WHERE size < length(typeof(m)))) FROM least;

-- Text that is computed beneath the join is not coded, so the rows are first grouped by the join's key.
CREATE TABLE depot AS SELECT value AS id, 'the depot that has number ' || value AS name FROM generate_series(1, 5);
CREATE TABLE parcel(depot INT, weight INT);
INSERT INTO parcel SELECT nullif(value % 6, 0), value FROM generate_series(1, 6000);
-- @contains Group Key: parcel.depot
EXPLAIN SELECT label, sum(weight % 7 + weight % 11 + weight % 13 + weight % 17)
    FROM parcel JOIN (SELECT id, upper(name) AS label FROM depot) ON depot = id GROUP BY label;

-- NULL is none of the values that a key can match.
-- @contains Hash Join  (rows=4948)
EXPLAIN SELECT weight FROM parcel JOIN depot ON depot = id;
