-- COPY FROM and COPY TO.
CREATE TABLE t(id INTEGER NOT NULL, name TEXT, price DECIMAL(8, 2), day DATE);

-- @file a.csv \xef\xbb\xbfid,name,price,day\r\n1,"a,b",17.00,2024-01-02\r\n2,"",1.25,\r\n\r\n3,,,20240102\r\n 4 ,"x ""y""\n5,z,6,7","",5" nail
-- @unchecked
COPY t FROM '$SCRATCH/a.csv' (FORMAT csv, HEADER);
-- @row 1|'a,b'|17|'2024-01-02'
-- @row 2|''|1.25|NULL
-- @row 3|NULL|NULL|20240102
-- @row 4|'x "y"~5,z,6,7'|NULL|'5" nail'
SELECT id, replace(quote(name), char(10), '~'), quote(price), quote(day) FROM t ORDER BY rowid;

-- The delimiter and a header of the columns' names are found; names in another order are followed.
DELETE FROM t;
-- @file b.csv Name;id;day;price;\nNA;5;NA;2.5;\n"NA";6;x;NA;\n
-- @unchecked
COPY t FROM '$SCRATCH/b.csv' (NULL 'NA');
-- @row 5|NULL|2.5|NULL
-- @row 6|'NA'|NULL|x
SELECT id, quote(name), price, day FROM t ORDER BY rowid;

-- @file c.csv x|7\n
-- @unchecked
COPY t(name, id) FROM '$SCRATCH/c.csv' (DELIMITER '|');
-- @row 7|x|NULL
SELECT id, name, price FROM t WHERE id > 6;

-- The first fault in the file is reported, and nothing is loaded.
-- @file bad.csv 1,a,1,\n2,"b\nb",2,\n3,c,three,\n,d,4,\n5,e\n
-- @refuse bad.csv, line 4, column 3 (price): 'three' is not a number
COPY t FROM '$SCRATCH/bad.csv';
-- @file null.csv 1,a,1,\n,d,4,\n5,e\n
-- @refuse line 2, column 1 (id): NOT NULL constraint failed
COPY t FROM '$SCRATCH/null.csv';
-- @file ragged.csv 1,a,1,\n2,b,2,\n5,e\n
-- @refuse line 3, column 3 (price): expected 4 fields but found 2 in '5,e'
COPY t FROM '$SCRATCH/ragged.csv';
-- @file open.csv 1,a,1,\n2,"b,2,\n3,c,3,\n
-- @refuse line 2, column 2 (name): unclosed quote
COPY t FROM '$SCRATCH/open.csv';
-- @file head.csv key,b,c,d\n1,a,1,\n
-- @refuse add the option HEADER
COPY t FROM '$SCRATCH/head.csv';
-- @refuse cannot open
COPY t FROM '$SCRATCH/missing.csv';
-- @refuse unknown CSV option
COPY t FROM '$SCRATCH/c.csv' (QUOTES '^');
-- @refuse delimiter must be
COPY t FROM '$SCRATCH/c.csv' (DELIMITER '"');
-- @row 3
SELECT count(*) FROM t;

-- Declared columns take the spellings that a file in FROM may have.
CREATE TABLE spelt(id INTEGER, name TEXT, price REAL, day DATE);
-- @file padded.csv 1, NA, NA, 2024-01-31\n\\N, " b", 2.5, NA\n
-- @unchecked
COPY spelt FROM '$SCRATCH/padded.csv';
-- @file german.csv 3;c;1.234,5;31.01.2024\n4;d;n/a;NA\n
-- @refuse the option DECIMAL
COPY spelt FROM '$SCRATCH/german.csv';
-- @unchecked
COPY spelt FROM '$SCRATCH/german.csv' (DECIMAL ',', DATE_ORDER 'dmy');
-- @row 1|'NA'|NULL|2024-01-31
-- @row NULL|' b'|2.5|NA
-- @row 3|'c'|1234.5|2024-01-31
-- @row 4|'d'|NULL|NULL
SELECT id, quote(name), price, day FROM spelt ORDER BY rowid;
-- @refuse NA' is not a number
COPY spelt FROM '$SCRATCH/padded.csv' (NULL '-');

-- Export then import gives back every value, in order.
CREATE TABLE source(i INT, r REAL, s TEXT, anything);
INSERT INTO source
SELECT value * 3074457345618258, 1.0 / value, CASE value % 4 WHEN 0 THEN '' WHEN 1 THEN value
       WHEN 2 THEN 'a "b",' || char(13, 10) || value END,
       CASE value % 5 WHEN 0 THEN value WHEN 1 THEN value * 1.0 WHEN 2 THEN '' || value
       WHEN 3 THEN x'00ff' END
FROM generate_series(1, 2000);
CREATE TABLE back(i INT, r REAL, s TEXT, anything);
-- @unchecked
COPY source TO '$SCRATCH/out.csv' (HEADER);
-- @unchecked
COPY back FROM '$SCRATCH/out.csv' (HEADER);
-- @row 2000
SELECT count(*) FROM source a JOIN back b ON a.rowid = b.rowid
WHERE a.i = b.i AND a.r = b.r AND a.s IS b.s AND quote(a.anything) = quote(b.anything);

-- A failed export leaves the old file.
-- @refuse integer overflow
COPY (SELECT abs(-9223372036854775807 - (rowid = 1999)) FROM source) TO '$SCRATCH/out.csv';
-- @row 2000
SELECT count(*) FROM '$SCRATCH/out.csv';

-- @unchecked
COPY (SELECT '=1+1' AS a, -1 AS b, ' @x' AS c) TO '$SCRATCH/safe.csv' (HEADER, ESCAPE_FORMULAS);
-- @row '=1+1|-1|' @x
SELECT * FROM '$SCRATCH/safe.csv';

-- A pattern loads each file as it would be loaded alone, in the order of their names.
CREATE TABLE parts(a INT, b TEXT);
-- @file part1.csv a,b\n1,x\n
-- @file part2.csv b;a\ny;2\n
-- @file part3.csv 3,z\n4,w\n
-- @unchecked
COPY parts FROM '$SCRATCH/part*.csv';
-- @row 1|1|x
-- @row 2|2|y
-- @row 3|3|z
-- @row 4|4|w
SELECT rowid, * FROM parts ORDER BY rowid;
-- @file part4.csv 5,v\nsix,u\n
-- @refuse part4.csv, line 2, column 1 (a): 'six' is not a number
COPY parts FROM '$SCRATCH/part*.csv';
-- @row 4
SELECT count(*) FROM parts;
-- @refuse no file matches
COPY parts FROM '$SCRATCH/nothing*.csv';
-- @refuse use INSERT ... SELECT from read_csv()
COPY parts FROM '$SCRATCH/part1.csv' (filename true);
-- @refuse is a folder; name its files by a pattern
COPY parts FROM '$SCRATCH';
-- @refuse is a folder; name its files by a pattern
SELECT * FROM '$SCRATCH';
