-- Forms that SQLite accepts and few people write.
-- @large
CREATE TABLE parent(id INTEGER PRIMARY KEY);
CREATE TABLE t(a CONSTRAINT named NOT NULL,
               b REFERENCES parent MATCH simple ON DELETE NO ACTION DEFERRABLE INITIALLY IMMEDIATE,
               c TEXT NULL ON CONFLICT IGNORE);
INSERT INTO t AS alias VALUES (1, 2, 'a'), (3, NULL, 'A');
SELECT a FROM t NOT INDEXED ORDER BY a LIMIT 1, 1;
SELECT likely(a), unlikely(b), likelihood(c COLLATE NOCASE, 0.25) = 'a' FROM t;
SELECT value FROM generate_series(5) LIMIT 2;
SELECT 0.0000000000000000000000000000000000000000000000000000000000000000000125;
SELECT replace(c, '', NULL), instr('é', CAST(x'a9' AS TEXT)), unicode(CAST(x'c080' AS TEXT)) FROM t;
SELECT datetime('1900-06-01 12:00', 'localtime', 'utc'), datetime('2100-06-01', 'localtime', 'utc');
SELECT date('2024-01-01 25:61'), time('12:00+1'), date('2024-01-01', '+1:x');
-- @row 1
SELECT sqlite_version() GLOB '3.*';

-- EXPLAIN spells each kind of expression.
-- @contains IS NULL)
-- @contains IS TRUE)
-- @contains COLLATE NOCASE
-- @contains ORDER BY b) FILTER (WHERE
-- @contains rank()
EXPLAIN (VERBOSE) SELECT b IS NULL, a IS TRUE, rank() OVER (ORDER BY c COLLATE NOCASE),
                         group_concat(a ORDER BY b) FILTER (WHERE a > 1) FROM t GROUP BY a;
