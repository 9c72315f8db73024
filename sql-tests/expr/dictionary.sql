-- Columns with few distinct strings arrive as dictionaries, whose entries are evaluated once.
CREATE TABLE d(id INTEGER, day DATE, due DATE, mode TEXT, escape_with TEXT);
INSERT INTO d SELECT value, date('1995-11-20', (value * 7 % 120) || ' days'), date('1995-12-01', (value % 90) || ' days'),
    CASE value % 5 WHEN 0 THEN 'AIR' WHEN 1 THEN 'REG AIR' WHEN 2 THEN 'DELIVER IN PERSON' WHEN 3 THEN '12' END,
    CASE WHEN value % 2 THEN '!' ELSE 'two' END
FROM generate_series(1, 9000);

SELECT CAST(strftime('%Y', day) AS INTEGER), strftime('%m', day), count(*) FROM d GROUP BY 1, 2;
SELECT lower(mode) || ', and more words', length(mode), mode + 1, coalesce(mode, 0), count(*) FROM d GROUP BY 1, 2, 3, 4;
SELECT count(*), sum(day < due), sum(day = due), sum(day >= '1996-01-01' AND day < '1996-02-01') FROM d;
SELECT sum(day <= due), sum(day <> due), sum(day > due), sum(mode >= escape_with), count(mode < escape_with) FROM d;
SELECT mode, count(*) FROM d WHERE id % 50 = 0 OR mode LIKE '%air' OR mode NOT IN ('12', 'AIR') GROUP BY 1;
SELECT sum(CASE WHEN id % 3 = 0 THEN julianday(day) - julianday('1995-01-01') ELSE length(upper(mode)) END) FROM d;
SELECT count(*) FROM d WHERE substr(day, 6, 2) BETWEEN '01' AND '02';

-- An entry that no row asks about raises no error.
SELECT sum(CASE WHEN id % 2 THEN 'a%' LIKE 'a!%' ESCAPE escape_with END) FROM d;
-- @error single character
SELECT sum('a%' LIKE 'a!%' ESCAPE escape_with) FROM d;

-- @row 9000
SELECT count(DISTINCT coalesce(mode, '') || random()) FROM d;

-- Computed entries are in no order, so they cannot be compared by rank.
SELECT sum(substr(day, 6) < substr(due, 6)), sum(substr(day, 9) = substr(due, 9)) FROM d;
