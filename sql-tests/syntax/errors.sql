-- Statements that are wrong, each with the message that says why.
-- @large
CREATE TABLE t(a UNIQUE, b);
CREATE VIEW v AS SELECT a FROM t;
-- @error DISTINCT aggregates must have exactly one argument
SELECT group_concat(DISTINCT a, b) FROM t;
-- @error DISTINCT is not supported for window functions
SELECT sum(DISTINCT a) OVER () FROM t;
-- @error FILTER clause may only be used with aggregate window functions
SELECT rank() FILTER (WHERE a) OVER () FROM t;
-- @error requires one ORDER BY expression
SELECT sum(a) OVER (RANGE 1 PRECEDING) FROM t;
-- @error unsupported frame specification
SELECT sum(a) OVER (ROWS BETWEEN CURRENT ROW AND 1 PRECEDING) FROM t;
-- @error FILTER may not be used with non-aggregate abs()
SELECT abs(a) FILTER (WHERE b) FROM t;
-- @error likelihood
SELECT likelihood(a, 2.0) FROM t;
-- @error cannot use window functions in recursive queries
WITH r(n) AS (SELECT 1 UNION ALL SELECT rank() OVER () FROM r) SELECT * FROM r;
-- @error duplicate WITH table name: w
WITH w AS (SELECT 1), w AS (SELECT 2) SELECT * FROM w;
-- @error should come after the last term
SELECT 1 ORDER BY 1 UNION SELECT 2;
-- @error a JOIN clause is required before ON
SELECT * FROM t ON 1;
-- @error a NATURAL join may not have an ON or USING clause
SELECT * FROM t NATURAL JOIN v USING (a);
-- @error no such collation sequence: french
SELECT 'a' < 'b' COLLATE french;
-- @error no such table function: numbers
SELECT * FROM numbers(3);
-- @error takes a start, a stop and perhaps a step
SELECT * FROM generate_series(1, 2, 3, 4);
-- @error parameters are not allowed
CREATE TABLE u(a CHECK (a > ?));
-- @error number of columns in foreign key does not match
CREATE TABLE u(a, FOREIGN KEY (a) REFERENCES t(a, b));
-- @error temporary table name must be unqualified
CREATE TEMP TABLE main.u(a);
-- @error DEFERRED or IMMEDIATE
CREATE TABLE u(a REFERENCES t DEFERRABLE INITIALLY LATER);
-- @error PRIMARY KEY, UNIQUE, CHECK or FOREIGN KEY
CREATE TABLE u(a, UNIQUE (a), b);
-- @error INDEX
CREATE UNIQUE TABLE u(a);
-- @error VALUES or SELECT
INSERT INTO t 1;
-- @error RENAME, ADD or DROP
ALTER TABLE t MODIFY a;
-- @error a statement to explain
EXPLAIN EXPLAIN SELECT 1;
CREATE TABLE counted(id INTEGER PRIMARY KEY AUTOINCREMENT);
-- @error may not be altered
ALTER TABLE sqlite_sequence ADD c;
-- @error may not be indexed
CREATE INDEX i ON sqlite_sequence(name);
