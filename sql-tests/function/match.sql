-- LIKE and GLOB, with constant patterns (compiled) and with patterns from a column.
CREATE TABLE w(id INTEGER, s TEXT);
INSERT INTO w SELECT value, substr(replace(hex(zeroblob(70)), '00', 'ab'), 1, value % 140)
    || CASE value % 6 WHEN 0 THEN 'abc' WHEN 1 THEN 'ABC' WHEN 2 THEN 'aéc' WHEN 3 THEN 'a_c%' WHEN 4 THEN 'A"C' ELSE '' END
    || substr('-------------------------------------------', 1, value * 7 % 43)
FROM generate_series(0, 420);
INSERT INTO w VALUES (-1, NULL), (-2, ''), (-3, 'abc' || char(0) || 'x'), (-4, 'x' || char(0) || 'abc'), (-5, 'É');

SELECT id, s LIKE '%abc%', s LIKE 'abab%', s LIKE '%c', s LIKE 'ABC', s LIKE '%', s LIKE '', s NOT LIKE '%bab%c--%' FROM w;
SELECT id, s LIKE '%a_c%', s LIKE '_b%', s LIKE '_', s LIKE '%__-', s LIKE '%é%', s LIKE 'é', s LIKE 'ab%ab%ab' FROM w;
SELECT id, s LIKE '%ababababababababababababababababababababc-%', s LIKE '%________________________________________c%' FROM w;
SELECT id, s LIKE '%!_c!%%' ESCAPE '!', s LIKE '%c!' ESCAPE '!', s LIKE 'a__c%' ESCAPE '_', s LIKE '%' ESCAPE NULL FROM w;
SELECT id, s GLOB '*abc*', s GLOB '*A?C*', s GLOB '*[^a-b-]c*', s GLOB '*[]é_]*', s GLOB '[a', s GLOB 'ab*-' FROM w;

CREATE TABLE p(pattern TEXT);
INSERT INTO p VALUES ('%abc%'), ('a%c'), ('%_c_%'), ('*[B-C]'), ('?b*'), (''), (NULL);
SELECT pattern, sum(s LIKE pattern), sum(s GLOB pattern), count(like(pattern, s)) FROM w, p GROUP BY 1;
SELECT id, id LIKE '1%', id / 2.0 LIKE '%.5', CAST(s AS BLOB) LIKE '%' FROM w;

-- Backtracking must not multiply with each %.
-- @row 0
SELECT printf('%.3000c', 'a') LIKE replace(printf('%.40c', 'x'), 'x', '%a') || '%b';
-- @error single character
SELECT 'a' LIKE 'a' ESCAPE 'ab';
-- @error too complex
SELECT 'a' LIKE printf('%.50001c', 'a');
