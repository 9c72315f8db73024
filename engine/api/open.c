/* Opening and closing connections. */
#include "engine/api/handle.h"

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
    if (!connection_is_valid(db) || !db->is_usable || another == NULL)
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
    if (!connection_is_valid(db))
        return SHEAF_MISUSE;
    db->busy_timeout_ms = (uint32_t)MAX(milliseconds, 0);
    return SHEAF_OK;
}

int
sheaf_close(sheaf *db)
{
    if (!connection_is_valid(db))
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
