/* What a connection tells about itself: its last error, its counters and its progress. */
#include "engine/api/handle.h"

const char *
sheaf_libversion(void)
{
    return SHEAF_VERSION;
}

/* A NULL connection is what sheaf_open() leaves when memory runs out. */
int
sheaf_errcode(sheaf *db)
{
    if (db == NULL)
        return SHEAF_NOMEM;
    return connection_is_valid(db) ? (int)db->status : SHEAF_MISUSE;
}

const char *
sheaf_errmsg(sheaf *db)
{
    if (db == NULL)
        return "out of memory";
    if (!connection_is_valid(db))
        return "the connection is not valid";
    return db->status == STATUS_OK ? "not an error" : db->error.message;
}

int
sheaf_error_offset(sheaf *db)
{
    return connection_is_valid(db) ? db->error.offset : NO_OFFSET;
}

const char *
sheaf_notice(sheaf *db)
{
    return connection_is_valid(db) ? db->notice : NULL;
}

double
sheaf_progress(sheaf *db)
{
    return connection_is_valid(db) ? atomic_load_explicit(&db->progress, memory_order_relaxed) : 0;
}

void
sheaf_interrupt(sheaf *db)
{
    if (connection_is_valid(db))
        atomic_store(&db->interrupted, true);
}

sheaf_int64
sheaf_changes64(sheaf *db)
{
    return connection_is_valid(db) ? db->last_changes : 0;
}

int
sheaf_changes(sheaf *db)
{
    return (int)sheaf_changes64(db);
}

sheaf_int64
sheaf_total_changes64(sheaf *db)
{
    return connection_is_valid(db) ? db->total_changes : 0;
}

sheaf_int64
sheaf_last_insert_rowid(sheaf *db)
{
    return connection_is_valid(db) ? db->last_rowid : 0;
}

int
sheaf_get_autocommit(sheaf *db)
{
    return !connection_is_valid(db) || !db->transaction.is_open;
}
