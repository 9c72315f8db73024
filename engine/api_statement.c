/* The calls of sheaf.h that prepare and run statements. */
#include "engine/statement/statement.h"
#include "shm/system.h"

int
sheaf_prepare(sheaf *db, const char *sql, int nbytes, sheaf_stmt **stmt, const char **tail)
{
    SqlText text = {sql, nbytes < 0 ? SQL_MAX_BYTES : MIN(nbytes, SQL_MAX_BYTES)};
    int32_t end;

    if (stmt != NULL)
        *stmt = NULL;
    if (tail != NULL)
        *tail = sql;
    if (db == NULL || !db->is_usable)
        return SHEAF_MISUSE;
    Error *err = connection_enter(db);

    if (sql == NULL || stmt == NULL)
        return connection_leave(db, FAIL(err, STATUS_MISUSE, "NULL passed to sheaf_prepare()"));
    connection_start_work(db);
    Status status = statement_prepare(db, text, stmt, &end, err);

    transaction_rest(db);
    db->nstatements += *stmt != NULL;
    if (tail != NULL)
        *tail = sql + end;
    return connection_leave(db, status);
}

int
sheaf_complete(const char *sql)
{
    return sql != NULL && sql_is_complete((SqlText){sql, SQL_MAX_BYTES});
}

int
sheaf_step(sheaf_stmt *stmt)
{
    bool has_row;

    if (stmt == NULL)
        return SHEAF_MISUSE;
    Error *err = connection_enter(stmt->connection);

    if (UNLIKELY(stmt->queue.nrows > 0))
        return connection_leave(
            stmt->connection,
            FAIL(err, STATUS_MISUSE, "rows are queued: call sheaf_flush() before sheaf_step()"));
    if (UNLIKELY(stmt->last_failure != STATUS_OK) && stmt->run.is_active) {
        /* A column's text was lost, which a caller may have taken for an empty one. */
        statement_stop(stmt);
        return connection_leave(stmt->connection, stmt->last_failure);
    }
    stmt->last_failure = statement_step(stmt, &has_row, err);
    int code = connection_leave(stmt->connection, stmt->last_failure);

    return code != SHEAF_OK ? code : has_row ? SHEAF_ROW : SHEAF_DONE;
}

/* The message of a failed step stays readable after this. */
int
sheaf_reset(sheaf_stmt *stmt)
{
    if (stmt == NULL)
        return SHEAF_OK;
    Status failure = stmt->last_failure;

    statement_stop(stmt);
    stmt->last_failure = STATUS_OK;
    return (int)failure;
}

int
sheaf_finalize(sheaf_stmt *stmt)
{
    int code = sheaf_reset(stmt);

    if (stmt != NULL) {
        if (stmt->queue.nrows > 0)
            code = sheaf_flush(stmt);
        sheaf_clear_bindings(stmt);
        stmt->connection->nstatements--;
        context_delete(stmt->memory);
    }
    return code;
}

int
sheaf_stmt_readonly(sheaf_stmt *stmt)
{
    if (stmt == NULL || (stmt->explain != NULL && !stmt->explain->analyze))
        return true;
    AstStatementKind kind = stmt->syntax->kind;

    return !statement_writes(stmt) && kind != AST_COPY && kind != AST_SET && kind != AST_RESET;
}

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
        return connection_leave(connection, STATUS_NO_MEMORY);
    for (int i = 0; i < ncolumns; i++) {
        (*cells)[i] = (char *)sheaf_column_text(stmt, i);
        (*cells)[ncolumns + i] = (char *)sheaf_column_name(stmt, i);
    }
    if (connection->status != STATUS_OK)
        return (int)connection->status;
    if (callback(argument, ncolumns, *cells, *cells + ncolumns) == 0)
        return SHEAF_OK;
    return connection_leave(connection,
                            FAIL(&connection->error, (Status)SHEAF_ABORT, "query aborted"));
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
    if (errmsg != NULL)
        *errmsg = code != SHEAF_OK && db != NULL ? system_copy_text(sheaf_errmsg(db)) : NULL;
    return code;
}

/* A message may outlive its database, so it cannot come from the database's memory. */
void
sheaf_free(void *message)
{
    system_free(message);
}
