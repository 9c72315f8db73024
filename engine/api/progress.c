/* Setting the program's progress handler, which running queries call. */
#include "engine/api/handle.h"

Status
callbacks_check_idle(const Connection *connection, Error *err)
{
    if (connection->nrunning > 0)
        return FAIL(err, STATUS_BUSY, "a callback cannot change while a statement is running");
    return STATUS_OK;
}

int
sheaf_progress_handler(sheaf *db, int milliseconds, int (*callback)(void *argument), void *argument)
{
    if (!connection_is_valid(db))
        return SHEAF_MISUSE;
    Status status = callbacks_check_idle(db, connection_enter(db));

    if (status == STATUS_OK) {
        db->callbacks.progress = milliseconds > 0 ? callback : NULL;
        db->callbacks.progress_argument = argument;
        db->callbacks.progress_interval_ns = (uint64_t)MAX(milliseconds, 0) * NS_PER_MS;
    }
    return connection_leave(db, status);
}
