/* The scratch folder, and a database that an input cannot make run away. */
#include "engine/tests/fuzz/target.h"

#include "engine/connection.h"
#include "storage/vector/hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_STATEMENTS 100

static char folder[] = "/tmp/sheaf-fuzz-XXXXXX";
static char file[sizeof folder + sizeof "/input"];

void
demand(bool holds, const char *complaint)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", complaint);
    abort();
}

static void
remove_scratch(void)
{
    unlink(file);
    rmdir(folder);
}

const char *
scratch_file(void)
{
    if (file[0] == '\0') {
        demand(mkdtemp(folder) != NULL, "no scratch folder");
        snprintf(file, sizeof file, "%s/input", folder);
        atexit(remove_scratch);
    }
    return file;
}

/* A new file each time, since some file systems flush one that is truncated and written again. */
void
scratch_write(const void *bytes, size_t size_bytes)
{
    unlink(scratch_file());
    FILE *stream = fopen(file, "w");

    demand(stream != NULL && fwrite(bytes, 1, size_bytes, stream) == size_bytes &&
               fclose(stream) == 0,
           "cannot write the scratch file");
}

char *
text_of(const uint8_t *data, size_t size_bytes)
{
    return strndup((const char *)data, size_bytes);
}

sheaf *
open_confined(const char *path)
{
    char settings[400];
    sheaf *db;

    scratch_file();
    if (sheaf_open(path, &db) != SHEAF_OK) {
        demand(sheaf_errmsg(db)[0] != '\0', "an error without a message");
        sheaf_close(db);
        return NULL;
    }
    snprintf(settings, sizeof settings,
             "SET huge_pages = off; SET memory_limit = '32MB'; SET temp_file_limit = '8MB';"
             "SET max_parallel_workers_per_gather = 0; SET statement_timeout = '100ms';"
             "SET temp_directory = '%s'",
             folder);
    if (sheaf_exec(db, settings, NULL, NULL, NULL) == SHEAF_OK)
        return db;
    sheaf_close(db); /* the file's schema alone is over the limit */
    return NULL;
}

sheaf *
open_beside_file(const uint8_t *data, size_t size_bytes)
{
    sheaf *db = open_confined(":memory:");

    demand(db != NULL && run_all(db, "SET statement_timeout = 0") == 0, "no database");
    scratch_write(data, size_bytes);
    return db;
}

static int64_t
digest_rows(sheaf_stmt *stmt)
{
    uint64_t digest = 0;
    int code;

    while ((code = sheaf_step(stmt)) == SHEAF_ROW) {
        for (int i = 0; i < sheaf_column_count(stmt); i++) {
            uint64_t seed = digest + (uint64_t)sheaf_column_type(stmt, i);
            const void *text = sheaf_column_text(stmt, i);

            digest = hash_bytes(text, text != NULL ? (size_t)sheaf_column_bytes(stmt, i) : 0, seed);
        }
    }
    return code == SHEAF_DONE ? (int64_t)(digest >> 1) : -1;
}

int64_t
run_all(sheaf *db, const char *sql)
{
    int64_t digest = 0;

    for (int i = 0; i < MAX_STATEMENTS && *sql != '\0'; i++) {
        const char *start = sql;
        sheaf_stmt *stmt;

        if (sheaf_prepare(db, start, -1, &stmt, &sql) != SHEAF_OK)
            digest = -1;
        else if (stmt != NULL)
            digest = digest_rows(stmt);
        demand(sql > start, "the tail does not advance");
        demand(sheaf_errmsg(db)[0] != '\0', "an error without a message");
        sheaf_finalize(stmt);
        if (sheaf_errcode(db) == SHEAF_INTERRUPT)
            break;
    }
    return digest;
}

void
close_confined(sheaf *db)
{
    DsmUsage usage = dsm_usage(db->database->dsm);

    demand(usage.used_bytes == usage.lasting_bytes, "query memory is left");
    demand(sheaf_close(db) == SHEAF_OK, "it cannot be closed");
}

void
run_both_ways(sheaf *db, const char *sql)
{
    int64_t digests[2];

    for (int way = 0; way < 2; way++) {
        run_all(db, way == 0
                        ? "RESET vector_size; RESET morsel_size; RESET enable_fast_paths"
                        : "SET vector_size = 3; SET morsel_size = 2; SET enable_fast_paths = off");
        digests[way] = run_all(db, sql);
        if (sheaf_errcode(db) == SHEAF_NOMEM)
            return;
    }
    demand(digests[0] == digests[1],
           "the rows depend on vector_size, morsel_size or enable_fast_paths");
}
