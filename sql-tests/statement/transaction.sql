-- Transactions and savepoints, with changes to the schema inside them.
CREATE TABLE t(a UNIQUE);
BEGIN;
INSERT INTO t VALUES (1), (2);
-- @error UNIQUE
INSERT INTO t VALUES (3), (1);
-- @error within a transaction
BEGIN;
-- @error within a transaction
VACUUM;
COMMIT;
BEGIN IMMEDIATE TRANSACTION;
INSERT INTO t VALUES (3);
DELETE FROM t WHERE a = 1;
ALTER TABLE t ADD b;
CREATE TABLE u(a);
PRAGMA user_version = 4;
ROLLBACK;
-- @row 0
PRAGMA user_version;
SELECT * FROM t;
-- @error no such table
SELECT * FROM u;
-- The key must forget what was rolled back, and remember what came back.
INSERT INTO t VALUES (3);
-- @error UNIQUE
INSERT INTO t VALUES (1);
-- @error no transaction is active
COMMIT;
BEGIN;
INSERT INTO t VALUES (4);
-- @error UNIQUE
INSERT OR ROLLBACK INTO t VALUES (1);
-- @error no transaction is active
ROLLBACK;
SELECT * FROM t;

SAVEPOINT outermost;
INSERT INTO t VALUES (5);
SAVEPOINT middle;
DROP TABLE t;
SAVEPOINT last;
ROLLBACK TO middle;
-- @error no such savepoint
RELEASE last;
INSERT INTO t VALUES (6);
ROLLBACK TRANSACTION TO SAVEPOINT MIDDLE;
INSERT INTO t VALUES (7);
RELEASE middle;
RELEASE SAVEPOINT outermost;
-- @error no transaction is active
END;
SELECT * FROM t;

PRAGMA user_version = 0x0102;
PRAGMA user_version;
PRAGMA user_version = 4294967297;
PRAGMA user_version;
