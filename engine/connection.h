/*
 * A Connection is one user's settings, temporary tables, transaction and last error, and is used by
 * one thread at a time.
 *
 * A transaction is a root of the catalogue that only its connection sees. Committing swaps it in,
 * rolling back drops it, and a savepoint is a reference to an earlier one.
 */
#pragma once

#include "engine/database.h"
#include "engine/settings/settings.h"
#include "engine/sheaf.h"

#define NS_PER_MS 1000000

typedef struct sheaf Connection;

typedef struct Savepoint {
    struct Savepoint *previous;
    Catalog *catalog;
    bool began_transaction;
    char name[];
} Savepoint;

typedef struct Transaction {
    bool is_open;      /* by BEGIN or SAVEPOINT; otherwise each statement is its own */
    bool is_writer;    /* of the database */
    bool shrinks_file; /* after its commit, as VACUUM does */
    Catalog *catalog;  /* what its statements see; NULL until the first */
    Catalog *base;     /* the committed root that this started from, if it is open */
    Savepoint *savepoints;
} Transaction;

/* The program's code that queries call, from any of their threads. */
typedef struct Callbacks {
    pthread_mutex_t lock; /* held during a call, unless the function is marked thread-safe */
    struct UserFunction *functions; /* the newest first */
    int (*progress)(void *argument);
    void *progress_argument;
    uint64_t progress_interval_ns;
    _Atomic uint64_t progress_due_ns;
} Callbacks;

/* What a connection's statements have used, for sheaf_counters. */
typedef struct StatementCounters {
    uint64_t nqueries;
    SpillTotals spilled;
    size_t last_peak_bytes;
} StatementCounters;

#define MAX_SYSTEM_VIEWS 16

struct sheaf {
    Database *database;
    MemoryContext *memory; /* an aset, and the parent of each statement */
    bool is_usable;        /* false after a failed open */
    bool is_read_only;
    bool holds_file; /* by store_hold() */
    Settings settings;
    StatementCounters counters;
    Transaction transaction;
    Catalog *temporaries; /* as committed; NULL if there are none */
    uint32_t busy_timeout_ms;
    Callbacks callbacks;
    Definition *system_views[MAX_SYSTEM_VIEWS]; /* each made when it is first named */

    uint32_t nstatements;     /* prepared and not finalised */
    uint32_t nrunning;        /* stepped and not yet done or reset */
    _Atomic float progress;   /* workers store it, any thread reads it */
    _Atomic bool interrupted; /* any thread sets it; cleared when a statement starts alone */
    int64_t last_changes, total_changes, last_rowid;

    Status status; /* of the last call */
    Error error;
    bool lacked_memory; /* where that could not be returned, so the error names the wrong cause */
    char *notice;       /* of the last statement */
};

/* ---- connection.c ---- */

/* Start a call of the API: forget the last error, and return where a new one goes. */
Error *connection_enter(Connection *connection);

/* End it: record and word the outcome, and return it as a result code. */
int connection_leave(Connection *connection, Status status);

/* Before a prepare or a run: forget the last notice, and an interrupt that stopped nothing. */
void connection_start_work(Connection *connection);
Status connection_set_notice(Connection *connection, const char *notice);

/* ---- transaction.c ---- */

/* A reference to the root that a statement starting now reads. The first fixes a transaction's. */
Status transaction_snapshot(Connection *connection, Catalog **snapshot, Error *err);

/* The same without fixing anything, to prepare a statement against. */
Status transaction_peek(Connection *connection, Catalog **catalog, Error *err);

/* Become the database's writer until the transaction ends. */
Status transaction_start_write(Connection *connection, Error *err);

/* Take over the root that a statement made, or NULL if it failed, and commit unless in BEGIN. */
Status transaction_finish_write(Connection *connection, Catalog *changed, Error *err);

/* BEGIN, COMMIT, ROLLBACK and the statements on savepoints. */
Status transaction_control(Connection *connection, const AstStatement *syntax, Error *err);

/* Does nothing if no transaction is open. */
void transaction_roll_back(Connection *connection);

/* Unless a statement or transaction is under way, let other processes reuse what they free. */
void transaction_rest(Connection *connection);

/* ---- api/function.c and api/progress.c ---- */

Status callbacks_check_idle(const Connection *connection, Error *err);

/* For PlanRequest and Query, with the connection as their argument. */
const ScalarFunction *callbacks_find_function(void *argument, const char *name, uint32_t nargs);
Status callbacks_poll(void *argument, Error *err);

/* For the rows that statements and system views make. */
static inline Value
value_from_string(const char *text)
{
    return text != NULL ? value_text(text, (uint32_t)strlen(text)) : value_null();
}
