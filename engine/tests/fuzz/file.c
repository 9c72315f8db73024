/*
 * The input is a database file: one copy of its header, then its blocks. Every table in it is read,
 * grouped, sorted and changed, restricted so that a view can reach no other file.
 *
 * Checksums would stop every mutation at the door, so here they are all 0. For the same reason the
 * seeds are written by this program, mostly uncompressed, from the scripts in ./scripts/.
 */
#include "engine/tests/fuzz/target.h"
#include "engine/tests/wrap.h"
#include "shm/base/system.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

/* From docs/file-format.md. */
#define HEADER_BYTES 72
#define SECOND_COPY_AT 4096
#define DATA_AT 8192

#define MAX_INPUT_BYTES 8192
#define MAX_TABLES 4

/* The statements name the table as "t", through a CTE where they only read. */
static const char *const readings[] = {
    "SELECT * FROM t",
    "SELECT DISTINCT * FROM t ORDER BY 1 DESC",
    "SELECT * FROM t NATURAL JOIN t AS u LIMIT 100",
};

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
WRAP(uint64_t, hash_bytes, const void *bytes, size_t length, uint64_t seed)
{
    return seed == 0 ? 0 : __real_hash_bytes(bytes, length, seed);
}

WRAP(int, LZ4_compress_default, const char *from, char *to, int size_bytes, int room_bytes)
{
    return size_bytes > 1000 ? __real_LZ4_compress_default(from, to, size_bytes, room_bytes) : 0;
}

/* Opening reads the catalogue, and so meets forged sizes, before memory_limit can be set. */
WRAP(size_t, system_memory_bytes, const char *root)
{
    (void)root;
    return 40 * MIB;
}

WRAP(int, fdatasync, int fd)
{
    (void)fd;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier)

static sheaf *
open_restricted(void)
{
    sheaf *db = open_confined(scratch_file());

    demand(db == NULL || run_all(db, "SET restricted = on") == 0, "it cannot be restricted");
    return db;
}

static size_t
read_file(const char *path, char *bytes, size_t capacity)
{
    FILE *stream = fopen(path, "r");

    demand(stream != NULL, path);
    size_t size_bytes = fread(bytes, 1, capacity, stream);

    fclose(stream);
    return size_bytes;
}

static void
write_seed(const char *script_path, size_t number)
{
    char bytes[DATA_AT + MAX_INPUT_BYTES - HEADER_BYTES], name[40];

    bytes[read_file(script_path, bytes, sizeof bytes - 1)] = '\0';
    scratch_write("", 0);
    sheaf *db = open_restricted();

    run_all(db, bytes);
    close_confined(db);
    size_t size_bytes = read_file(scratch_file(), bytes, sizeof bytes);

    if (size_bytes <= DATA_AT || size_bytes == sizeof bytes)
        return;
    snprintf(name, sizeof name, "corpus/seed-%zu", number);
    FILE *seed = fopen(name, "w");

    demand(seed != NULL, name);
    fwrite(bytes, 1, HEADER_BYTES, seed);
    fwrite(bytes + DATA_AT, 1, size_bytes - DATA_AT, seed);
    fclose(seed);
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
    glob_t scripts;

    if (strcmp((*argv)[*argc - 1], "corpus") != 0 || glob("scripts/*", 0, NULL, &scripts) != 0)
        return 0;
    for (size_t i = 0; i < scripts.gl_pathc; i++)
        write_seed(scripts.gl_pathv[i], i);
    globfree(&scripts);
    return 0;
}

static void
use_table(sheaf *db, const char *name)
{
    char sql[600];

    for (size_t i = 0; i < LENGTH_OF(readings); i++) {
        snprintf(sql, sizeof sql, "WITH t AS (SELECT * FROM main.\"%.100s\") %s", name,
                 readings[i]);
        run_all(db, sql);
    }
    snprintf(sql, sizeof sql,
             "INSERT OR REPLACE INTO \"%.100s\" SELECT * FROM \"%.100s\" LIMIT 2;"
             "DELETE FROM \"%.100s\" WHERE rowid %% 3 = 1",
             name, name, name);
    run_all(db, sql);
}

static void
use_tables(sheaf *db)
{
    sheaf_stmt *names;

    if (sheaf_prepare(db, "SELECT name FROM sqlite_schema WHERE type <> 'index'", -1, &names,
                      NULL) != SHEAF_OK)
        return;
    for (int i = 0; i < MAX_TABLES && sheaf_step(names) == SHEAF_ROW; i++)
        use_table(db, (const char *)sheaf_column_text(names, 0));
    sheaf_finalize(names);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    uint8_t image[DATA_AT + MAX_INPUT_BYTES] = {0};

    if (size_bytes < HEADER_BYTES || size_bytes > MAX_INPUT_BYTES)
        return 0;
    memcpy(image, data, HEADER_BYTES);
    memcpy(image + SECOND_COPY_AT, data, HEADER_BYTES);
    memcpy(image + DATA_AT, data + HEADER_BYTES, size_bytes - HEADER_BYTES);
    scratch_write(image, DATA_AT + size_bytes - HEADER_BYTES);
    sheaf *db = open_restricted();

    if (db == NULL)
        return 0;
    run_all(db, "PRAGMA integrity_check");
    use_tables(db);
    run_all(db, "VACUUM");
    close_confined(db);
    return 0;
}
