-- printf() and format().
CREATE TABLE v(x);
INSERT INTO v VALUES (0), (7), (-1234567), (3.14159), (-0.00012), ('12x'), ('it''s "é"'), (NULL);

SELECT printf('%d|%5d|%-5d|%05d|%+d|% d|%,d|%.3d|%i|%lld', x, x, x, x, x, x, x, x, x, x) FROM v;
SELECT printf('%u|%x|%#X|%o|%#o|%08x', x, x, x, x, x, x) FROM v;
SELECT printf('%f|%.2f|%10.3f|%-10.1f|%010.2f|%+.0f|%#.0f|%e|%.2E|%g|%.3G|%#g', x, x, x, x, x, x, abs(x), x, x, x, x, x) FROM v;
SELECT format('%s|%8s|%-8s|%.2s|%!8.7s|%q|%Q|%w|%%|%*d|%.*f', x, x, x, x, x, x, x, x, -4, x, 1, x) FROM v;
SELECT printf('%c|%.3c|%4c', 'éa', '-', 'x'), printf('%d %s'), printf('50%'), printf('a%yb'), printf(NULL), printf(12);
SELECT length(printf('%1000d', 1)), printf('id%010d', 42), printf('%r %r %r', 1, 12, 23);

-- @row 0.13;2.67;1,234,567.89;0.10000000000000000000;0.1000000000000000056;2.0;Inf;1.000000
SELECT printf('%.2f;%.2f;%,.2f;%.20f;%!.20f;%!g;%f;%08f', 0.125, 2.675, 1234567.891, 0.1, 0.1, 2, 1e999, -1e999 < 0);
-- @row 0.0;-0.0;\u000a\\;1e+02;49.47;49.47|NULL
SELECT printf('%#.1f;%.1f;%#q;%.0e;%.17g;%!.17g', -0.01, -0.01, char(10) || '\', 95, 49.47, 49.47), printf('%y');
-- @refuse too big
SELECT printf('%2000000000d', 1);
