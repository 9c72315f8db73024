/* What each call of the API does to its connection: the last error, the notice, the interrupt. */
#include "engine/connection.h"

Error *
connection_enter(Connection *connection)
{
    error_clear(&connection->error);
    return &connection->error;
}

int
connection_leave(Connection *connection, Status status)
{
    if (UNLIKELY(connection->lacked_memory) && status != STATUS_OK) {
        error_clear(&connection->error);
        status = STATUS_NO_MEMORY;
    }
    connection->lacked_memory = false;
    connection->status = status;
    if (status == STATUS_OK)
        error_clear(&connection->error);
    else if (status == STATUS_NO_MEMORY && connection->error.message[0] == '\0')
        dsm_explain_refusal(connection->database->dsm, &connection->error);
    else if (connection->error.message[0] == '\0' && connection->database->store != NULL)
        database_explain_fault(connection->database, &connection->error);
    return (int)status;
}

static void
drop_notice(Connection *connection)
{
    if (connection->notice != NULL)
        context_free(connection->memory, connection->notice, strlen(connection->notice) + 1);
    connection->notice = NULL;
}

void
connection_start_work(Connection *connection)
{
    drop_notice(connection);
    if (connection->nrunning == 0)
        atomic_store_explicit(&connection->interrupted, false, memory_order_relaxed);
    atomic_store_explicit(&connection->progress, 0, memory_order_relaxed);
}

Status
connection_set_notice(Connection *connection, const char *notice)
{
    drop_notice(connection);
    TRY_ALLOC(connection->notice, context_copy_text(connection->memory, notice, strlen(notice)));
    return STATUS_OK;
}
