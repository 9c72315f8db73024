-- Unique keys in tables long enough to be indexed, under each collation and through updates.
CREATE TABLE u(id INTEGER, word TEXT COLLATE NOCASE UNIQUE, padded TEXT COLLATE RTRIM UNIQUE, n UNIQUE);
INSERT INTO u SELECT value, 'Word' || value, 'pad' || value, nullif(value * 7 % 101, 14)
FROM generate_series(1, 100);

-- @error UNIQUE
INSERT INTO u VALUES (101, 'wORD50', NULL, NULL);
-- @error UNIQUE
INSERT INTO u VALUES (101, NULL, 'pad50  ', NULL);
-- @error UNIQUE
INSERT INTO u VALUES (101, NULL, NULL, 21.0);

-- An old key is free again, and a new one is taken. The stale hints then fill the index.
UPDATE u SET word = 'Other' || id, n = n + 1000;
INSERT OR IGNORE INTO u SELECT value + 100, 'WORD' || value, NULL, value FROM generate_series(1, 100);
INSERT OR IGNORE INTO u SELECT value + 200, 'OTHER' || value, NULL, NULL FROM generate_series(95, 105);
SELECT * FROM u;
