/*
 * The input is a byte that picks the options, and then a file. It is read with its types found and
 * with them declared, and must give the same rows both ways.
 */
#include "engine/tests/fuzz/target.h"

#include <stdio.h>

static const struct {
    const char *read_csv, *copy;
} options[] = {
    {"", "FORMAT csv"},
    {", header => true", "HEADER"},
    {", header => false, delimiter => ';'", "HEADER false, DELIMITER ';'"},
    {", null => 'NA', skip => 1", "NULL 'NA', SKIP 1"},
    {", skip => 100", "SKIP 100"},
    {", encoding => 'utf-16le'", "ENCODING 'utf-16le'"},
    {", encoding => 'windows-1252', all_text => true", "ENCODING 'windows-1252'"},
    {", decimal => ',', date_order => 'dmy'", "DELIMITER '\\t'"},
    {", types => 'a text, b real', date_order => 'mdy'", "ENCODING 'utf-8', DELIMITER '|'"},
    {", comment => '#', null_padding => true", "COMMENT '#', NULL_PADDING"},
    {", escape => '^', ignore_errors => true", "QUOTE '', IGNORE_ERRORS"},
    {", encoding => 'shift_jis', dateformat => '%d%m%y'", "DATEFORMAT '%d.%m.%Y'"},
};

static const char *const shapes[] = {"a", "a INT, b TEXT", "a REAL NOT NULL, b DATE, c BLOB"};

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    char sql[300];

    if (size_bytes == 0)
        return 0;
    size_t pick = data[0] % LENGTH_OF(options);
    sheaf *db = open_beside_file(data + 1, size_bytes - 1);

    snprintf(sql, sizeof sql, "SELECT * FROM read_csv('%s'%s)", scratch_file(),
             options[pick].read_csv);
    run_both_ways(db, sql);
    for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
        snprintf(
            sql, sizeof sql,
            "DROP TABLE IF EXISTS t; CREATE TABLE t (%s); COPY t FROM '%s' (%s); SELECT * FROM t",
            shapes[i], scratch_file(), options[pick].copy);
        run_both_ways(db, sql);
    }
    close_confined(db);
    return 0;
}
