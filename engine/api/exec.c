/* sheaf_exec(), which runs a whole script through the other calls. */
#include "engine/api/handle.h"
#include "shm/base/system.h"

typedef int (*RowCallback)(void *argument, int ncolumns, char **values, char **names);

/* *cells has the values and then the names; it is made at the first row. */
static int
report_row(sheaf_stmt *stmt, RowCallback callback, void *argument, char ***cells)
{
    Connection *connection = stmt->connection;
    int ncolumns = sheaf_column_count(stmt);

    if (*cells == NULL)
        *cells = context_alloc(stmt->memory, 2 * (size_t)ncolumns * sizeof **cells);
    if (*cells == NULL)
        return connection_fail(connection, STATUS_NO_MEMORY, "");
    for (int i = 0; i < ncolumns; i++) {
        (*cells)[i] = (char *)sheaf_column_text(stmt, i);
        (*cells)[ncolumns + i] = (char *)sheaf_column_name(stmt, i);
    }
    if (connection->status != STATUS_OK)
        return sheaf_errcode(connection);
    if (callback(argument, ncolumns, *cells, *cells + ncolumns) == 0)
        return SHEAF_OK;
    return connection_fail(connection, (Status)SHEAF_ABORT, "query aborted");
}

static int
run_to_end(sheaf_stmt *stmt, RowCallback callback, void *argument)
{
    char **cells = NULL;
    int code;

    while ((code = sheaf_step(stmt)) == SHEAF_ROW)
        if (callback != NULL && (code = report_row(stmt, callback, argument, &cells)) != SHEAF_OK)
            break;
    return code == SHEAF_DONE ? SHEAF_OK : code;
}

int
sheaf_exec(sheaf *db, const char *sql, RowCallback callback, void *argument, char **errmsg)
{
    const char *rest = sql != NULL ? sql : "";
    int code;

    if (errmsg != NULL)
        *errmsg = NULL;
    if (!connection_is_valid(db))
        return SHEAF_MISUSE;
    connection_lock(db);
    do {
        const char *start = rest;
        sheaf_stmt *stmt;

        code = sheaf_prepare(db, start, -1, &stmt, &rest);
        if (stmt != NULL)
            code = run_to_end(stmt, callback, argument);
        sheaf_finalize(stmt);
        if (code != SHEAF_OK && sheaf_error_offset(db) != NO_OFFSET)
            db->error.offset += (int32_t)(start - sql);
    } while (code == SHEAF_OK && *rest != '\0');
    if (errmsg != NULL && code != SHEAF_OK)
        *errmsg = system_copy_text(sheaf_errmsg(db));
    connection_unlock(db);
    return code;
}
