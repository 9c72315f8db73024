-- group_concat and string_agg keep the order of their input, or the one that they are given.
CREATE TABLE c AS
SELECT value AS id, value % 5 AS g, nullif(value * 7 % 31, 3) AS i,
       CASE value % 3 WHEN 0 THEN 'ab' WHEN 1 THEN 'AB' ELSE 'c' END AS word
FROM generate_series(1, 1200);
SELECT group_concat(id) FROM c;
SELECT g, group_concat(i), group_concat(id / 4.0, ' and '), count(*) FROM c GROUP BY g;
SELECT id % 500 AS k, group_concat(printf('%030d', id), i) FROM c GROUP BY k;
SELECT g, group_concat(DISTINCT i), group_concat(DISTINCT word COLLATE NOCASE) FROM c GROUP BY g;
SELECT g, group_concat(id, '') FILTER (WHERE i < g) FROM c GROUP BY g;
SELECT group_concat(id) FROM (SELECT id FROM c ORDER BY i DESC, id);
SELECT group_concat(id), group_concat(NULL) FROM c WHERE id % 5 > 5;
SELECT group_concat(column1, column2) FROM (VALUES (NULL, '-'), (x'61', '+'), ('', NULL), (2, x'2e'));
-- @row text|0|,
SELECT typeof(group_concat('')), length(group_concat('')), (SELECT group_concat('') FROM c WHERE id < 3);

CREATE TABLE s(id, g, name, score);
INSERT INTO s VALUES (1, 1, 'b', 2), (2, 1, 'C', NULL), (3, 1, 'a', 2.5), (4, 2, 'a', 'text'),
    (5, 1, 'b', 2), (6, 2, 'D', 1), (7, 2, NULL, 0);
-- @row b;C;a;a;b;D
SELECT string_agg(name, ';') FROM s;
-- @row C,D,a,a,b,b|a,a,b,b,C,D|b,a,D,C
SELECT group_concat(name ORDER BY name), group_concat(name ORDER BY name COLLATE NOCASE),
       group_concat(DISTINCT name ORDER BY name DESC)
FROM s;
-- @row 2,7,6,1,5,3,4|4,3,1,5,6,7,2|7,6,5,1,3,4,2|2,4,3,1,5,6,7
SELECT group_concat(id ORDER BY score), group_concat(id ORDER BY score DESC),
       group_concat(id ORDER BY score NULLS LAST, id DESC),
       group_concat(id ORDER BY score DESC NULLS FIRST)
FROM s;
-- @row 1|b3a2C1b|11
-- @row 2|D4a|17
SELECT g, string_agg(name, id ORDER BY id DESC), sum(id ORDER BY name) FROM s GROUP BY g ORDER BY g;
-- @row 1
SELECT group_concat(id ORDER BY i DESC, word) =
       (SELECT group_concat(id) FROM (SELECT id FROM c ORDER BY i DESC, word, id))
FROM c;

-- Keys of every type, and keys that differ only in their last bits or bytes.
CREATE TABLE keyed(id INTEGER, g, k);
INSERT INTO keyed
SELECT value, value % 7,
       CASE abs(value * 7919 % 101 - 50) % (value % 7 * 2 + 1)
           WHEN 0 THEN 'shared prefix ' || (value * 31 % 17)
           WHEN 1 THEN 'shared prefix 1234567' || char(64 + value % 5)
           WHEN 2 THEN CAST('shared' || (value % 3) AS BLOB)
           WHEN 3 THEN 9007199254740990 + value % 6
           WHEN 4 THEN 9007199254740992.0
           WHEN 5 THEN (value % 3 - 1) * 0.0
           WHEN 6 THEN value % 3 - 1
           WHEN 7 THEN (value % 3 - 1) * 1e999
           WHEN 8 THEN substr('é', 1, value % 2)
           WHEN 9 THEN -value / 7.0
       END
FROM generate_series(1, 700);
-- @row 7|7|7|7
SELECT sum(up = (SELECT group_concat(id) FROM (SELECT id FROM keyed WHERE g = q.g ORDER BY k, id))),
       sum(down = (SELECT group_concat(id)
                   FROM (SELECT id FROM keyed WHERE g = q.g ORDER BY k DESC, id))),
       sum(up_last = (SELECT group_concat(id)
                      FROM (SELECT id FROM keyed WHERE g = q.g ORDER BY k NULLS LAST, id DESC))),
       sum(down_first = (SELECT group_concat(id)
                         FROM (SELECT id FROM keyed WHERE g = q.g ORDER BY k DESC NULLS FIRST, id)))
FROM (SELECT g, group_concat(id ORDER BY k) AS up, group_concat(id ORDER BY k DESC) AS down,
             group_concat(id ORDER BY k NULLS LAST, id DESC) AS up_last,
             group_concat(id ORDER BY k DESC NULLS FIRST) AS down_first
      FROM keyed GROUP BY g) AS q;
