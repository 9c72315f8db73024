/* Loading libsqlite3, connecting to a file, and asking it small questions. */
#include "storage/formats/sqlite/connection.h"

#include "shm/base/process.h"
#include "storage/io/sqlite_locks.h"

#include <dlfcn.h>
#include <stdarg.h>

/* The first in which PRAGMA index_xinfo describes a WITHOUT ROWID table. */
#define MIN_VERSION_NUMBER 3030000

#define CALL_NAME(name) "sqlite3_" #name "\0"

/*
 * Two copies of SQLite in one process do not know of each other's locks, so the process's own comes
 * first. The library is never unloaded, for the same reason.
 */
Status
sqlite_load_library(SqliteLibrary *library, const char *path, Error *err)
{
    void *handle = sqlite_find_loaded_library();

    if (handle == NULL)
        handle = process_load_library(SQLITE_LIBRARY_NAME, 0);
    if (!process_find_calls(handle, SQLITE_CALLS(CALL_NAME), library))
        return FAIL(err, STATUS_CANNOT_OPEN,
                    "%.200s is a SQLite database, and reading it needs " SQLITE_LIBRARY_NAME
                    ": %.200s",
                    path, dlerror());
    if (library->libversion_number() < MIN_VERSION_NUMBER || !library->threadsafe())
        return FAIL(err, STATUS_CANNOT_OPEN,
                    "reading %.200s needs a thread-safe libsqlite3 of version 3.30 or later", path);
    return STATUS_OK;
}

Status
sqlite_fail(const SqliteConnection *connection, Error *err)
{
    int code = connection->library->extended_errcode(connection->handle);
    const char *reason = connection->library->errmsg(connection->handle), *name = connection->name;
    Status status = (Status)(code & 0xff); /* sheaf's codes are SQLite's */

    if (code == SQLITE_READONLY_ROLLBACK)
        return FAIL(
            err, STATUS_CANNOT_OPEN,
            "%.200s has an unfinished transaction in its journal; read it once with SQLite, "
            "which rolls that back",
            name);
    switch (code & 0xff) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return FAIL(err, STATUS_CORRUPT, "%.200s is damaged: %.200s", name, reason);
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL:
        return FAIL(err, STATUS_BUSY, "database is locked");
    case SQLITE_READONLY:
        return FAIL(err, STATUS_CANNOT_OPEN,
                    "cannot read %.200s: in WAL mode SQLite must be able to make its -wal and -shm "
                    "files beside it; read a copy in a directory that you can write",
                    name);
    case SQLITE_NOMEM:
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
    case SQLITE_TOOBIG:
        break;
    default:
        status = STATUS_ERROR;
    }
    return FAIL(err, status, "cannot read %.200s: %.200s", name, reason);
}

static void
disconnect(void *argument)
{
    SqliteConnection *connection = argument;

    connection->library->close_v2(connection->handle);
    pthread_mutex_destroy(&connection->lock);
}

Status
sqlite_connect(const SqliteLibrary *library, const char *path, const char *name,
               MemoryContext *memory, SqliteConnection **connection, Error *err)
{
    int flags = SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE |
                (path != NULL ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE);
    SqliteConnection *self;

    TRY_NEW(self, memory);
    *self = (SqliteConnection){library, name, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(context_defer(memory, disconnect, self));
    *connection = self;
    if (library->open_v2(path != NULL ? path : ":memory:", &self->handle, flags, "unix") !=
        SQLITE_OK)
        return sqlite_fail(self, err);
    return STATUS_OK;
}

Status
sqlite_column_value(const SqliteConnection *connection, sqlite3_stmt *statement, int column,
                    MemoryContext *memory, Value *value)
{
    const SqliteLibrary *library = connection->library;
    const void *bytes;

    *value = (Value){.type = (ValueType)library->column_type(statement, column)};
    if (value->type == TYPE_INTEGER)
        value->integer = library->column_int64(statement, column);
    if (value->type == TYPE_REAL)
        value->real = library->column_double(statement, column);
    if (!value_has_bytes(*value))
        return STATUS_OK;
    if (value->type == TYPE_TEXT)
        bytes = library->column_text(statement, column);
    else
        bytes = library->column_blob(statement, column);
    if (bytes == NULL && library->extended_errcode(connection->handle) == SQLITE_NOMEM)
        return STATUS_NO_MEMORY;
    value->length = (uint32_t)library->column_bytes(statement, column);
    TRY_ALLOC(value->bytes, context_copy_text(memory, bytes != NULL ? bytes : "", value->length));
    return STATUS_OK;
}

static Status
collect_answer(const SqliteConnection *connection, sqlite3_stmt *statement, MemoryContext *memory,
               DatabaseAnswer *answer, Error *err)
{
    const SqliteLibrary *library = connection->library;
    size_t nvalues = 0;
    int code;

    *answer = (DatabaseAnswer){.ncolumns = (uint32_t)library->column_count(statement)};
    TRY_NEW_DIRTY(answer->names, answer->ncolumns, memory);
    for (uint32_t i = 0; i < answer->ncolumns; i++) {
        const char *name;

        TRY_ALLOC(name, library->column_name(statement, (int)i));
        TRY_ALLOC(answer->names[i], context_copy_text(memory, name, strlen(name)));
    }
    for (; (code = library->step(statement)) == SQLITE_ROW; answer->nrows++) {
        for (uint32_t i = 0; i < answer->ncolumns; i++) {
            Value value;

            TRY(sqlite_column_value(connection, statement, (int)i, memory, &value));
            TRY_APPEND(answer->values, nvalues, value, memory);
        }
    }
    return code == SQLITE_DONE ? STATUS_OK : sqlite_fail(connection, err);
}

Status
sqlite_ask(SqliteConnection *connection, MemoryContext *memory, DatabaseAnswer *answer, Error *err,
           const char *format, ...)
{
    const SqliteLibrary *library = connection->library;
    sqlite3_stmt *statement = NULL;
    va_list arguments;
    Status status;

    va_start(arguments, format);
    char *sql = library->vmprintf(format, arguments);

    va_end(arguments);
    if (sql == NULL)
        return STATUS_NO_MEMORY;
    pthread_mutex_lock(&connection->lock);
    if (library->prepare_v2(connection->handle, sql, -1, &statement, NULL) == SQLITE_OK)
        status = collect_answer(connection, statement, memory, answer, err);
    else
        status = sqlite_fail(connection, err);
    library->finalize(statement);
    pthread_mutex_unlock(&connection->lock);
    library->free(sql);
    return status;
}
