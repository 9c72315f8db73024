/*
 * An Arrow stream into a table. The rows go through an ordinary INSERT, so affinities, defaults and
 * constraints apply, and a savepoint makes the whole of it one change.
 */
#include "engine/api/handle.h"
#include "engine/arrow/reader.h"
#include "engine/statement/schema.h"
#include "storage/util/byte_buffer.h"

#define SAVEPOINT_NAME "sheaf_arrow_import"
#define ROWS_BETWEEN_CHECKS 1024

typedef struct Import {
    Connection *connection;
    ArrowArrayStream *stream;
    MemoryContext *memory;
    uint32_t ncolumns;
    ArrowReader *readers;
    Statement *insert;
    Statement *undo, *finish; /* prepared first, so that they need no memory after a failure */
    Query cancellation;       /* only for query_check(): the whole import has one deadline */
    int64_t nrows;
    Error error;
} Import;

/* The outcome of a call of the API, whose message the next call would clear. */
static Status
adopt(Import *import, int code)
{
    if (code == SHEAF_OK || code == SHEAF_DONE)
        return STATUS_OK;
    return FAIL(&import->error, (Status)code, "%s", sheaf_errmsg(import->connection));
}

static Status
prepare(Import *import, const char *sql, Statement **statement)
{
    return sql != NULL ? adopt(import, sheaf_prepare(import->connection, sql, -1, statement, NULL))
                       : STATUS_NO_MEMORY;
}

static Status
execute(Import *import, const char *sql)
{
    return sql != NULL ? adopt(import, sheaf_exec(import->connection, sql, NULL, NULL, NULL))
                       : STATUS_NO_MEMORY;
}

static Status
check_stream(Import *import, int number)
{
    const char *message = number != 0 ? import->stream->get_last_error(import->stream) : NULL;

    if (number == 0)
        return STATUS_OK;
    return FAIL(&import->error, STATUS_ERROR, "the Arrow stream failed: %s",
                message != NULL ? message : "it gave no reason");
}

typedef enum Listing { LIST_NAMES, LIST_DECLARATIONS, LIST_PARAMETERS } Listing;

static Status
list_columns(const Import *import, Listing listing, char **list)
{
    ByteBuffer text = {.memory = import->memory};

    for (uint32_t i = 0; i < import->ncolumns; i++) {
        const char *item = "?";
        const char *type =
            listing == LIST_DECLARATIONS ? arrow_reader_sql_type(&import->readers[i]) : "";

        if (listing != LIST_PARAMETERS)
            TRY_ALLOC(item, schema_quote(import->memory, import->readers[i].name, false));
        buffer_add(&text, i > 0 ? ", " : "");
        buffer_add(&text, item);
        buffer_add(&text, type[0] != '\0' ? " " : "");
        buffer_add(&text, type);
    }
    *list = text.bytes;
    return text.failed ? STATUS_NO_MEMORY : STATUS_OK;
}

/* An INSERT that names a column twice would drop one of the two values without a word. */
static Status
check_name_is_new(Import *import, uint32_t column)
{
    const char *name = import->readers[column].name;

    for (uint32_t i = 0; i < column; i++)
        if (name_equal(import->readers[i].name, name))
            return FAIL(&import->error, STATUS_ERROR, "duplicate column name: %s", name);
    return STATUS_OK;
}

static Status
prepare_table(Import *import, const char *table, const ArrowSchema *schema)
{
    char *lists[LIST_PARAMETERS + 1];
    Catalog *catalog;

    TRY(transaction_peek(import->connection, &catalog, &import->error));

    bool exists = catalog_find(catalog, AST_SCHEMA_ANY, table) != NULL;

    catalog_release(catalog);
    transaction_rest(import->connection);
    if (strcmp(schema->format, "+s") != 0 || schema->n_children == 0)
        return FAIL(&import->error, STATUS_MISMATCH, "the Arrow stream has no columns");
    import->ncolumns = (uint32_t)schema->n_children;
    TRY_NEW_DIRTY(import->readers, import->ncolumns, import->memory);
    for (uint32_t i = 0; i < import->ncolumns; i++) {
        TRY(arrow_reader_init(&import->readers[i], schema->children[i], &import->error));
        TRY(check_name_is_new(import, i));
    }
    for (Listing listing = LIST_NAMES; listing <= LIST_PARAMETERS; listing++)
        TRY(list_columns(import, listing, &lists[listing]));
    TRY_ALLOC(table, schema_quote(import->memory, table, false));
    if (!exists)
        TRY(execute(import, context_printf(import->memory, "CREATE TABLE IF NOT EXISTS %s(%s)",
                                           table, lists[LIST_DECLARATIONS])));
    return prepare(import,
                   context_printf(import->memory, "INSERT INTO %s(%s) VALUES (%s)", table,
                                  lists[LIST_NAMES], lists[LIST_PARAMETERS]),
                   &import->insert);
}

static Status
append_batch(Import *import, const ArrowArray *batch)
{
    Binding *bindings = import->insert->bindings;

    for (int64_t row = 0; row < batch->length; row++) {
        bool is_null = arrow_is_null(batch, row);

        if (row % ROWS_BETWEEN_CHECKS == 0)
            TRY(query_check(&import->cancellation, &import->error));
        for (uint32_t i = 0; i < import->ncolumns; i++) {
            bindings[i].value = value_null();
            if (!is_null)
                TRY(arrow_read(&import->readers[i], batch->children[i], batch->offset + row,
                               &bindings[i].value, &import->error));
        }
        TRY(adopt(import, sheaf_append(import->insert)));
    }
    import->nrows += batch->length;
    return STATUS_OK;
}

static Status
load(Import *import, const char *table, const ArrowSchema *schema)
{
    TRY(prepare_table(import, table, schema));
    for (;;) {
        ArrowArray batch;

        TRY(check_stream(import, import->stream->get_next(import->stream, &batch)));
        if (batch.release == NULL)
            break;

        Status status = append_batch(import, &batch);

        batch.release(&batch);
        TRY(status);
        TRY(query_check(&import->cancellation, &import->error));
    }
    TRY(adopt(import, sheaf_flush(import->insert)));
    return query_check(&import->cancellation, &import->error);
}

static Status
load_atomically(Import *import, const char *table, const ArrowSchema *schema)
{
    Connection *connection = import->connection;
    bool was_in_transaction = !sheaf_get_autocommit(connection);

    TRY(prepare(import, was_in_transaction ? "ROLLBACK TO " SAVEPOINT_NAME : "ROLLBACK",
                &import->undo));
    TRY(prepare(import, "RELEASE " SAVEPOINT_NAME, &import->finish));
    TRY(execute(import, "SAVEPOINT " SAVEPOINT_NAME));

    Status status = load(import, table, schema);

    sheaf_finalize(import->insert);
    if (status == STATUS_OK)
        status = adopt(import, sheaf_step(import->finish));
    if (status != STATUS_OK && sheaf_step(import->undo) == SHEAF_DONE && was_in_transaction)
        sheaf_step(import->finish);
    connection->last_changes = status == STATUS_OK ? import->nrows : 0;
    return status;
}

static Status
import_stream(Import *import, const char *table)
{
    ArrowSchema schema;

    TRY_ALLOC(import->memory,
              context_create(import->connection->memory, CONTEXT_BUMP, "Arrow import"));
    TRY(check_stream(import, import->stream->get_schema(import->stream, &schema)));

    Status status = load_atomically(import, table, &schema);

    schema.release(&schema);
    return status;
}

/* It counts as one running statement, or else each of its own would forget an interrupt. */
static Status
import_as_one_statement(Import *import, const char *table)
{
    Connection *connection = import->connection;

    connection_lock(connection);

    uint64_t timeout_ms = connection->settings.timeout_ms;

    import->cancellation.interrupted = &connection->interrupted;
    import->cancellation.deadline_ns = timeout_ms > 0 ? clock_now_ns() + timeout_ms * NS_PER_MS : 0;
    connection_start_work(connection);
    connection->nrunning++;

    Status status = import_stream(import, table);

    connection->nrunning--;
    transaction_rest(connection);
    connection_unlock(connection);
    return status;
}

int
sheaf_arrow_import(sheaf *db, const char *table, struct ArrowArrayStream *stream)
{
    Import import = {.connection = db, .stream = stream, .error.offset = NO_OFFSET};
    bool has_stream = stream != NULL && stream->release != NULL;
    Status status =
        connection_is_valid(db) && table != NULL && has_stream
            ? import_as_one_statement(&import, table)
            : FAIL(&import.error, STATUS_MISUSE, "sheaf_arrow_import() needs a table and a stream");

    sheaf_finalize(import.undo);
    sheaf_finalize(import.finish);
    context_delete(import.memory);
    if (has_stream)
        stream->release(stream);
    if (!connection_is_valid(db))
        return SHEAF_MISUSE;
    *connection_enter(db) = import.error;
    return connection_leave(db, status);
}
