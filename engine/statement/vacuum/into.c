/*
 * VACUUM INTO: copying a whole database, SQLite's or sheaf's, into a new file of sheaf's.
 *
 * The new file is attached, and filled by ordinary statements within one transaction. So the source
 * is read from one snapshot, each statement keeps to memory_limit, and the copy is whole or absent.
 * Each table is created from its own text, filled by rows.c, and given its indexes. Views come
 * last.
 *
 * A SQLite file may hold what sheaf lacks. As little as possible is then left out: of a table only
 * the clause that was refused (rewrite.h), so that its rows are kept. One notice lists it all.
 */
#include "engine/catalog/listing.h"
#include "engine/planner/planner.h"
#include "engine/statement/schema.h"
#include "engine/statement/vacuum/rewrite.h"
#include "engine/uri.h"
#include "storage/io/sqlite_locks.h"
#include "storage/util/byte_buffer.h"

#include <sys/stat.h>
#include <unistd.h>

/* What the new file is attached as meanwhile. */
#define COPY_SCHEMA "vacuum_db"

typedef struct Vacuum {
    Statement *statement;
    Connection *connection;
    MemoryContext *memory;
    MemoryContext *scratch; /* is emptied for each object */
    const char *schema;     /* that is copied */
    Catalog *source;
    uint64_t deadline_ns; /* 0 for none */
    bool is_file_taken;   /* another writer came to the new file at the same moment, and keeps it */
    ByteBuffer left_out;
} Vacuum;

/* An error of this kind is about one object, and the others can still be copied. */
static bool
is_refusal(Status status)
{
    return status == STATUS_ERROR || primary_code(status) == SHEAF_CONSTRAINT;
}

/* List the object, or its `clause`, with the error as the reason. The error is then cleared. */
static void
note_left_out(Vacuum *vacuum, const Definition *object, const char *clause, Error *err)
{
    ByteBuffer *list = &vacuum->left_out;
    char *qualifier = strstr(err->message, COPY_SCHEMA ".");

    /* The user has never heard of that name. */
    if (qualifier != NULL)
        memmove(qualifier, qualifier + sizeof COPY_SCHEMA,
                strlen(qualifier + sizeof COPY_SCHEMA) + 1);
    buffer_add(list, "\n  ");
    if (clause != NULL) {
        buffer_add(list, clause);
        buffer_add(list, ", in ");
    }
    buffer_printf(list, "%s %.100s: ", object_kind_name(object->kind), object->name);
    buffer_add(list, err->message);
    error_clear(err);
}

/* A query is only planned. Any other statement is run. */
static Status
run_step(Vacuum *vacuum, const AstStatement *syntax, Error *err)
{
    MemoryContext *memory;
    Statement *step;
    bool has_row;

    TRY(query_check(&(Query){.interrupted = &vacuum->connection->interrupted,
                             .deadline_ns = vacuum->deadline_ns},
                    err));
    TRY_ALLOC(memory, context_create(vacuum->scratch, CONTEXT_BUMP, "statement"));
    Status status = statement_prepare_load(vacuum->connection, memory, syntax, NULL, &step, err);

    if (status == STATUS_OK && syntax->kind != AST_SELECT)
        status = statement_step(step, &has_row, err);
    context_delete(memory);
    return status;
}

/* A row of a damaged sqlite_schema may have any text. */
static Status
parse_create(MemoryContext *memory, const Definition *object, const char *sql,
             AstStatement **syntax, Error *err)
{
    int32_t end;

    TRY(parse_sql(memory, (SqlText){sql, SQL_MAX_BYTES}, syntax, &end, err));
    const AstCreate *create =
        *syntax != NULL && (*syntax)->kind == AST_CREATE ? &(*syntax)->create : NULL;

    if (create == NULL || create->kind != object->kind ||
        !name_equal(create->name.text, object->name) ||
        (create->kind == OBJECT_TABLE && create->select != NULL))
        return FAIL(err, STATUS_ERROR, "its definition is malformed");
    return STATUS_OK;
}

/* Run a CREATE statement in the copy. An error's offset is a byte of `sql`. */
static Status
create_object(Vacuum *vacuum, const Definition *object, const char *sql, Error *err)
{
    PlannerSettings *settings = &vacuum->connection->settings.planner;
    bool took_strings = settings->double_quoted_strings;
    AstStatement *syntax;

    TRY(parse_create(vacuum->scratch, object, sql, &syntax, err));
    syntax->create.name.schema = COPY_SCHEMA;
    syntax->create.if_not_exists = true;   /* sqlite_sequence comes with the first AUTOINCREMENT */
    syntax->create.view_schemas.count = 0; /* they all mean the view's own schema */

    /* A stored CHECK may say "x" for a string. Only typing a new one needs the setting. */
    settings->double_quoted_strings = true;
    Status status = run_step(vacuum, syntax, err);

    settings->double_quoted_strings = took_strings;
    return status;
}

/* Create as much of the table as sheaf accepts. */
static Status
create_table(Vacuum *vacuum, const Definition *table, Error *err)
{
    const char *sql = table->sql, *clause;
    Status status;

    while (is_refusal(status = create_object(vacuum, table, sql, err))) {
        TRY(rewrite_remove_clause(vacuum->scratch, &sql, err->offset, &clause));
        if (clause == NULL)
            break;
        note_left_out(vacuum, table, clause, err);
    }
    return status;
}

/* The name by which to read rowids that the copy must store; NULL if its positions will do. */
static const char *
stored_rowid_name(const CatalogEntry *source, const Definition *copy)
{
    static const char NAMES[][8] = {"rowid", "oid", "_rowid_"};

    if (!copy->has_rowid || copy->rowid_column != NO_COLUMN)
        return NULL;
    if (source->data != NULL && source->definition->rowid_column == NO_COLUMN &&
        table_end(source->data) == table_row_count(source->data))
        return NULL;
    for (size_t i = 0; i < LENGTH_OF(NAMES); i++)
        if (definition_find_column(copy, NAMES[i]) == NO_COLUMN)
            return NAMES[i];
    return NULL;
}

/* The query for the columns that the table has in the copy. */
static Status
select_stored_columns(Vacuum *vacuum, const CatalogEntry *source, AstSelect **select)
{
    const char *name = source->definition->name;
    const Catalog *changed = connection_find(vacuum->connection, COPY_SCHEMA)->changed;
    const Definition *copy = catalog_find(changed, COPY_SCHEMA, name)->definition;
    const char *rowid = stored_rowid_name(source, copy);
    AstSource from = {.offset = NO_OFFSET, .name = {name, NO_OFFSET, vacuum->schema}};
    AstNames names = {.count = copy->ncolumns + (rowid != NULL)};

    TRY_NEW_DIRTY(names.items, names.count, vacuum->scratch);
    for (uint32_t i = 0; i < names.count; i++)
        names.items[i] = (AstName){i < copy->ncolumns ? copy->columns[i].name : rowid, NO_OFFSET};
    return ast_select_columns(vacuum->scratch, from, names, select);
}

/* Pass a refusal over with a note, and any other status on. */
static Status
tolerate(Vacuum *vacuum, const Definition *object, Status status, Error *err)
{
    if (!is_refusal(status))
        return status;
    note_left_out(vacuum, object, NULL, err);
    return STATUS_OK;
}

/* The same for an object that is in the copy already, and has to go again. */
static Status
drop_if_refused(Vacuum *vacuum, const Definition *object, Status status, Error *err)
{
    AstDrop drop = {object->kind, .name = {object->name, NO_OFFSET, COPY_SCHEMA}};

    if (!is_refusal(status))
        return status;
    note_left_out(vacuum, object, NULL, err);
    return run_step(vacuum, &(AstStatement){AST_DROP, .drop = drop}, err);
}

static Status
copy_table(Vacuum *vacuum, const CatalogEntry *entry, Error *err)
{
    const Definition *table = entry->definition;
    AstStatement fill = {AST_VACUUM_ROWS, .insert.table = {table->name, NO_OFFSET, COPY_SCHEMA}};
    Status status = definition_is_virtual_table(table)
                        ? FAIL(err, STATUS_ERROR, "virtual tables are not supported")
                        : create_table(vacuum, table, err);

    if (status != STATUS_OK)
        return tolerate(vacuum, table, status, err);
    TRY(select_stored_columns(vacuum, entry, &fill.insert.select));
    status = run_step(vacuum, &fill, err);
    if (status != STATUS_OK)
        return drop_if_refused(vacuum, table, status, err);
    for (uint32_t i = 0; i < vacuum->source->nentries; i++) {
        const Definition *index = vacuum->source->entries[i].definition;

        if (definition_is_index_of(index, table))
            TRY(tolerate(vacuum, index, create_object(vacuum, index, index->sql, err), err));
    }
    return STATUS_OK;
}

/* Plan the view's query in the source, where "x" may name no column. */
static Status
plan_source_view(Vacuum *vacuum, const Definition *view, const char *sql, Error *err)
{
    MemoryContext *memory;
    AstStatement *syntax;
    PlannedSelect planned;

    TRY_ALLOC(memory, context_create(vacuum->scratch, CONTEXT_BUMP, "view check"));
    PlanRequest request = statement_plan_request(vacuum->statement, vacuum->source, memory);
    HostFunctions host = {.newest = vacuum->connection->callbacks.functions};
    Status status = parse_create(memory, view, sql, &syntax, err);

    request.host = &host;
    request.view_schema = vacuum->schema;
    request.settings.double_quoted_strings = false;
    if (status == STATUS_OK)
        status = plan_select(&request, syntax->create.select, &planned, err);
    context_delete(memory);
    return status;
}

/* A view of SQLite's may say "x" for a string, which one in a file of sheaf's may not. */
static Status
copy_view(Vacuum *vacuum, const CatalogEntry *entry, Error *err)
{
    const Definition *view = entry->definition;
    const char *sql = view->sql;

    for (bool is_changed = view->listed != NULL; is_changed;) {
        Status status = plan_source_view(vacuum, view, sql, err);

        if (!is_refusal(status))
            TRY(status);
        is_changed = false;
        if (status != STATUS_OK && name_starts_with(err->message, "no such column"))
            TRY(rewrite_as_string(vacuum->scratch, &sql, err->offset, &is_changed));
        error_clear(err);
    }
    return tolerate(vacuum, view, create_object(vacuum, view, sql, err), err);
}

/* A view can name one that was created later, so none is tried until all are there. */
static Status
drop_if_unreadable(Vacuum *vacuum, const CatalogEntry *entry, Error *err)
{
    const Definition *view = entry->definition;
    const Catalog *changed = connection_find(vacuum->connection, COPY_SCHEMA)->changed;
    AstObjectName name = {view->name, NO_OFFSET, COPY_SCHEMA};
    AstStatement query = {.kind = AST_SELECT};

    if (changed == NULL || catalog_find(changed, COPY_SCHEMA, view->name) == NULL)
        return STATUS_OK;
    TRY(ast_select_all(vacuum->scratch, (AstSource){.offset = NO_OFFSET, .name = name},
                       &query.select));
    return drop_if_refused(vacuum, view, run_step(vacuum, &query, err), err);
}

static void
note_triggers(Vacuum *vacuum, const Listing *listing)
{
    for (uint32_t i = 0; i < listing->nobjects; i++)
        if (name_equal(listing->objects[i].type, "trigger"))
            buffer_printf(&vacuum->left_out, "\n  trigger %.100s: triggers are not supported",
                          listing->objects[i].name);
}

static Status
copy_user_version(Vacuum *vacuum, Error *err)
{
    AstStatement pragma = {AST_PRAGMA,
                           .setting = {COPY_SCHEMA, .name = {"user_version", NO_OFFSET}}};
    const CatalogPart *part = catalog_part(vacuum->source, vacuum->schema);
    int32_t number = part->user_version;
    DatabaseAnswer answer;

    if (part->listing != NULL) {
        TRY(attachment_read_pragma(connection_find(vacuum->connection, vacuum->schema),
                                   "user_version", NULL, vacuum->memory, &answer, err));
        number = (int32_t)answer.values[0].integer;
    }
    TRY_ALLOC(pragma.setting.value.text, context_printf(vacuum->memory, "%d", number));
    return run_step(vacuum, &pragma, err);
}

/* Of SQLite's own tables, those with statistics are of no use here. */
static Status
for_each_object(Vacuum *vacuum, ObjectKind kind,
                Status (*visit)(Vacuum *vacuum, const CatalogEntry *entry, Error *err), Error *err)
{
    for (uint32_t i = 0; i < vacuum->source->nentries; i++) {
        const CatalogEntry *entry = &vacuum->source->entries[i];
        const Definition *object = entry->definition;

        if (object->kind != kind || !name_equal(object->schema, vacuum->schema) ||
            (schema_name_is_reserved(object->name) && !name_equal(object->name, SEQUENCE_TABLE)))
            continue;
        context_reset(vacuum->scratch);
        TRY(visit(vacuum, entry, err));
    }
    return STATUS_OK;
}

static Status
begin_copy(Vacuum *vacuum, Error *err)
{
    Connection *connection = vacuum->connection;
    Attachment *copy = connection_find(connection, COPY_SCHEMA);

    TRY(transaction_control(connection, &(AstStatement){.kind = AST_BEGIN}, err));
    Status status = transaction_start_write(connection, copy, err);

    vacuum->is_file_taken = status == STATUS_BUSY || copy->schema->committed->nentries > 0;
    return vacuum->is_file_taken ? FAIL(err, STATUS_ERROR, "output file already exists") : status;
}

static Status
copy_objects(Vacuum *vacuum, Error *err)
{
    TRY(begin_copy(vacuum, err));
    TRY_ALLOC(vacuum->scratch, context_create(vacuum->memory, CONTEXT_BUMP, "object"));
    TRY(transaction_snapshot(vacuum->connection, &vacuum->source, err));
    const Listing *listing = catalog_part(vacuum->source, vacuum->schema)->listing;

    TRY(copy_user_version(vacuum, err));
    TRY(for_each_object(vacuum, OBJECT_TABLE, copy_table, err));
    TRY(for_each_object(vacuum, OBJECT_VIEW, copy_view, err));
    if (listing != NULL) {
        TRY(for_each_object(vacuum, OBJECT_VIEW, drop_if_unreadable, err));
        note_triggers(vacuum, listing);
    }
    return vacuum->left_out.failed ? STATUS_NO_MEMORY : STATUS_OK;
}

/* The notice comes first, so that nothing can fail once the copy is committed. */
static Status
commit_copy(Vacuum *vacuum, const char *path, Error *err)
{
    const char *notice;

    if (vacuum->left_out.bytes != NULL) {
        TRY_ALLOC(notice, context_printf(vacuum->memory, "the copy in %s leaves out:%s", path,
                                         vacuum->left_out.bytes));
        TRY(connection_set_notice(vacuum->connection, notice));
    }
    return transaction_control(vacuum->connection, &(AstStatement){.kind = AST_COMMIT}, err);
}

static Status
fill_copy(Vacuum *vacuum, const char *path, int flags, Error *err)
{
    Connection *connection = vacuum->connection;

    TRY(connection_attach(connection, path, COPY_SCHEMA, flags, err));
    Status status = copy_objects(vacuum, err);

    catalog_release(vacuum->source);
    if (status == STATUS_OK)
        status = commit_copy(vacuum, path, err);
    if (status != STATUS_OK) {
        if (status != STATUS_NO_MEMORY && err->message[0] == '\0')
            connection_explain_fault(connection, err); /* while the copy is still attached */
        err->offset = NO_OFFSET;
        connection_drop_notice(connection);
        transaction_roll_back(connection);
    }
    TRY(connection_detach(connection, COPY_SCHEMA, err));
    return status;
}

static Status
vacuum_into(Vacuum *vacuum, Error *err)
{
    Statement *statement = vacuum->statement;
    Connection *connection = vacuum->connection;
    int flags =
        SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE | (connection->open_flags & SHEAF_OPEN_URI);
    Attachment *source;
    struct stat facts;
    const char *path;

    TRY(connection_need(connection, statement->syntax->vacuum_into.schema, &source, err));
    vacuum->schema = source->schema->name;
    TRY(run_begin_query(statement, err));
    TRY(run_evaluate_text(statement, statement->syntax->vacuum_into.path, &path, err));
    TRY_ALLOC(path, context_copy_text(vacuum->memory, path, strlen(path)));
    vacuum->deadline_ns = statement->run.query.deadline_ns;
    run_end_query(statement); /* its reservation would stand in the way of the steps' */
    TRY(uri_apply(vacuum->memory, &path, &flags, err));
    if (path[0] == '\0' || strcmp(path, ":memory:") == 0 || (flags & SHEAF_OPEN_MEMORY) != 0)
        return FAIL(err, STATUS_ERROR, "VACUUM INTO needs the name of a file");
    if (stat(path, &facts) == 0 && (facts.st_size > 0 || !S_ISREG(facts.st_mode)))
        return FAIL(err, STATUS_ERROR, "output file already exists: %.300s", path);
    TRY(file_check_not_sqlite(path, err)); /* such as an empty log, which must not be removed */
    Status status = fill_copy(vacuum, path, flags & ~SHEAF_OPEN_URI, err);

    if (status != STATUS_OK && !vacuum->is_file_taken)
        unlink(path);
    return status;
}

Status
vacuum_into_run(Statement *statement, Error *err)
{
    Connection *connection = statement->connection;
    Vacuum vacuum = {.statement = statement, .connection = connection};

    TRY(settings_check_unrestricted(&connection->settings, "touch files", err));
    if (connection->transaction.is_open)
        return FAIL(err, STATUS_ERROR, "cannot VACUUM from within a transaction");
    if (connection->nrunning > 1)
        return FAIL(err, STATUS_ERROR, "cannot VACUUM - SQL statements in progress");
    TRY_ALLOC(vacuum.memory, context_create(statement->memory, CONTEXT_BUMP, "VACUUM INTO"));
    vacuum.left_out.memory = vacuum.memory;
    Status status = vacuum_into(&vacuum, err);

    context_delete(vacuum.memory);
    return status;
}
