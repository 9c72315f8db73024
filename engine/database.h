/*
 * A Database is what connections share: memory, workers and the committed root of the catalogue.
 *
 * Readers take a reference to that root and never wait. One connection at a time holds the write
 * lock, and while it does nobody else changes the root. With a file, that lock includes the
 * file's, and a root is swapped in only once it is durable. Another process's commit is noticed
 * when a transaction starts, and read as a new root.
 */
#pragma once

#include "engine/catalog/catalog.h"
#include "exec/query.h"
#include "shm/base/process.h"
#include "storage/file/store.h"

typedef struct Database {
    _Atomic uint32_t references; /* one a connection */
    uint32_t process;            /* the identity of the one that opened it */
    Dsm *dsm;
    MemoryContext *memory;      /* gets only children, so any thread may use it */
    MemoryContext *definitions; /* likewise */
    WorkerPool *pool;
    Governor *governor;
    Store *store; /* NULL in memory */
    uint64_t hash_seed;
    _Atomic uint64_t nversions;
    _Atomic bool is_restricted; /* the setting */

    pthread_mutex_t lock; /* guards the rest */
    Catalog *committed;
    bool has_writer;
    bool load_failed; /* so `committed` is older than the store believes */
} Database;

/* A child made by fork() must not touch its copy of a database, even to release it. */
static inline bool
database_is_inherited(const Database *database)
{
    return database->process != process_identity();
}

/* An empty one in memory, with one reference. */
Status database_create(Database **created);
Status database_open_file(Database *database, const char *path, bool read_only, Error *err);
void database_retain(Database *database);
void database_release(Database *database);

SchemaVersion database_new_version(Database *database);

/* A reference to the newest committed root. */
Status database_snapshot(Database *database, Catalog **committed, Error *err);

/* Take the write lock, or fail at once with STATUS_BUSY. */
Status database_lock(Database *database, Error *err);
void database_unlock(Database *database);

/* Under the write lock, make `root`, which has no temporary entries, the committed one. */
Status database_commit(Database *database, Catalog *root, Error *err);

/* Word a failure that the store has noted, with the names of the table and the column. */
void database_explain_fault(Database *database, Error *err);
