-- Files read without a declaration.

-- Types come from every row, and change no value.
-- @file types.csv i,r,zip,long,phone,land,gap,big\n1,1,007,12345678901234567890,+4915112345678,NA,NA,9007199254740993\n2,2,100,1,+4915112345679,DE,3,1\n-3,2.75,200,2,+4915112345670,NA,\\N,0.5\n
-- @row 1|1.0|'007'|'12345678901234567890'|'+4915112345678'|'NA'|NULL|9007199254740993
-- @row 2|2.0|'100'|'1'|'+4915112345679'|'DE'|3|1
-- @row -3|2.75|'200'|'2'|'+4915112345670'|'NA'|NULL|0.5
SELECT quote(i), quote(r), quote(zip), quote(long), quote(phone), quote(land), quote(gap), quote(big)
FROM '$SCRATCH/types.csv';
-- @row 7|'1'
SELECT zip, quote(i) FROM read_csv('$SCRATCH/types.csv', types => 'zip integer, i text') LIMIT 1;
-- @row '1'|'NA'
SELECT quote(i), quote(gap) FROM read_csv('$SCRATCH/types.csv', all_text => true) LIMIT 1;

-- A spreadsheet's export: a title, empty rows, semicolons, decimal commas, Windows-1252.
-- @file sheet.csv Sales 2024;;;\r\n;;;\r\n name ; price ;day;count\r\nCaf\xe9;1.234,5;31.01.2024;1.000\r\n;;;\r\n5" nail; 2,25 ;1.2.2024 3:05 PM;12\r\n
-- @row Café|1234.5|2024-01-31|1000
-- @row 5" nail|2.25|2024-02-01 15:05|12
SELECT name, price, day, count FROM '$SCRATCH/sheet.csv';

-- @file us.csv amount\twhen\tsaid\t\r"1,234.50"\t1/31/2024\t"Feb 3, 2024"\t\r2\t2/1/2024\t04-Mar-2024\t\r
-- @row 1234.5|2024-01-31|2024-02-03
-- @row 2.0|2024-02-01|2024-03-04
SELECT * FROM '$SCRATCH/us.csv';

-- What is uncertain stays as typed, until an option settles it.
-- @file doubt.csv day|n\n01/02/2024|1,234\n03/04/2024|5,678\n
-- @row 01/02/2024|1,234
SELECT * FROM '$SCRATCH/doubt.csv' LIMIT 1;
-- @row 2024-02-01|1.234
SELECT * FROM read_csv('$SCRATCH/doubt.csv', date_order => 'dmy', decimal => ',') LIMIT 1;
-- @row 2024-01-02|1234
SELECT * FROM read_csv('$SCRATCH/doubt.csv', date_order => 'mdy', decimal => '.') LIMIT 1;

-- Headers: none, years, and names that are empty or repeated.
-- @file bare.csv 1,a\n2,b\n
-- @row 3|b
SELECT sum(column1), max(column2) FROM '$SCRATCH/bare.csv';
-- @row 2
SELECT "1" FROM read_csv('$SCRATCH/bare.csv', header => true);
-- @file years.csv land,2019,2020\nDE,5,6\nFR,7,8\n
-- @row 14
SELECT sum("2020") FROM '$SCRATCH/years.csv';
-- @file names.csv a,,A,a_2\n1,2,3,4\n
-- @row 1|2|3|4
SELECT a, column2, a_3, a_2 FROM '$SCRATCH/names.csv';
-- @file skip.csv made by,a program,today\nx,y,z\n1,2,3\n
-- @row 6
SELECT x + y + z FROM read_csv('$SCRATCH/skip.csv', skip => 1);

-- The dialect is found below the skipped rows, however many or long they are.
COPY (SELECT iif(value <= 300, 'note', iif(value = 301, 'a;b', value || ';2'))
      FROM generate_series(1, 303)) TO '$SCRATCH/notes.csv';
-- @row 605|4
SELECT sum(a), sum(b) FROM read_csv('$SCRATCH/notes.csv', skip => 300);
-- @refuse notes.csv is empty
SELECT * FROM read_csv('$SCRATCH/notes.csv', skip => 2000000000);
CREATE TABLE below_notes (a INT, b INT);
COPY below_notes FROM '$SCRATCH/notes.csv' (SKIP 300);
-- @row 605|4
SELECT sum(a), sum(b) FROM below_notes;
COPY (VALUES (printf('%.200000c', 'x')), ('a;b'), ('1;2')) TO '$SCRATCH/long_note.csv';
-- @row 1|2
SELECT a, b FROM read_csv('$SCRATCH/long_note.csv', skip => 1);

-- Several files are one table, whose columns are matched by name.
-- @file part1.csv k,v\n1,10\n
-- @file part2.csv v,k\n20.5,2\n
-- @row 1|10.0
-- @row 2|20.5
SELECT * FROM '$SCRATCH/part*.csv';
-- @file part3.csv k,w\n3,30\n
-- @refuse is not that of the first file
SELECT * FROM '$SCRATCH/part*.csv';
-- @refuse no file matches
SELECT * FROM '$SCRATCH/nothing*.csv';

-- @file ragged.csv a,b,c\n1,2,3\n4,5\n6,7,8\n
-- @refuse line 3, column 3
SELECT * FROM '$SCRATCH/ragged.csv';
-- @refuse is not a column's name and a type
SELECT * FROM read_csv('$SCRATCH/bare.csv', types => 'nope text');

-- "" is a missing number only where everything is quoted.
-- @file all.csv "a","b"\n"1",""\n"2","3"\n
-- @row NULL
SELECT quote(b) FROM '$SCRATCH/all.csv' LIMIT 1;
-- @file some.csv a,b\n1,""\n2,3\n
-- @row ''
SELECT quote(b) FROM '$SCRATCH/some.csv' LIMIT 1;

-- @file padded.csv a, b, c\n1, two words, "x"\n
-- @row 1|'two words'|'x'
SELECT a, quote(b), quote(c) FROM '$SCRATCH/padded.csv';
