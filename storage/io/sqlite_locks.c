/* Finding the process's copy of SQLite, and looking into files through it. */
#include "storage/io/sqlite_locks.h"

#include "shm/base/process.h"
#include "storage/io/file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* SQLite expects zeroes before and after a file's name, where it keeps the options of a URI. */
#define NAME_MARGIN_BYTES 4

/* Its handle of a file takes 120 bytes. */
#define MAX_HANDLE_BYTES 1024

/* The answer is not kept, since the host may load or unload SQLite at any time. */
void *
sqlite_find_loaded_library(void)
{
    void *program = process_load_library(NULL, 0);

    /* A library that a plug-in has loaded, as Python's sqlite3 does, is not among the program's. */
    if (program != NULL && dlsym(program, "sqlite3_vfs_find") != NULL)
        return program;
    return process_load_library(SQLITE_LIBRARY_NAME, RTLD_NOLOAD);
}

static bool
peek_through_sqlite(void *library, const char *path, char *bytes, size_t size_bytes)
{
    sqlite3_vfs *(*find_vfs)(const char *) = dlsym(library, "sqlite3_vfs_find");
    sqlite3_vfs *vfs = find_vfs != NULL ? find_vfs("unix") : NULL;
    char padded[NAME_MARGIN_BYTES + PATH_MAX + NAME_MARGIN_BYTES] = {0};
    char *name = padded + NAME_MARGIN_BYTES;
    sqlite3_file handle[MAX_HANDLE_BYTES / sizeof(sqlite3_file)] = {0};

    /* SQLite follows no symbolic link. */
    if (vfs == NULL || vfs->szOsFile > MAX_HANDLE_BYTES || realpath(path, name) == NULL ||
        vfs->xOpen(vfs, name, handle, SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_READONLY, NULL) !=
            SQLITE_OK)
        return false;

    bool is_read = handle->pMethods->xRead(handle, bytes, (int)size_bytes, 0) == SQLITE_OK;

    handle->pMethods->xClose(handle);
    return is_read;
}

static bool
peek_directly(const char *path, char *bytes, size_t size_bytes)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return false;

    bool is_read = file_read_at(fd, bytes, size_bytes, 0) == (ssize_t)size_bytes;

    close(fd);
    return is_read;
}

static bool
is_database_header(const char *start, size_t length)
{
    return length == sizeof SQLITE_FILE_MAGIC && memcmp(start, SQLITE_FILE_MAGIC, length) == 0;
}

/* A database's log and journal hold its transactions, and the log's index has locks of its own. */
static bool
belongs_to_database(const char *path)
{
    const char *ending = strrchr(path, '-');
    char stem[PATH_MAX], start[sizeof SQLITE_FILE_MAGIC];

    if (ending == NULL || (strcmp(ending, "-wal") != 0 && strcmp(ending, "-shm") != 0 &&
                           strcmp(ending, "-journal") != 0))
        return false;
    snprintf(stem, sizeof stem, "%.*s", (int)(ending - path), path);
    return is_database_header(start, file_peek(stem, start, sizeof start));
}

size_t
file_peek(const char *path, char *bytes, size_t size_bytes)
{
    struct stat status;

    /* Reading a pipe would take the bytes away. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        belongs_to_database(path))
        return 0;
    size_bytes = MIN(size_bytes, (size_t)status.st_size);

    /* A process without SQLite has none of its locks, and SQLite opens no file without a name. */
    void *library = status.st_nlink > 0 ? sqlite_find_loaded_library() : NULL;
    bool is_read;

    if (library == NULL)
        return peek_directly(path, bytes, size_bytes) ? size_bytes : 0;

    /* SQLite has one mutex for all its files, which a child must not find taken. */
    process_defer_forks();
    is_read = peek_through_sqlite(library, path, bytes, size_bytes);
    process_allow_forks();
    return is_read ? size_bytes : 0;
}

static bool
has_journal(const char *path)
{
    char journal[PATH_MAX];

    snprintf(journal, sizeof journal, "%s-journal", path);
    return access(journal, F_OK) == 0;
}

Status
file_check_not_sqlite(const char *path, Error *err)
{
    char start[sizeof SQLITE_FILE_MAGIC];
    size_t length = file_peek(path, start, sizeof start);

    if (is_database_header(start, length))
        return FAIL(err, STATUS_ERROR, "%.300s is a SQLite database; open it, or ATTACH it", path);
    if (length == 0 && belongs_to_database(path))
        return FAIL(err, STATUS_ERROR, "%.300s is a part of a SQLite database", path);

    /* Until its first transaction commits, a database has a journal but no header. */
    if ((length == 0 || start[0] == '\0') && has_journal(path))
        return FAIL(err, STATUS_ERROR, "%.300s is a database that SQLite is creating", path);
    return STATUS_OK;
}
