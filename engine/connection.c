/* The calls of sheaf.h on a connection: opening, closing, errors and counters. */
#include "engine/connection.h"

#include "exec/pool.h"

static void
database_close(Database *database)
{
    Dsm *dsm = database->dsm;

    catalog_release(database->committed);
    pthread_mutex_destroy(&database->lock);
    context_delete(database->memory);
    dsm_close(dsm);
}

static Status
database_start(Database *database)
{
    /* Where the process was mapped and when it started are unknown to whoever picks the keys. */
    database->hash_seed = (clock_now_ns() ^ (uintptr_t)database) * 0x9E3779B97F4A7C15U;
    TRY_ALLOC(database->definitions, context_create(database->memory, CONTEXT_BUMP, "catalogue"));
    TRY(pool_create(database->memory, &database->pool));
    return catalog_copy(database->dsm, NULL, &database->committed);
}

static Status
database_open(Database **opened)
{
    Error unreported;
    Dsm *dsm;

    TRY(dsm_open(&dsm, &unreported));
    MemoryContext *memory = context_create_root(dsm, DSM_LASTING, CONTEXT_BUMP, "database");
    Database *database = memory != NULL ? context_alloc(memory, sizeof *database) : NULL;

    if (database == NULL) {
        context_delete(memory);
        dsm_close(dsm);
        return STATUS_NO_MEMORY;
    }
    *database = (Database){.dsm = dsm, .memory = memory, .lock = PTHREAD_MUTEX_INITIALIZER};
    Status status = database_start(database);

    if (status == STATUS_OK)
        *opened = database;
    else
        database_close(database);
    return status;
}

static Status
connection_create(Database *database, Connection **connection)
{
    MemoryContext *memory;

    TRY_ALLOC(memory, context_create(database->memory, CONTEXT_ASET, "connection"));
    TRY_NEW(*connection, memory);
    (*connection)->database = database;
    (*connection)->memory = memory;
    settings_init(&(*connection)->settings, database->dsm);
    return STATUS_OK;
}

static Status
connection_attach(Connection *connection, const char *filename, int flags, const char *reserved,
                  Error *err)
{
    if (reserved != NULL || (flags != SHEAF_OPEN_READONLY && flags != SHEAF_OPEN_READWRITE &&
                             flags != (SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE)))
        return FAIL(err, STATUS_MISUSE, "bad flags or reserved argument to sheaf_open_v2()");
    if (filename != NULL && filename[0] != '\0' && strcmp(filename, ":memory:") != 0)
        return FAIL(err, STATUS_CANNOT_OPEN,
                    "cannot open \"%s\": database files are not supported; use :memory:", filename);
    connection->is_read_only = flags == SHEAF_OPEN_READONLY;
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
    if (database_open(&database) != STATUS_OK)
        return SHEAF_NOMEM;
    if (connection_create(database, db) != STATUS_OK) {
        database_close(database);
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
sheaf_close(sheaf *db)
{
    if (db == NULL)
        return SHEAF_OK;
    Error *err = connection_enter(db);

    if (db->nstatements > 0)
        return connection_leave(
            db, FAIL(err, STATUS_BUSY, "unable to close due to unfinalized statements"));
    transaction_roll_back(db);
    database_close(db->database);
    return SHEAF_OK;
}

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
    return (int)status;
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
