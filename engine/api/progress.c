/* The program's progress handler, which running queries call. */
#include "engine/api/handle.h"

int
sheaf_progress_handler(sheaf *db, int milliseconds, int (*callback)(void *argument), void *argument)
{
    if (!connection_is_valid(db))
        return SHEAF_MISUSE;
    Status status = callbacks_check_idle(db, connection_enter(db));

    if (status == STATUS_OK) {
        db->callbacks.progress = callback;
        db->callbacks.progress_argument = argument;
        db->callbacks.progress_interval_ns = (uint64_t)MAX(milliseconds, 0) * NS_PER_MS;
    }
    return connection_leave(db, status);
}

/* Of the threads that find a call due, the one that moves the time on makes it. */
Status
callbacks_poll(void *argument, Error *err)
{
    Connection *connection = argument;
    Callbacks *callbacks = &connection->callbacks;
    uint64_t due_ns = atomic_load_explicit(&callbacks->progress_due_ns, memory_order_relaxed);
    uint64_t now_ns = clock_now_ns();

    if (now_ns < due_ns ||
        !atomic_compare_exchange_strong(&callbacks->progress_due_ns, &due_ns,
                                        now_ns + callbacks->progress_interval_ns))
        return STATUS_OK;
    pthread_mutex_lock(&callbacks->lock);
    bool stop = callbacks->progress(callbacks->progress_argument) != 0;

    pthread_mutex_unlock(&callbacks->lock);
    if (!stop)
        return STATUS_OK;
    sheaf_interrupt(connection);
    return FAIL(err, STATUS_INTERRUPTED, "interrupted");
}
