/* Opening and closing connections. */
#include "engine/api/handle.h"
#include "engine/api/uri.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define OPTIONAL_FLAGS                                                                \
    (SHEAF_OPEN_URI | SHEAF_OPEN_MEMORY | SHEAF_OPEN_NOMUTEX | SHEAF_OPEN_FULLMUTEX | \
     SHEAF_OPEN_SHAREDCACHE | SHEAF_OPEN_PRIVATECACHE | SHEAF_OPEN_EXRESCODE)

static Status
set_filename(Connection *connection, const char *filename)
{
    TRY_ALLOC(connection->filename,
              context_copy_text(connection->memory, filename, strlen(filename)));
    return STATUS_OK;
}

static Status
open_file(Connection *connection, const char *filename, int flags, Error *err)
{
    char absolute[PATH_MAX];

    if ((flags & SHEAF_OPEN_CREATE) == 0 && access(filename, F_OK) != 0)
        return FAIL(err, STATUS_CANNOT_OPEN, "cannot open \"%s\": no such file", filename);
    TRY(database_open_file(connection->database, filename, connection->is_read_only, err));
    return set_filename(connection, realpath(filename, absolute) != NULL ? absolute : filename);
}

static Status
connection_attach(Connection *connection, const char *filename, int flags, const char *reserved,
                  Error *err)
{
    int access = flags & ~OPTIONAL_FLAGS;
    const char *path = filename;

    if (reserved != NULL || (access != SHEAF_OPEN_READONLY && access != SHEAF_OPEN_READWRITE &&
                             access != (SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE)))
        return FAIL(err, STATUS_MISUSE, "bad flags or reserved argument to sheaf_open_v2()");
    TRY(uri_apply(connection->memory, &path, &flags, err));
    connection->is_read_only = flags & SHEAF_OPEN_READONLY;
    if (path[0] != '\0' && strcmp(path, ":memory:") != 0 && (flags & SHEAF_OPEN_MEMORY) == 0)
        TRY(open_file(connection, path, flags, err));
    else if (path != filename && (flags & SHEAF_OPEN_SHAREDCACHE) != 0)
        return FAIL(err, STATUS_CANNOT_OPEN,
                    "a database in memory is not shared by its name: use sheaf_connect()");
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
    if (database_create(&database) != STATUS_OK || connection_create(database, db) != STATUS_OK)
        return SHEAF_NOMEM;
    (*db)->skips_lock = flags & SHEAF_OPEN_NOMUTEX;
    (*db)->returns_extended_codes = flags & SHEAF_OPEN_EXRESCODE;
    Error *err = connection_enter(*db);

    return connection_leave(
        *db, connection_attach(*db, filename != NULL ? filename : "", flags, reserved, err));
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
    database_retain(db->database);
    if (connection_create(db->database, another) != STATUS_OK)
        return SHEAF_NOMEM;
    if (set_filename(*another, db->filename) != STATUS_OK) {
        sheaf_close(*another);
        *another = NULL;
        return SHEAF_NOMEM;
    }
    (*another)->is_usable = true;
    (*another)->is_read_only = db->is_read_only;
    (*another)->skips_lock = db->skips_lock;
    return SHEAF_OK;
}

int
sheaf_busy_timeout(sheaf *db, int milliseconds)
{
    if (!connection_is_valid(db))
        return SHEAF_MISUSE;
    connection_lock(db);
    db->busy_timeout_ms = (uint32_t)MAX(milliseconds, 0);
    connection_unlock(db);
    return SHEAF_OK;
}

int
sheaf_extended_result_codes(sheaf *db, int is_on)
{
    if (!connection_is_valid(db))
        return SHEAF_MISUSE;
    connection_lock(db);
    db->returns_extended_codes = is_on != 0;
    connection_unlock(db);
    return SHEAF_OK;
}

static int
close_connection(Connection *connection, bool waits_for_statements)
{
    if (!connection_is_valid(connection))
        return SHEAF_OK;
    Error *err = connection_enter(connection);

    if (connection->nstatements > 0 && !waits_for_statements)
        return connection_leave(
            connection, FAIL(err, STATUS_BUSY, "unable to close due to unfinalized statements"));
    connection->is_closing = true;
    return connection_leave(connection, STATUS_OK);
}

int
sheaf_close(sheaf *db)
{
    return close_connection(db, false);
}

int
sheaf_close_v2(sheaf *db)
{
    return close_connection(db, true);
}
