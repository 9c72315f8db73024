/* Preparing, stepping and ending statements. */
#include "engine/api/handle.h"

int
sheaf_prepare(sheaf *db, const char *sql, int nbytes, sheaf_stmt **stmt, const char **tail)
{
    SqlText text = {sql, nbytes < 0 ? SQL_MAX_BYTES : MIN(nbytes, SQL_MAX_BYTES)};
    int32_t end;

    if (stmt != NULL)
        *stmt = NULL;
    if (tail != NULL)
        *tail = sql;
    if (!connection_is_valid(db) || !db->is_usable)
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

    if (!statement_is_valid(stmt))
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
    if (!statement_is_valid(stmt))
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

    if (statement_is_valid(stmt)) {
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
    if (!statement_is_valid(stmt) || (stmt->explain != NULL && !stmt->explain->analyze))
        return true;
    AstStatementKind kind = stmt->syntax->kind;

    return !statement_writes(stmt) && kind != AST_COPY && kind != AST_SET && kind != AST_RESET;
}
