/* Transactions and savepoints, as references to roots of the catalogue. */
#include "engine/connection.h"

#include <time.h>

static Status
hold_file(Connection *connection, Error *err)
{
    if (connection->database->store == NULL || connection->holds_file)
        return STATUS_OK;
    TRY(store_hold(connection->database->store, err));
    connection->holds_file = true;
    return STATUS_OK;
}

void
transaction_rest(Connection *connection)
{
    if (!connection->holds_file || connection->nrunning > 0 || connection->transaction.is_open)
        return;
    store_let_go(connection->database->store);
    connection->holds_file = false;
}

static Status
add_temporaries(const Connection *connection, Catalog *committed, Catalog **visible)
{
    if (connection->temporaries != NULL)
        return catalog_combine(connection->database->dsm, committed, connection->temporaries,
                               visible);
    *visible = catalog_retain(committed);
    return STATUS_OK;
}

static Status
visible_root(Connection *connection, bool fix, Catalog **visible, Error *err)
{
    Transaction *transaction = &connection->transaction;
    Catalog *committed;

    if (transaction->catalog != NULL) {
        *visible = catalog_retain(transaction->catalog);
        return STATUS_OK;
    }
    TRY(hold_file(connection, err));
    TRY(database_snapshot(connection->database, &committed, err));
    Status status = add_temporaries(connection, committed, visible);

    if (status == STATUS_OK && fix) {
        transaction->base = catalog_retain(committed);
        transaction->catalog = catalog_retain(*visible);
        for (Savepoint *each = transaction->savepoints; each != NULL; each = each->previous)
            each->catalog = catalog_retain(*visible);
    }
    catalog_release(committed);
    return status;
}

Status
transaction_snapshot(Connection *connection, Catalog **snapshot, Error *err)
{
    return visible_root(connection, connection->transaction.is_open, snapshot, err);
}

Status
transaction_peek(Connection *connection, Catalog **catalog, Error *err)
{
    return visible_root(connection, false, catalog, err);
}

static Status
check_interrupt(const void *connection, Error *err)
{
    if (atomic_load(&((const Connection *)connection)->interrupted))
        return FAIL(err, STATUS_INTERRUPTED, "interrupted");
    return STATUS_OK;
}

static Status
wait_for_lock(Connection *connection, Error *err)
{
    TRY(hold_file(connection, err));
    Status status = database_lock(connection->database, err);
    uint64_t start_ns = status == STATUS_BUSY ? clock_now_ns() : 0;

    while (status == STATUS_BUSY &&
           (clock_now_ns() - start_ns) / NS_PER_MS < connection->busy_timeout_ms) {
        TRY(check_interrupt(connection, err));
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
        error_clear(err);
        status = database_lock(connection->database, err);
    }
    return status;
}

/* A transaction that has read an older root cannot write without losing somebody's commit. */
Status
transaction_start_write(Connection *connection, Error *err)
{
    Transaction *transaction = &connection->transaction;
    Database *database = connection->database;

    if (connection->is_read_only)
        return FAIL(err, STATUS_READ_ONLY, "attempt to write a readonly database");
    if (transaction->is_writer)
        return STATUS_OK;
    TRY(wait_for_lock(connection, err));
    transaction->is_writer = transaction->base == NULL || transaction->base == database->committed;
    if (transaction->is_writer)
        return STATUS_OK;
    database_unlock(database);
    return FAIL(err, STATUS_BUSY,
                "database is locked: it has changed since this transaction first read it, so roll "
                "back and start again");
}

/* Drop the savepoints that are newer than `kept`, which may be NULL. */
static void
drop_savepoints(Connection *connection, const Savepoint *kept)
{
    while (connection->transaction.savepoints != kept) {
        Savepoint *newest = connection->transaction.savepoints;

        connection->transaction.savepoints = newest->previous;
        catalog_release(newest->catalog);
        context_free(connection->memory, newest, sizeof *newest + strlen(newest->name) + 1);
    }
}

void
transaction_roll_back(Connection *connection)
{
    Transaction *transaction = &connection->transaction;

    drop_savepoints(connection, NULL);
    /* In this order, so that the file gets back the space of what is dropped. */
    catalog_release(transaction->catalog);
    catalog_release(transaction->base);
    if (transaction->is_writer)
        database_unlock(connection->database);
    *transaction = (Transaction){0};
    transaction_rest(connection);
}

static void
replace_root(Catalog **root, Catalog *replacement)
{
    catalog_release(*root);
    *root = replacement;
}

/* The database gets the main part of the root, and the connection the temporary part. */
static Status
publish(Connection *connection, Catalog *root, Error *err)
{
    Database *database = connection->database;
    bool is_writer = connection->transaction.is_writer;
    Catalog *temporaries = NULL;
    Catalog *main = NULL;
    Status status = STATUS_OK;

    if (catalog_has_temporaries(root)) {
        TRY(catalog_combine(database->dsm, NULL, root, &temporaries));
        if (is_writer)
            status = catalog_combine(database->dsm, root, NULL, &main);
    }
    if (status == STATUS_OK && is_writer)
        status = database_commit(database, main != NULL ? main : root, err);
    catalog_release(main);
    if (status == STATUS_OK)
        replace_root(&connection->temporaries, temporaries);
    else
        catalog_release(temporaries);
    return status;
}

/* The transaction ends either way. */
static Status
transaction_commit(Connection *connection, Error *err)
{
    Transaction *transaction = &connection->transaction;
    Status status =
        transaction->catalog != NULL ? publish(connection, transaction->catalog, err) : STATUS_OK;

    replace_root(&transaction->catalog, NULL);
    if (status == STATUS_OK && transaction->shrinks_file)
        status =
            store_vacuum(connection->database->store, (Cancel){check_interrupt, connection}, err);
    transaction_roll_back(connection);
    return status;
}

Status
transaction_finish_write(Connection *connection, Catalog *changed, Error *err)
{
    if (changed != NULL)
        replace_root(&connection->transaction.catalog, changed);
    return connection->transaction.is_open ? STATUS_OK : transaction_commit(connection, err);
}

/* Like BEGIN, it takes no snapshot. If there is none yet, visible_root() supplies it later. */
static Status
savepoint_create(Connection *connection, const char *name)
{
    Transaction *transaction = &connection->transaction;
    size_t name_bytes = strlen(name) + 1;
    Savepoint *savepoint;

    TRY_ALLOC(savepoint, context_alloc(connection->memory, sizeof *savepoint + name_bytes));
    memcpy(savepoint->name, name, name_bytes);
    savepoint->catalog = catalog_retain(transaction->catalog);
    savepoint->began_transaction = !transaction->is_open;
    transaction->is_open = true;
    savepoint->previous = transaction->savepoints;
    transaction->savepoints = savepoint;
    return STATUS_OK;
}

static Status
savepoint_leave(Connection *connection, AstObjectName name, bool roll_back, Error *err)
{
    Savepoint *savepoint = connection->transaction.savepoints;

    while (savepoint != NULL && !name_equal(savepoint->name, name.text))
        savepoint = savepoint->previous;
    if (savepoint == NULL)
        return FAIL_AT(err, name.offset, "no such savepoint: %s", name.text);
    if (roll_back) {
        drop_savepoints(connection, savepoint);
        if (savepoint->catalog != NULL)
            replace_root(&connection->transaction.catalog, catalog_retain(savepoint->catalog));
    } else if (savepoint->began_transaction) {
        return transaction_commit(connection, err);
    } else {
        drop_savepoints(connection, savepoint->previous);
    }
    return STATUS_OK;
}

Status
transaction_control(Connection *connection, const AstStatement *syntax, Error *err)
{
    Transaction *transaction = &connection->transaction;

    switch (syntax->kind) {
    case AST_BEGIN:
        if (transaction->is_open)
            return FAIL(err, STATUS_ERROR, "cannot start a transaction within a transaction");
        if (syntax->locks_at_once)
            TRY(transaction_start_write(connection, err));
        transaction->is_open = true;
        return STATUS_OK;
    case AST_COMMIT:
    case AST_ROLLBACK:
        if (!transaction->is_open)
            return FAIL(err, STATUS_ERROR, "cannot %s - no transaction is active",
                        syntax->kind == AST_COMMIT ? "commit" : "rollback");
        if (syntax->kind == AST_COMMIT)
            return transaction_commit(connection, err);
        transaction_roll_back(connection);
        return STATUS_OK;
    case AST_SAVEPOINT:
        return savepoint_create(connection, syntax->object.text);
    default:
        return savepoint_leave(connection, syntax->object, syntax->kind == AST_ROLLBACK_TO, err);
    }
}
