-- Date and time functions.
CREATE TABLE d(t);
INSERT INTO d VALUES ('2024-02-29'), ('2023-01-31 23:59:59'), ('1999-12-31T12:30'), ('2013-01-01 06:00:00.125Z'),
    ('2024-01-01 01:00+02:00'), ('12:34:56'), ('0000-01-01'), ('9999-12-31 23:59:59'), (2460000.75), ('2460000'),
    ('2024-13-01'), ('2024-1-5'), ('soon'), (''), (NULL), (-1);
CREATE TABLE m(modifier TEXT);
INSERT INTO m VALUES ('+1 day'), ('-1.5 hours'), ('90 minutes'), ('-30 seconds'), ('+1 month'), ('-13 months'), ('+1 YEAR'),
    ('start of day'), ('start of month'), ('start of year'), ('weekday 0'), ('weekday 4'), ('+01:30'), ('-00:00:01'),
    ('weekday 7'), ('1 fortnight'), (''), (NULL);

SELECT date(t), time(t), datetime(t), julianday(t), unixepoch(t), strftime('%Y %m %d %H %M %S %f %j %w %W %s %%', t) FROM d;
SELECT t, modifier, datetime(t, modifier) FROM d, m WHERE t IS NOT '0000-01-01';
SELECT date('2024-03-15', 'start of month', '+1 month', '-1 day'), datetime(86400, 'unixepoch'), datetime(1700000000, 'auto'),
    datetime(2460000, 'auto'), datetime(2460000, 'julianday'), date('2024-01-01', 'unixepoch'), strftime('%q', '2024-01-01');
SELECT datetime('2024-06-01 12:00', 'localtime', 'utc'), datetime('2024-06-01 12:00', 'localtime');

-- Every day of some years, through the kernel that cuts ISO dates and through the calendar.
CREATE TABLE days AS SELECT date('1899-12-25', (value * 37) || ' days') AS day FROM generate_series(0, 1200);
SELECT day, strftime('%Y', day), strftime('%Y-%m', day), strftime('%m', day), strftime('%d', day), julianday(day) FROM days;

-- @row 1|1|1
SELECT current_timestamp = datetime('now'), current_date = date(), current_time = time('now');
-- @row 1
SELECT count(DISTINCT julianday(substr('now' || day, 1, 3))) FROM days;

-- @row 2023-03-03|05|2024-02-29|2025-03-01
SELECT date('2023-02-31'), strftime('%m', '2023-04-31'), date('2024-01-31', '+1 month', 'floor'), date('2024-02-29', '+1 year', 'ceiling');
-- @row  3;2021-01-03;2020;20;12; 0;12;AM;am;00:05;00:05:09;7;01;53;2459217.503576389
SELECT strftime('%e;%F;%G;%g;%I;%k;%l;%p;%P;%R;%T;%u;%U;%V;%J', '2021-01-03 00:05:09');
-- @row 12:00:01.235|86400.5|2021-03-05 03:04:00
SELECT time('12:00:01.2346', 'subsec'), unixepoch('1970-01-02 00:00:00.5', 'subsecond'), datetime('2020-01-31', '+0001-01-02 03:04');
-- @row +0001-00-29 12:00:00.000|-0001-01-00 12:00:00.000|NULL
SELECT timediff('2024-03-01', '2023-01-31 12:00'), timediff('2023-01-31 12:00', '2024-03-01'), timediff('2024-01-01', 'x');
