-- What is simplified once a run's constants and domains are known, and what must wait for a row.
CREATE TABLE p(id INTEGER, i INTEGER, price DECIMAL, s TEXT);
INSERT INTO p SELECT value, nullif(value % 5, 4), value % 7 / 2.0 - 1, 'k' || (value % 3)
FROM generate_series(1, 200);

SELECT id, NOT (i < 2), NOT (i <= 2), NOT (i = 2), NOT (i <> 2), NOT (i IS 2), NOT (i IS NOT 2),
       NOT (i > price), NOT (i >= price)
FROM p;
SELECT id, CASE WHEN id IS NULL THEN 0 WHEN (SELECT 1) THEN i END, NULL AND (SELECT 1), (SELECT 0) OR 0,
       i IN (), (SELECT 2) IN (1, 2), (SELECT 3) IN (1, NULL), (SELECT 2) IS TRUE
FROM p;
SELECT id, i > 0 AND coalesce(i < 3 AND price > 0, NULL), i = 0 OR coalesce(NULL, i = 3 OR price > 1) FROM p;
SELECT id, i BETWEEN 1 AND 2, CASE (SELECT 1) WHEN i THEN 'one' END,
       CASE i + 1 WHEN price * 2 BETWEEN 0 AND i THEN 'in' WHEN 2 THEN 'two' END
FROM p;
SELECT id FROM p ORDER BY s, id LIMIT 3 + random() % 1;
SELECT id FROM p ORDER BY s LIMIT (SELECT 0);
