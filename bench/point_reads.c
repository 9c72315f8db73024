/*
 * Prepared reads of one row by its key, as in pgbench -S: sheaf beside SQLite, both in memory.
 *
 *     build/point-reads [ROWS]
 *
 * Each client is a thread with its own connection. SQLite's share one image through its memdb VFS.
 */
#include "sheaf.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SECONDS 2
#define MAX_CLIENTS 16
#define BALANCES 977
#define SQLITE_NAME "file:/accounts?vfs=memdb"
#define SHEAF_FLAGS (SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE | SHEAF_OPEN_NOMUTEX)
#define SQLITE_FLAGS \
    (SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX)

static const char LOAD[] =
    "CREATE TABLE accounts(id INTEGER PRIMARY KEY, branch INT, balance INT);"
    "WITH RECURSIVE thousand(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM thousand WHERE n < 999),"
    "blocks(b) AS (SELECT 0 UNION ALL SELECT b + 1000 FROM blocks WHERE b + 1000 < %ld)"
    "INSERT INTO accounts SELECT b + n, b / 100000, (b + n) %% %d FROM blocks, thousand ORDER BY 1";
static const char READ[] = "SELECT balance FROM accounts WHERE id = ?";

typedef struct Race {
    sheaf *db;
    long nrows;
    atomic_bool is_over;
    atomic_ulong nclients;
    atomic_long nreads;
} Race;

static void
require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "point-reads: %s\n", what);
        exit(1);
    }
}

static long
next_key(const Race *race, uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (long)(*state >> 33) % race->nrows;
}

static void *
read_from_sheaf(void *argument)
{
    Race *race = argument;
    uint64_t state = ++race->nclients;
    sheaf_stmt *stmt = NULL;
    long nreads = 0;
    sheaf *db;

    require(sheaf_connect(race->db, &db) == SHEAF_OK, "cannot connect to sheaf");
    require(sheaf_prepare(db, READ, -1, &stmt, NULL) == SHEAF_OK, "sheaf cannot prepare");
    for (; !race->is_over; nreads++) {
        long key = next_key(race, &state);

        sheaf_bind_int64(stmt, 1, key);
        require(sheaf_step(stmt) == SHEAF_ROW && sheaf_column_int(stmt, 0) == key % BALANCES,
                "a wrong answer from sheaf");
        sheaf_reset(stmt);
    }
    race->nreads += nreads;
    sheaf_finalize(stmt);
    sheaf_close(db);
    return NULL;
}

static void *
read_from_sqlite(void *argument)
{
    Race *race = argument;
    uint64_t state = ++race->nclients;
    sqlite3_stmt *stmt = NULL;
    long nreads = 0;
    sqlite3 *db;

    require(sqlite3_open_v2(SQLITE_NAME, &db, SQLITE_FLAGS, NULL) == SQLITE_OK,
            "cannot connect to SQLite");
    sqlite3_exec(db, "PRAGMA mmap_size = 1000000000", NULL, NULL, NULL);
    require(sqlite3_prepare_v2(db, READ, -1, &stmt, NULL) == SQLITE_OK, "SQLite cannot prepare");
    for (; !race->is_over; nreads++) {
        long key = next_key(race, &state);

        sqlite3_bind_int64(stmt, 1, key);
        require(sqlite3_step(stmt) == SQLITE_ROW && sqlite3_column_int(stmt, 0) == key % BALANCES,
                "a wrong answer from SQLite");
        sqlite3_reset(stmt);
    }
    race->nreads += nreads;
    sqlite3_finalize(stmt);
    sqlite3_close(db);
    return NULL;
}

static double
reads_a_second(sheaf *db, long nrows, int nclients, void *(*client)(void *))
{
    Race race = {.db = db, .nrows = nrows};
    pthread_t threads[MAX_CLIENTS];

    for (int i = 0; i < nclients; i++)
        require(pthread_create(&threads[i], NULL, client, &race) == 0, "cannot start a client");
    sleep(SECONDS);
    race.is_over = true;
    for (int i = 0; i < nclients; i++)
        pthread_join(threads[i], NULL);
    return (double)race.nreads / SECONDS;
}

int
main(int argc, char **argv)
{
    long nrows = argc > 1 ? strtol(argv[1], NULL, 10) : 10000000;
    char load[sizeof LOAD + 32];
    sqlite3 *peer;
    sheaf *db;

    require(nrows > 0, "usage: point-reads [ROWS]");
    snprintf(load, sizeof load, LOAD, nrows, BALANCES);
    require(sheaf_open_v2(NULL, &db, SHEAF_FLAGS, NULL) == SHEAF_OK &&
                sheaf_exec(db, load, NULL, NULL, NULL) == SHEAF_OK,
            "sheaf cannot load the table");
    require(sqlite3_open_v2(SQLITE_NAME, &peer, SQLITE_FLAGS, NULL) == SQLITE_OK &&
                sqlite3_exec(peer, load, NULL, NULL, NULL) == SQLITE_OK,
            "SQLite cannot load the table");
    printf("Point reads a second from %ld rows\nclients      sheaf     SQLite  ratio\n", nrows);
    for (int nclients = 1; nclients <= MAX_CLIENTS; nclients *= 4) {
        double ours = reads_a_second(db, nrows, nclients, read_from_sheaf);
        double theirs = reads_a_second(db, nrows, nclients, read_from_sqlite);

        printf("%7d %10.0f %10.0f %6.2f\n", nclients, ours, theirs, ours / theirs);
    }
    sqlite3_close(peer);
    return sheaf_close(db);
}
