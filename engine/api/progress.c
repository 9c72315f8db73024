/* The program's progress handler, which running queries call. */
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

/* Of the threads that find a call due, the one that moves the time on makes it. */
Status
progress_poll(void *argument, Error *err)
{
    const Statement *statement = argument;
    Connection *connection = statement->connection;
    Callbacks *callbacks = &connection->callbacks;
    uint64_t due_ns = atomic_load_explicit(&callbacks->progress_due_ns, memory_order_relaxed);
    uint64_t now_ns = clock_now_ns();

    if (now_ns < due_ns ||
        !atomic_compare_exchange_strong(&callbacks->progress_due_ns, &due_ns,
                                        now_ns + callbacks->progress_interval_ns))
        return STATUS_OK;
    pthread_mutex_lock(&callbacks->lock);
    bool stop = !statement->run.is_paused && callbacks->progress(callbacks->progress_argument) != 0;

    pthread_mutex_unlock(&callbacks->lock);
    if (!stop)
        return STATUS_OK;
    sheaf_interrupt(connection);
    return FAIL(err, STATUS_INTERRUPTED, "interrupted");
}

/* The lock makes a step wait for a call that is under way. */
void
progress_set_paused(Statement *statement, bool is_paused)
{
    pthread_mutex_lock(&statement->connection->callbacks.lock);
    statement->run.is_paused = is_paused;
    pthread_mutex_unlock(&statement->connection->callbacks.lock);
}
