-- A CSV file as a source of FROM.
-- @file people.csv id,name,score\n1,ann,2.5\n2,bob,NA\n3,cy,4\n
-- @file bare.txt 1;x\n2;y\n
-- @row ann|2.5
-- @row cy|4.0
SELECT people.name, score FROM '$SCRATCH/people.csv' WHERE score > '2' ORDER BY id;
-- @row 2
SELECT count(*) FROM '$SCRATCH/people.csv' a JOIN '$SCRATCH/people.csv' b ON a.id = b.id + 1;
-- @row bob|y
SELECT name, tag FROM '$SCRATCH/people.csv' JOIN read_csv('$SCRATCH/bare.txt', header => false) AS b(id, tag)
    USING (id) WHERE score IS NULL;
-- @refuse read_csv() takes a file's name in quotes
SELECT * FROM read_csv(5);
-- @refuse missing.csv
SELECT * FROM '$SCRATCH/missing.csv';
