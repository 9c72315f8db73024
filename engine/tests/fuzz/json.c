/*
 * The input is a byte that picks the options, and then a JSON file. It is read for all its keys and
 * into declared columns, and must give the same rows both ways.
 */
#include "engine/tests/fuzz/target.h"

#include <stdio.h>

static const struct {
    const char *read_json, *copy;
} options[] = {
    {"", "FORMAT json"},
    {", ignore_errors => true", "FORMAT json, IGNORE_ERRORS"},
    {", format => 'newline_delimited', ignore_errors => true", "FORMAT ndjson, IGNORE_ERRORS"},
    {", format => 'unstructured', ignore_errors => true", "FORMAT json, ENCODING 'utf-8'"},
};

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    char sql[300];

    if (size_bytes == 0)
        return 0;
    size_t pick = data[0] % LENGTH_OF(options);
    sheaf *db = open_beside_file(data + 1, size_bytes - 1);

    snprintf(sql, sizeof sql, "SELECT * FROM read_json('%s'%s)", scratch_file(),
             options[pick].read_json);
    run_both_ways(db, sql);
    snprintf(sql, sizeof sql,
             "DROP TABLE IF EXISTS t; CREATE TABLE t (a NOT NULL, b TEXT, n INT);"
             "COPY t FROM '%s' (%s); SELECT * FROM t",
             scratch_file(), options[pick].copy);
    run_both_ways(db, sql);
    close_confined(db);
    return 0;
}
