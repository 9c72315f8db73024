-- What format-1.sheaf was made from. Neither file may ever change.
PRAGMA user_version = 7;
CREATE TABLE every(rising INTEGER PRIMARY KEY, constant INT, byte INT, short INT, word INT, long INT,
                   cents DECIMAL, double REAL, few_numbers DECIMAL, few_texts TEXT, texts TEXT,
                   few_blobs BLOB, blobs BLOB, mixed, vacant);
INSERT INTO every
SELECT value * 3, -7, CASE WHEN value % 9 THEN value * 37 % 200 - 100 END, value * 7919 % 60000,
       value * 2654435761 % 4000000000, (value * 2654435761 % 4000000000 - 2000000000) * 4000000000,
       value * 7919 % 100000 / 100.0, CASE WHEN value % 7 THEN -1.0 / value END,
       CASE WHEN value % 11 THEN value % 5 / 2.0 END,
       CASE WHEN value % 13 THEN substr('one of a few long texts', value % 4 * 6) END,
       CASE WHEN value % 17 THEN 'tëxt ' || value END, CAST(value % 3 AS BLOB), CAST(value AS BLOB),
       CASE value % 5 WHEN 0 THEN value WHEN 1 THEN value / 4.0 WHEN 2 THEN 't' || value
                      WHEN 3 THEN x'00ff' END,
       NULL
FROM generate_series(1, 400);
INSERT INTO every(rising, texts) VALUES (5000, 'a second group');
DELETE FROM every WHERE rising % 50 = 0 AND rising < 5000;
CREATE TABLE cut AS SELECT value AS n, 'same' AS s FROM generate_series(1, 70000);
DELETE FROM cut WHERE n > 69000 OR n = 40000;
CREATE TABLE placed(a TEXT UNIQUE COLLATE NOCASE, b DEFAULT 5 CHECK (b > 0));
INSERT INTO placed(rowid, a) VALUES (10, 'x'), (20, 'y');
CREATE TABLE counted(id INTEGER PRIMARY KEY AUTOINCREMENT, a);
INSERT INTO counted(a) VALUES (1), (2);
CREATE TABLE bare(a);
CREATE UNIQUE INDEX every_texts ON every(texts);
CREATE VIEW seen AS SELECT count(*) AS n FROM every;
