/* The calls of sheaf.h on a connection: opening, closing, errors and counters. */
#include "engine/connection.h"

#include <unistd.h>

static Status
connection_create(Database *database, Connection **connection)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create(database->memory, CONTEXT_ASET, "connection"));
    *connection = context_alloc_zero(memory, sizeof **connection);
    if (*connection == NULL) {
        context_delete(memory);
        return STATUS_NO_MEMORY;
    }
    (*connection)->database = database;
    (*connection)->memory = memory;
    pthread_mutex_init(&(*connection)->callbacks.lock, NULL);
    settings_init(&(*connection)->settings, database->dsm, &database->is_restricted);
    return STATUS_OK;
}

static Status
connection_attach(Connection *connection, const char *filename, int flags, const char *reserved,
                  Error *err)
{
    if (reserved != NULL || (flags != SHEAF_OPEN_READONLY && flags != SHEAF_OPEN_READWRITE &&
                             flags != (SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE)))
        return FAIL(err, STATUS_MISUSE, "bad flags or reserved argument to sheaf_open_v2()");
    connection->is_read_only = flags == SHEAF_OPEN_READONLY;
    if (filename != NULL && filename[0] != '\0' && strcmp(filename, ":memory:") != 0) {
        if ((flags & SHEAF_OPEN_CREATE) == 0 && access(filename, F_OK) != 0)
            return FAIL(err, STATUS_CANNOT_OPEN, "cannot open \"%s\": no such file", filename);
        TRY(database_open_file(connection->database, filename, connection->is_read_only, err));
    }
    connection->is_usable = true;
    return STATUS_OK;
}

int
sheaf_open_v2(const char *filename, sheaf **db, int flags, const char *reserved)
{
    Database *database;

    if (db == NULL)
        return SHEAF_MISUSE;
    *db = NULL;
    if (database_create(&database) != STATUS_OK)
        return SHEAF_NOMEM;
    if (connection_create(database, db) != STATUS_OK) {
        database_release(database);
        return SHEAF_NOMEM;
    }
    Error *err = connection_enter(*db);

    return connection_leave(*db, connection_attach(*db, filename, flags, reserved, err));
}

int
sheaf_open(const char *filename, sheaf **db)
{
    return sheaf_open_v2(filename, db, SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE, NULL);
}

int
sheaf_connect(sheaf *db, sheaf **another)
{
    if (another != NULL)
        *another = NULL;
    if (db == NULL || !db->is_usable || another == NULL)
        return SHEAF_MISUSE;
    if (connection_create(db->database, another) != STATUS_OK)
        return SHEAF_NOMEM;
    database_retain(db->database);
    (*another)->is_usable = true;
    (*another)->is_read_only = db->is_read_only;
    connection_enter(*another);
    return SHEAF_OK;
}

int
sheaf_busy_timeout(sheaf *db, int milliseconds)
{
    if (db == NULL)
        return SHEAF_MISUSE;
    db->busy_timeout_ms = (uint32_t)MAX(milliseconds, 0);
    return SHEAF_OK;
}

int
sheaf_close(sheaf *db)
{
    if (db == NULL)
        return SHEAF_OK;
    Error *err = connection_enter(db);

    if (db->nstatements > 0)
        return connection_leave(
            db, FAIL(err, STATUS_BUSY, "unable to close due to unfinalized statements"));
    Database *database = db->database;

    transaction_roll_back(db);
    catalog_release(db->temporaries);
    pthread_mutex_destroy(&db->callbacks.lock);
    context_delete(db->memory);
    database_release(database);
    return SHEAF_OK;
}

const char *
sheaf_libversion(void)
{
    return SHEAF_VERSION;
}

/* A NULL connection is what sheaf_open() leaves when memory runs out. */
int
sheaf_errcode(sheaf *db)
{
    return db != NULL ? (int)db->status : SHEAF_NOMEM;
}

const char *
sheaf_errmsg(sheaf *db)
{
    if (db == NULL)
        return "out of memory";
    return db->status == STATUS_OK ? "not an error" : db->error.message;
}

int
sheaf_error_offset(sheaf *db)
{
    return db != NULL ? db->error.offset : NO_OFFSET;
}

const char *
sheaf_notice(sheaf *db)
{
    return db != NULL ? db->notice : NULL;
}

double
sheaf_progress(sheaf *db)
{
    return db != NULL ? atomic_load_explicit(&db->progress, memory_order_relaxed) : 0;
}

void
sheaf_interrupt(sheaf *db)
{
    if (db != NULL)
        atomic_store(&db->interrupted, true);
}

sheaf_int64
sheaf_changes64(sheaf *db)
{
    return db != NULL ? db->last_changes : 0;
}

int
sheaf_changes(sheaf *db)
{
    return (int)sheaf_changes64(db);
}

sheaf_int64
sheaf_total_changes64(sheaf *db)
{
    return db != NULL ? db->total_changes : 0;
}

sheaf_int64
sheaf_last_insert_rowid(sheaf *db)
{
    return db != NULL ? db->last_rowid : 0;
}

int
sheaf_get_autocommit(sheaf *db)
{
    return db == NULL || !db->transaction.is_open;
}
