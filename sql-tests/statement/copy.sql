-- COPY obeys the same defaults and constraints as INSERT.
-- @file people.csv name,age\nAda,36\nBob,41\n
-- @file twice.csv Cy,1\nAda,2\n
CREATE TABLE keyed(id INTEGER PRIMARY KEY, name TEXT UNIQUE, age INT, town DEFAULT 'none');
COPY keyed(name, age) FROM '$SCRATCH/people.csv' (FORMAT csv, HEADER);
-- @refuse UNIQUE constraint failed: keyed.name
COPY keyed(name, age) FROM '$SCRATCH/twice.csv';
-- @row 1|Ada|36|none
-- @row 2|Bob|41|none
SELECT * FROM keyed ORDER BY id;
CREATE TABLE checked(age INT CHECK (age > 1), name, town TEXT DEFAULT 5);
COPY checked(name, age) FROM '$SCRATCH/people.csv' CSV HEADER;
-- @refuse CHECK constraint failed
COPY checked(name, age) FROM '$SCRATCH/twice.csv';
COPY keyed(age, name, town) TO '$SCRATCH/out.csv' WITH (DELIMITER '|');
COPY checked FROM '$SCRATCH/out.csv' DELIMITER AS '|';
-- @row 36|Ada|5|text
-- @row 41|Bob|5|text
-- @row 36|Ada|none|text
-- @row 41|Bob|none|text
SELECT *, typeof(town) FROM checked ORDER BY rowid;
-- @refuse listed twice
COPY checked(name, name) FROM '$SCRATCH/twice.csv';
