/* Open a database, make a table, and read the rows of a query with a parameter. */
#include <sheaf.h>
#include <stdio.h>

int
main(void)
{
    const char *setup = "SET memory_limit = '256MB';"
                        "CREATE TABLE t AS SELECT value AS n FROM generate_series(1, 1000000)";
    const char *query = "SELECT n % ? AS k, sum(n) FROM t GROUP BY k ORDER BY k";
    sheaf_stmt *stmt = NULL;
    sheaf *db;
    int code = sheaf_open(":memory:", &db);

    if (code == SHEAF_OK)
        code = sheaf_exec(db, setup, NULL, NULL, NULL);
    if (code == SHEAF_OK)
        code = sheaf_prepare(db, query, -1, &stmt, NULL);
    if (code == SHEAF_OK)
        code = sheaf_bind_int(stmt, 1, 3);
    if (code == SHEAF_OK)
        while ((code = sheaf_step(stmt)) == SHEAF_ROW)
            printf("%d %s\n", sheaf_column_int(stmt, 0), (const char *)sheaf_column_text(stmt, 1));
    if (code != SHEAF_DONE)
        fprintf(stderr, "%s\n", sheaf_errmsg(db));
    sheaf_finalize(stmt);
    sheaf_close(db);
    return code != SHEAF_DONE;
}
