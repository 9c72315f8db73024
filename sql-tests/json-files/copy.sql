-- COPY to and from JSON files.

-- Keys fill the columns of their names, in any case, and values get the columns' affinities.
CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price REAL, extra);
-- @file in.ndjson {"Name":12,"price":3,"extra":[1, 2]}\n{"id":"7","name":"b","price":"2.5"}\n
COPY t FROM '$SCRATCH/in.ndjson';
-- @row 1|'12'|3.0|'[1,2]'
-- @row 7|'b'|2.5|NULL
SELECT id, quote(name), quote(price), quote(extra) FROM t;

-- @file gap.txt [{"name":"c"},\n {"price":1}]
-- @error gap.txt, line 2, byte 2: NOT NULL constraint failed: name
COPY t FROM '$SCRATCH/gap.txt' (FORMAT json);
-- @row 2
SELECT count(*) FROM t;
COPY t (name) FROM '$SCRATCH/gap.txt' (FORMAT json, IGNORE_ERRORS);
-- @row 8|c
SELECT id, name FROM t WHERE id > 7;

-- The name chooses the form, unless an option does. A delimiter asks for the lines as text.
CREATE TABLE lines (line TEXT);
CREATE TABLE kinds (yes BOOLEAN, body JSON, plain TEXT, other);
INSERT INTO kinds VALUES (1, '{"a": [1]}', '[1]', x'00ff'), (2, '{oops', 'a"' || char(10), 1e999);
COPY kinds TO '$SCRATCH/out.json';
COPY kinds TO '$SCRATCH/out.ndjson' (NESTED);
COPY (SELECT 1 AS a, 2.0 AS a) TO '$SCRATCH/twice.json' (ARRAY false);
COPY (SELECT 1 AS a WHERE 0) TO '$SCRATCH/none.txt' (FORMAT json);
COPY (SELECT NULL AS a) TO '$SCRATCH/null.txt' (FORMAT ndjson);
COPY lines FROM '$SCRATCH/out.json' (DELIMITER '\t', QUOTE '');
COPY lines FROM '$SCRATCH/out.ndjson' (DELIMITER '\t', QUOTE '');
COPY lines FROM '$SCRATCH/twice.json' (DELIMITER '\t', QUOTE '');
COPY lines FROM '$SCRATCH/none.txt' (DELIMITER '\t', QUOTE '');
COPY lines FROM '$SCRATCH/null.txt' (DELIMITER '\t', QUOTE '');
-- @row [
-- @row {"yes":true,"body":{"a":[1]},"plain":"[1]","other":"00FF"},
-- @row {"yes":2,"body":"{oops","plain":"a\"\n","other":9.0e+999}
-- @row ]
-- @row {"yes":true,"body":{"a":[1]},"plain":[1],"other":"00FF"}
-- @row {"yes":2,"body":"{oops","plain":"a\"\n","other":9.0e+999}
-- @row {"a":1,"a:1":2.0}
-- @row [
-- @row ]
-- @row {"a":null}
SELECT line FROM lines;

-- What cannot be written is refused, and the old file stays.
-- @error column bad has text that is not UTF-8
COPY (SELECT CAST(x'ff' AS TEXT) AS bad) TO '$SCRATCH/out.json';
-- @file half.json {"a":1,"\\ud83d":2}
-- @error the name of column 2 is not UTF-8
COPY (SELECT * FROM '$SCRATCH/half.json') TO '$SCRATCH/out.json';
-- @row 2
SELECT count(*) FROM '$SCRATCH/out.json';
-- @error COPY TO would write CSV, but the name
COPY kinds TO '$SCRATCH/out.json' (FORMAT csv);
-- @error unknown option HEADER for writing JSON
COPY kinds TO '$SCRATCH/out.json' (HEADER);

-- A pattern loads its files in the order of their names, whatever their forms.
CREATE TABLE parts (a INT, b TEXT);
-- @file part1.json {"a":1,"b":"x"}\n
-- @file part2.json [{"b":"y","a":2}, {"a":3}]
COPY parts FROM '$SCRATCH/part*.json';
-- @row 1|1|x
-- @row 2|2|y
-- @row 3|3|NULL
SELECT rowid, * FROM parts ORDER BY rowid;
