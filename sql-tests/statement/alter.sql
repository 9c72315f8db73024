-- ALTER TABLE, and the views, indexes, checks and foreign keys that follow a new name.
CREATE TABLE t(id INTEGER PRIMARY KEY, a INT CHECK (t.a > 0 AND "a" < 99), b, up REFERENCES t(id), UNIQUE (a, b));
CREATE TABLE other(a, t, FOREIGN KEY (a) REFERENCES t(a));
CREATE UNIQUE INDEX by_a ON t(a);
CREATE INDEX by_sum ON t(a + b) WHERE a > 1;
CREATE VIEW plain AS SELECT a, t.b FROM t WHERE a > 1 ORDER BY a;
CREATE VIEW joined AS SELECT x.a AS first, other.a AS second, other.t FROM t x, other;
CREATE VIEW shadowed AS WITH t AS (SELECT 1 AS a) SELECT a FROM t;
INSERT INTO t VALUES (1, 1, 1, NULL), (2, 2, 2, 1);
INSERT INTO other VALUES (7, 8);
ALTER TABLE t RENAME COLUMN a TO amount;
ALTER TABLE t RENAME id TO "the key";
ALTER TABLE t RENAME TO things;
SELECT name, tbl_name, sql FROM sqlite_master;
SELECT * FROM plain, joined, shadowed;
-- @error UNIQUE constraint failed: things.amount
INSERT INTO things VALUES (3, 2, 3, NULL);
-- @error CHECK
INSERT INTO things VALUES (3, 0, 3, NULL);
-- @error duplicate column name
ALTER TABLE things RENAME b TO amount;
-- @error no column named a
ALTER TABLE things RENAME a TO z;
-- @error already exists
ALTER TABLE things RENAME TO other;
-- @error because it is a view
ALTER TABLE plain RENAME TO z;

ALTER TABLE things ADD COLUMN c TEXT NOT NULL DEFAULT -5 COLLATE NOCASE;
ALTER TABLE things ADD d CHECK (d IS NULL OR d > amount);
INSERT INTO things(amount, d) VALUES (3, 4);
SELECT * FROM things;
-- @error NOT NULL column with default value NULL
ALTER TABLE things ADD e NOT NULL;
-- @error non-constant default
ALTER TABLE things ADD e DEFAULT CURRENT_TIME;
-- @error Cannot add a UNIQUE column
ALTER TABLE things ADD e UNIQUE;
-- @error CHECK constraint failed
ALTER TABLE things ADD e DEFAULT 2 CHECK (e < amount);
-- @error duplicate column name
ALTER TABLE things ADD c;

-- @error cannot drop PRIMARY KEY
ALTER TABLE things DROP "the key";
-- @error cannot drop UNIQUE column
ALTER TABLE things DROP b;
CREATE VIEW needs_c AS SELECT c FROM things;
-- @error error in view needs_c after drop column
ALTER TABLE things DROP c;
DROP VIEW needs_c;
CREATE UNIQUE INDEX by_d ON things(d);
ALTER TABLE things DROP COLUMN c;
-- @error UNIQUE constraint failed: things.d
INSERT INTO things(amount, d) VALUES (1 + 2.5, 4);
-- @error error in index by_d after drop column
ALTER TABLE things DROP d;
DROP INDEX by_d;
ALTER TABLE things DROP d;
SELECT sql FROM sqlite_master WHERE name = 'things';
SELECT * FROM things;

-- Without its own `a`, the subquery would quietly read that of the outer query.
CREATE TABLE inner_table(a);
CREATE VIEW nested AS SELECT (SELECT max(a) FROM inner_table) FROM other;
-- @refuse view nested
ALTER TABLE inner_table RENAME a TO z;
-- @error no other columns exist
ALTER TABLE inner_table DROP a;

CREATE TABLE priced AS SELECT 1 AS id;
ALTER TABLE priced ADD price TEXT DEFAULT 1.50;
ALTER TABLE priced ADD loss TEXT DEFAULT -1e2;
ALTER TABLE priced ADD gain TEXT DEFAULT (2.50);
ALTER TABLE priced ADD signed TEXT DEFAULT +2.50;
INSERT INTO priced(id) VALUES (2);
