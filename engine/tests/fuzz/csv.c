/*
 * The input is a byte that picks the options, and then a file. It is read with its types found and
 * with them declared, and must have as many rows in vectors of 3 as in whole ones.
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
    {", encoding => 'utf-16le'", "ENCODING 'utf-16le'"},
    {", encoding => 'windows-1252', all_text => true", "ENCODING 'windows-1252'"},
    {", decimal => ',', date_order => 'dmy'", "DELIMITER '\\t'"},
    {", types => 'a text, b real', date_order => 'mdy'", "ENCODING 'utf-8', DELIMITER '|'"},
};

static const char *const shapes[] = {"a", "a INT, b TEXT", "a REAL NOT NULL, b DATE, c BLOB"};

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    char sql[300];

    if (size_bytes == 0)
        return 0;
    size_t pick = data[0] % LENGTH_OF(options);
    sheaf *db = open_confined(":memory:");

    demand(db != NULL && run_all(db, "SET statement_timeout = 0") == 0, "no database");
    scratch_write(data + 1, size_bytes - 1);
    snprintf(sql, sizeof sql, "SELECT * FROM read_csv('%s'%s)", scratch_file(),
             options[pick].read_csv);
    int64_t nrows = run_all(db, sql);

    if (sheaf_errcode(db) != SHEAF_NOMEM) {
        run_all(db, "SET vector_size = 3");
        demand(run_all(db, sql) == nrows, "the rows depend on vector_size");
    }
    for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
        snprintf(sql, sizeof sql, "CREATE TABLE t%zu (%s); COPY t%zu FROM '%s' (%s)", i, shapes[i],
                 i, scratch_file(), options[pick].copy);
        run_all(db, sql);
    }
    close_confined(db);
    return 0;
}
