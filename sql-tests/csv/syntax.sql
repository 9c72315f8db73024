-- The options that say how fields are marked, and what becomes of rows that do not fit.
-- @large
-- @file single.csv a;b\n'x;y';1\n'it''s';2\n"q;3\n
-- @row x;y|1
-- @row it's|2
-- @row "q|3
SELECT * FROM read_csv('$SCRATCH/single.csv', quote => '''');
-- @file bare.csv a|b\n"x|1\n""|2\n
-- @row "x|1
-- @row ""|2
SELECT * FROM read_csv('$SCRATCH/bare.csv', quote => '');
-- @refuse quote => ''
SELECT * FROM '$SCRATCH/bare.csv';

-- @file escaped.csv a,b\n"x^",y^^",1\n"p""q^z",2\n
-- @row x",y^|1
-- @row p"q^z|2
SELECT * FROM read_csv('$SCRATCH/escaped.csv', escape => '^');

-- @file remarks.csv %top, "of\na,b\n1,"5%"%no, "more\r\n  % between\n2,y\n%end
-- @row 1|5%
-- @row 2|y
SELECT * FROM read_csv('$SCRATCH/remarks.csv', comment => '%');
CREATE TABLE one(a TEXT);
-- @file one.csv #c\nx\n\ny#d\n
COPY one FROM '$SCRATCH/one.csv' (COMMENT '#');
-- @row x
-- @row NULL
-- @row y
SELECT * FROM one;

-- @file ragged.csv a,b,c\r\n1,2,3\r\n4\r\n5,x\r\n6,7,8\r\n9,1,2\r\n
-- @refuse null_padding => true
SELECT * FROM '$SCRATCH/ragged.csv';
-- @row 1|3
-- @row 4|NULL
-- @row 5|NULL
-- @row 6|8
-- @row 9|2
SELECT a, c FROM read_csv('$SCRATCH/ragged.csv', null_padding => true);
-- @row 16
SELECT sum(a) FROM read_csv('$SCRATCH/ragged.csv', ignore_errors => true);

-- A row is left out whether or not the query names the column that is at fault.
-- @row 20
SELECT sum(a) FROM read_csv('$SCRATCH/ragged.csv', ignore_errors => true, null_padding => true,
                            types => 'b int');
CREATE TABLE t(a INT, b TEXT, c INT NOT NULL);
-- @refuse line 3, column 3 (c): NOT NULL
COPY t FROM '$SCRATCH/ragged.csv' (HEADER, NULL_PADDING);
COPY t FROM '$SCRATCH/ragged.csv' (HEADER, NULL_PADDING, IGNORE_ERRORS);
-- @row 3|16
SELECT count(*), sum(a) FROM t;

-- @refuse must differ
SELECT * FROM read_csv('$SCRATCH/ragged.csv', delimiter => ';', comment => ';');
-- @refuse quote must be '' or one ASCII character
SELECT * FROM read_csv('$SCRATCH/ragged.csv', quote => 'ab');
-- @refuse COPY TO writes double quotes
COPY t TO '$SCRATCH/out.csv' (QUOTE '''');
-- @refuse are for reading
COPY t TO '$SCRATCH/out.csv' (IGNORE_ERRORS);
COPY t TO '$SCRATCH/out.csv' (QUOTE '"', ESCAPE '"');
