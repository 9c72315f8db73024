-- From here on each statement runs in SQLite too, and any difference is an error.
\check on
\timing on

-- Half a million orders from fifty thousand customers.
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, region TEXT);
INSERT INTO customer
SELECT n, 'customer ' || n, 'region ' || (n % 7) FROM generate_series(1, 50000) n;
CREATE TABLE purchase (id INTEGER, customer_id INTEGER, amount REAL);
INSERT INTO purchase
SELECT n, n * 7919 % 50000 + 1, n * 104729 % 99991 / 100.0 FROM generate_series(1, 500000) n;

-- A parallel hash join and a sort, and what each step of them cost.
SET max_parallel_workers_per_gather = 1;
EXPLAIN ANALYZE
SELECT name, region, amount FROM purchase p JOIN customer c ON c.id = p.customer_id
ORDER BY amount DESC, p.id;

-- The same join and sort, checked against SQLite.
SELECT name, region, amount FROM purchase p JOIN customer c ON c.id = p.customer_id
ORDER BY amount DESC, p.id OFFSET 499995;

-- Every setting changes live. With little memory the sort spills, and gives the same answer.
SET work_mem = '4MB';
EXPLAIN ANALYZE SELECT * FROM purchase ORDER BY amount DESC, id OFFSET 499997;
SELECT * FROM purchase ORDER BY amount DESC, id OFFSET 499997;
