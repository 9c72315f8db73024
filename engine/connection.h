/*
 * A Database is what connections share: memory, workers and the committed catalogue. A Connection
 * is one user's settings, transaction and last error, and is used by one thread at a time.
 *
 * A transaction is a root of the catalogue that only its connection sees. Committing swaps it in,
 * rolling back drops it, and a savepoint is a reference to an earlier one.
 */
#pragma once

#include "engine/catalog/catalog.h"
#include "engine/sheaf.h"
#include "engine/views/views.h"

typedef struct sheaf Connection;

typedef struct Database {
    Dsm *dsm;
    MemoryContext *memory;      /* has only children, so any thread may use it */
    MemoryContext *definitions; /* likewise */
    WorkerPool *pool;
    uint64_t hash_seed;
    uint64_t last_schema_version; /* the writer's */

    pthread_mutex_t lock; /* guards the rest */
    Catalog *committed;
    const Connection *writer; /* or NULL */
} Database;

typedef struct Savepoint {
    struct Savepoint *previous;
    Catalog *catalog;
    bool began_transaction;
    char name[];
} Savepoint;

typedef struct Transaction {
    bool is_open;     /* by BEGIN or SAVEPOINT; otherwise each statement is its own */
    bool is_writer;   /* of the database */
    Catalog *catalog; /* what its statements see; NULL until the first */
    Savepoint *savepoints;
} Transaction;

#define MAX_SYSTEM_VIEWS 16

struct sheaf {
    Database *database;
    MemoryContext *memory; /* an aset, and the parent of each statement */
    bool is_usable;        /* false after a failed open */
    bool is_read_only;
    Settings settings;
    StatementCounters counters;
    Transaction transaction;
    Definition *system_views[MAX_SYSTEM_VIEWS]; /* each made when it is first named */

    uint32_t nstatements;     /* prepared and not finalised */
    uint32_t nrunning;        /* stepped and not yet done or reset */
    _Atomic bool interrupted; /* any thread sets it; cleared when a statement starts alone */
    int64_t last_changes, total_changes, last_rowid;

    Status status; /* of the last call */
    Error error;
    bool lacked_memory; /* where that could not be returned, so the error names the wrong cause */
    const char *notice; /* of the last statement */
};

/* Start a call of the API: forget the last error, and return where a new one goes. */
Error *connection_enter(Connection *connection);

/* End it: record and word the outcome, and return it as a result code. */
int connection_leave(Connection *connection, Status status);

/* A reference to the root that a statement starting now reads. */
Catalog *transaction_snapshot(Connection *connection);

/*
 * Bracket a statement that writes. `changed` is the root that it made, whose reference is taken
 * over, or NULL if it failed.
 */
Status transaction_start_write(Connection *connection, Error *err);
void transaction_finish_write(Connection *connection, Catalog *changed);

/* BEGIN, COMMIT, ROLLBACK and the statements on savepoints. */
Status transaction_control(Connection *connection, const AstStatement *syntax, Error *err);

/* Does nothing if no transaction is open. */
void transaction_roll_back(Connection *connection);
