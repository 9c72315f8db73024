/* Transactions and savepoints, as references to roots of the catalogue. */
#include "engine/connection.h"

Catalog *
transaction_snapshot(Connection *connection)
{
    Transaction *transaction = &connection->transaction;
    Database *database = connection->database;

    if (transaction->catalog != NULL)
        return catalog_retain(transaction->catalog);
    pthread_mutex_lock(&database->lock);
    Catalog *committed = catalog_retain(database->committed);

    pthread_mutex_unlock(&database->lock);
    if (transaction->is_open)
        transaction->catalog = catalog_retain(committed);
    return committed;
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
    pthread_mutex_lock(&database->lock);
    transaction->is_writer =
        database->writer == NULL &&
        (transaction->catalog == NULL || transaction->catalog == database->committed);
    if (transaction->is_writer)
        database->writer = connection;
    pthread_mutex_unlock(&database->lock);
    return transaction->is_writer ? STATUS_OK : FAIL(err, STATUS_BUSY, "database is locked");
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

static void
transaction_end(Connection *connection, bool commit)
{
    Transaction *transaction = &connection->transaction;
    Database *database = connection->database;
    Catalog *unwanted = transaction->catalog;

    drop_savepoints(connection, NULL);
    if (transaction->is_writer) {
        pthread_mutex_lock(&database->lock);
        if (commit && transaction->catalog != NULL) {
            unwanted = database->committed;
            database->committed = transaction->catalog;
        }
        database->writer = NULL;
        pthread_mutex_unlock(&database->lock);
    }
    catalog_release(unwanted);
    *transaction = (Transaction){0};
}

static void
move_to_root(Transaction *transaction, Catalog *root)
{
    catalog_release(transaction->catalog);
    transaction->catalog = root;
}

void
transaction_finish_write(Connection *connection, Catalog *changed)
{
    if (changed != NULL)
        move_to_root(&connection->transaction, changed);
    if (!connection->transaction.is_open)
        transaction_end(connection, true);
}

void
transaction_roll_back(Connection *connection)
{
    transaction_end(connection, false);
}

static Status
savepoint_create(Connection *connection, const char *name)
{
    Transaction *transaction = &connection->transaction;
    size_t name_bytes = strlen(name) + 1;
    Savepoint *savepoint;

    TRY_ALLOC(savepoint, context_alloc(connection->memory, sizeof *savepoint + name_bytes));
    memcpy(savepoint->name, name, name_bytes);
    savepoint->began_transaction = !transaction->is_open;
    transaction->is_open = true;
    savepoint->catalog = transaction_snapshot(connection);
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
        move_to_root(&connection->transaction, catalog_retain(savepoint->catalog));
    } else if (savepoint->began_transaction) {
        transaction_end(connection, true);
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
        transaction->is_open = true;
        return STATUS_OK;
    case AST_COMMIT:
    case AST_ROLLBACK:
        if (!transaction->is_open)
            return FAIL(err, STATUS_ERROR, "cannot %s - no transaction is active",
                        syntax->kind == AST_COMMIT ? "commit" : "rollback");
        transaction_end(connection, syntax->kind == AST_COMMIT);
        return STATUS_OK;
    case AST_SAVEPOINT:
        return savepoint_create(connection, syntax->object.text);
    default:
        return savepoint_leave(connection, syntax->object, syntax->kind == AST_ROLLBACK_TO, err);
    }
}
