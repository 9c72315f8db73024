-- @typed
-- The file of 2025 is cut short, so only a query that leaves its folder out can succeed.
-- @row 'tea'|250|2023|'north'
-- @row NULL|5|2024|NULL
-- @row 'tea'|120|2024|'a/b'
-- @row 'bun'|80|2024|'a/b'
SELECT * FROM '$HERE/data/sales/*/*/*.parquet' WHERE year < 2025;
-- @refuse year=2025/region=north/0.parquet has no Parquet footer
SELECT count(*) FROM '$HERE/data/sales/*/*/*.parquet';
-- @row 205
SELECT sum(cents) FROM '$HERE/data/sales/**/*.parquet' WHERE year % 2 = 0;
-- @row 200
SELECT sum(cents) FROM '$HERE/data/sales/**/*.parquet' WHERE region IN ('a/b', 'south');
-- @with enable_fast_paths=on
-- @row 250
SELECT sum(cents) FROM '$HERE/data/sales/**/*.parquet' JOIN generate_series(2023, 2023) ON year = value;

-- A folder is all the files beneath it, but for such as _SUCCESS.
-- @row 455
SELECT sum(cents) FROM read_parquet('$HERE/data/sales/') WHERE year <> 2025;
-- @row 205
SELECT sum(cents) FROM read_parquet('$HERE/data/sales/year=2024/**/*');
CREATE TABLE sales (item TEXT, cents INT);
COPY sales FROM '$HERE/data/sales/year=2024' (FORMAT parquet);
-- @refuse use INSERT ... SELECT from read_parquet()
COPY sales FROM '$HERE/data/sales/year=2024' (FORMAT parquet, filename true);
-- @row 205|'bun'
SELECT sum(cents), min(item) FROM sales;

-- @row 'tea'|250
SELECT * FROM read_parquet('$HERE/data/sales/year=2023/*/*', hive_partitioning => false);
-- @row 'region=north/0.parquet'
SELECT substr(filename, -22) FROM read_parquet('$HERE/data/sales/**/*.parquet', filename => true)
WHERE filename LIKE '%year=2023%';

-- Files must agree on their columns' names, and on the types of those that are read.
-- @row 3
SELECT sum(id) FROM '$HERE/data/drift/[12].parquet';
-- @refuse 2.parquet: column "size" has another type in
SELECT sum(size) FROM '$HERE/data/drift/[12].parquet';
-- @refuse give the option union_by_name => true
SELECT sum(id) FROM '$HERE/data/drift/[13].parquet';
-- @row 1|10|NULL
-- @row 2|2.5|NULL
-- @row 3|30|'new'
SELECT * FROM read_parquet('$HERE/data/drift/*.parquet', union_by_name => true);
-- @contains Row Groups Skipped: 2
EXPLAIN ANALYZE SELECT * FROM read_parquet('$HERE/data/drift/*.parquet', union_by_name => true) WHERE size > 20;

-- CSV has such columns only if asked. A code keeps its zeroes.
-- @row 1
-- @row 2
SELECT * FROM '$HERE/data/post/*/*/a.csv';
-- @row 1|7|'01234'
-- @row 2|12|'56789'
SELECT * FROM read_csv('$HERE/data/post/**/a.csv', hive_partitioning => true);

-- A column that has only NULLs in one file has its type from the others.
-- @row 2
SELECT count(*) FROM read_parquet('$HERE/data/sales/year=2024', union_by_name => true) WHERE item > 5;
