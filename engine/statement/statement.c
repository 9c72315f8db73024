/* The life of a statement: preparing it, planning it again when it is stale, and stepping it. */
#include "engine/statement/statement.h"

#include "engine/parser/advice.h"
#include "engine/statement/target.h"

static Status
select_compile(Statement *statement, const Catalog *catalog, Error *err)
{
    Compiled *compiled = &statement->compiled;

    TRY(compile_select(statement, catalog, statement->syntax->select, false, err));
    TRY_NEW_ARRAY(compiled->columns, compiled->select.ncolumns, compiled->memory);
    for (uint32_t i = 0; i < compiled->select.ncolumns; i++) {
        const char *name = compiled->select.columns[i].name;
        const char *type = compiled->select.columns[i].declared_type;
        OutputColumn *column = &compiled->columns[i];

        TRY_ALLOC(column->name, context_copy_text(compiled->memory, name, strlen(name)));
        if (type != NULL && type[0] != '\0')
            TRY_ALLOC(column->declared_type,
                      context_copy_text(compiled->memory, type, strlen(type)));
    }
    compiled->ncolumns = compiled->select.ncolumns;
    return STATUS_OK;
}

static Status
select_run(Statement *statement, Error *err)
{
    Run *run = &statement->run;

    return stream_open(&run->scope, statement->compiled.select.root, run->query.memory,
                       &run->stream, err);
}

static Status
transaction_run(Statement *statement, Error *err)
{
    return transaction_control(statement->connection, statement->syntax, err);
}

enum Trait {
    WRITES = 1,      /* gets Run.changed */
    COUNTS = 2,      /* sets sheaf_changes() */
    NEEDS_QUERY = 4, /* gets Run.query */
    NO_SNAPSHOT = 8, /* reads no table, and must not fix a transaction's snapshot */
    CHANGES_ROWS = WRITES | COUNTS | NEEDS_QUERY,
};

static const struct StatementMethods {
    Status (*compile)(Statement *statement, const Catalog *catalog, Error *err);
    Status (*run)(Statement *statement, Error *err);
    uint32_t traits;
    const char *operation; /* as EXPLAIN shows it */
} METHODS[] = {
    [AST_SELECT] = {select_compile, select_run, NEEDS_QUERY, NULL},
    [AST_INSERT] = {insert_compile, insert_run, CHANGES_ROWS, "Insert"},
    [AST_UPDATE] = {update_compile, update_run, CHANGES_ROWS, "Update"},
    [AST_DELETE] = {update_compile, update_run, CHANGES_ROWS, "Delete"},
    [AST_COPY] = {copy_compile, copy_run, CHANGES_ROWS, "Copy"},
    [AST_CREATE] = {create_compile, create_run, WRITES | NEEDS_QUERY, "Insert"},
    [AST_DROP] = {NULL, drop_run, WRITES | NEEDS_QUERY, NULL},
    [AST_ALTER] = {NULL, alter_run, WRITES | NEEDS_QUERY, NULL},
    [AST_BEGIN] = {NULL, transaction_run, NO_SNAPSHOT, NULL},
    [AST_COMMIT] = {NULL, transaction_run, NO_SNAPSHOT, NULL},
    [AST_ROLLBACK] = {NULL, transaction_run, NO_SNAPSHOT, NULL},
    [AST_SAVEPOINT] = {NULL, transaction_run, NO_SNAPSHOT, NULL},
    [AST_RELEASE] = {NULL, transaction_run, NO_SNAPSHOT, NULL},
    [AST_ROLLBACK_TO] = {NULL, transaction_run, NO_SNAPSHOT, NULL},
    [AST_SET] = {NULL, set_run, NO_SNAPSHOT, NULL},
    [AST_SHOW] = {show_compile, show_run, NEEDS_QUERY, NULL},
    [AST_RESET] = {NULL, set_run, NO_SNAPSHOT, NULL},
    [AST_PRAGMA] = {pragma_compile, pragma_run, NEEDS_QUERY, NULL},
    [AST_VACUUM] = {NULL, vacuum_run, WRITES | NEEDS_QUERY, NULL},
    [AST_ANALYZE] = {NULL, analyze_run, WRITES | NEEDS_QUERY, NULL},
    [AST_REINDEX] = {NULL, reindex_run, 0, NULL},
    [AST_CHECKPOINT] = {NULL, NULL, 0, NULL}, /* every commit is durable already */
};

bool
statement_writes(const Statement *statement)
{
    const AstStatement *syntax = statement->syntax;

    if (statement->explain != NULL && !statement->explain->analyze)
        return false;
    if (syntax->kind == AST_COPY)
        return syntax->copy.is_from;
    if (syntax->kind == AST_PRAGMA)
        return pragma_writes(&syntax->setting);
    return METHODS[syntax->kind].traits & WRITES;
}

static Status
compile_anew(Statement *statement, const Catalog *catalog, Error *err)
{
    const struct StatementMethods *methods = &METHODS[statement->syntax->kind];
    Compiled *compiled = &statement->compiled;

    if (methods->compile == NULL)
        return STATUS_OK;
    TRY_ALLOC(compiled->memory, context_create(statement->memory, CONTEXT_BUMP, "plan"));
    if (statement->explain == NULL)
        return methods->compile(statement, catalog, err);
    uint64_t start_ns = clock_now_ns();

    TRY(methods->compile(statement, catalog, err));
    compiled->planning_ns = clock_now_ns() - start_ns;
    compiled->ncolumns = 1;
    TRY_NEW(compiled->columns, compiled->memory);
    compiled->columns->name = "QUERY PLAN";
    return STATUS_OK;
}

/* After a failure the old plan stays, so that the names of the columns do. */
Status
statement_compile(Statement *statement, const Catalog *catalog, Error *err)
{
    uint64_t timeout_ms = statement->connection->settings.timeout_ms;
    Compiled old = statement->compiled;

    statement->compiled = (Compiled){
        .schema_version = catalog->schema_version,
        .planner_version = statement->connection->settings.planner_version,
        .deadline_ns = timeout_ms > 0 ? clock_now_ns() + timeout_ms * NS_PER_MS : 0,
    };
    Status status = compile_anew(statement, catalog, err);

    context_delete(status == STATUS_OK ? old.memory : statement->compiled.memory);
    if (status != STATUS_OK)
        statement->compiled = old;
    return status;
}

static Status
unwrap_explain(Statement *statement, const AstExplain *syntax, Error *err)
{
    const AstStatement *inner = syntax->statement;

    statement->syntax = inner;
    if (inner->kind == AST_CREATE
            ? inner->create.kind != OBJECT_TABLE || inner->create.select == NULL
            : inner->kind != AST_SELECT && METHODS[inner->kind].operation == NULL)
        return FAIL_AT(err, inner->offset,
                       "only SELECT, INSERT, UPDATE, DELETE, COPY and CREATE TABLE AS have a plan "
                       "to explain");
    TRY_NEW(statement->explain, statement->memory);
    return explain_options(syntax, statement->explain, err);
}

static Status
prepare_in(Connection *connection, MemoryContext *memory, const AstStatement *syntax,
           Statement **prepared, Error *err)
{
    Statement *statement;
    Catalog *catalog;

    TRY_NEW(statement, memory);
    statement->connection = connection;
    statement->memory = memory;
    statement->syntax = syntax;
    statement->nparameters = syntax->nparameters;
    statement->parameter_names = syntax->parameter_names;
    TRY_NEW_ARRAY(statement->bindings, syntax->nparameters, memory);
    for (uint32_t i = 0; i < syntax->nparameters; i++)
        statement->bindings[i].value = value_null();
    if (syntax->kind == AST_EXPLAIN)
        TRY(unwrap_explain(statement, &syntax->explain, err));
    if (METHODS[statement->syntax->kind].traits & NO_SNAPSHOT) {
        *prepared = statement;
        return STATUS_OK;
    }
    TRY(transaction_peek(connection, &catalog, err));
    Status status = statement_compile(statement, catalog, err);

    catalog_release(catalog);
    if (status == STATUS_OK)
        *prepared = statement;
    return status;
}

Status
statement_prepare(Connection *connection, SqlText sql, Statement **statement, int32_t *end,
                  Error *err)
{
    MemoryContext *memory = context_create(connection->memory, CONTEXT_BUMP, "statement");
    AstStatement *syntax;

    *statement = NULL;
    if (memory == NULL) {
        *end = token_end_of_statement(sql, 0).end;
        return STATUS_NO_MEMORY;
    }
    Status status = parse_sql(memory, sql, &syntax, end, err);

    if (status == STATUS_OK && syntax != NULL)
        status = prepare_in(connection, memory, syntax, statement, err);
    if (status == STATUS_ERROR)
        advice_add(sql, err);
    if (*statement == NULL)
        context_delete(memory);
    return status;
}

/* The table, view or index that a statement writes; without text if it names none. */
static AstObjectName
written_object(const AstStatement *syntax)
{
    switch (syntax->kind) {
    case AST_INSERT:
        return syntax->insert.table;
    case AST_UPDATE:
    case AST_DELETE:
        return syntax->update.table;
    case AST_COPY:
        return syntax->copy.is_from ? syntax->copy.table : (AstObjectName){0};
    case AST_CREATE:
        return syntax->create.name;
    case AST_DROP:
        return syntax->drop.name;
    case AST_ALTER:
        return syntax->alter.table;
    default:
        return (AstObjectName){0};
    }
}

/* Temporary objects are the connection's own, so writing one needs no lock and no writable file. */
static bool
writes_a_temporary(const Statement *statement)
{
    const AstStatement *syntax = statement->syntax;
    const Connection *connection = statement->connection;
    const Catalog *own = connection->transaction.catalog != NULL ? connection->transaction.catalog
                                                                 : connection->temporaries;
    AstObjectName name = written_object(syntax);

    if (name.schema != AST_SCHEMA_ANY)
        return name.schema == AST_SCHEMA_TEMP;
    if (syntax->kind == AST_CREATE)
        name.text = syntax->create.index.table.text;
    return name.text != NULL && own != NULL && catalog_has_temporaries(own) &&
           catalog_find(own, AST_SCHEMA_TEMP, name.text) != NULL;
}

static Status
run_and_discard_rows(Statement *statement, Error *err)
{
    Run *run = &statement->run;
    const Batch *batch;

    TRY(METHODS[statement->syntax->kind].run(statement, err));
    if (run->stream == NULL)
        return STATUS_OK;
    do
        TRY(stream_next(run->stream, &batch, err));
    while (batch != NULL);
    stream_close(run->stream);
    run->stream = NULL;
    return STATUS_OK;
}

static Status
run_explained(Statement *statement, Error *err)
{
    Explain *explain = statement->explain;
    Run *run = &statement->run;
    ExplainLines result;

    if (explain->analyze) {
        explain_begin(explain, statement->connection->database->dsm);
        TRY(run_and_discard_rows(statement, err));
        explain_end(explain, &run->query);
    }
    explain->root = statement->compiled.select.root;
    explain->nnodes = statement->compiled.select.nnodes;
    explain->operation = METHODS[statement->syntax->kind].operation;
    explain->target = statement->compiled.csv_target != NULL
                          ? statement->syntax->copy.path.text
                          : written_object(statement->syntax).text;
    explain->nworkers = statement->connection->settings.exec.max_workers;
    explain->planning_ns = statement->compiled.planning_ns;
    TRY(explain_render(explain, run->query.memory, &result));
    run->cells = result.lines;
    run->ncells = result.nlines;
    return STATUS_OK;
}

static bool
is_stale(const Statement *statement)
{
    SchemaVersion planned = statement->compiled.schema_version;
    SchemaVersion current = statement->run.snapshot->schema_version;

    if (statement->compiled.select.reads_files && statement->compiled.has_run)
        return true;
    return planned.main != current.main || planned.temporary != current.temporary ||
           statement->compiled.planner_version != statement->connection->settings.planner_version;
}

static Status
run_on_snapshot(Statement *statement, bool writes, Error *err)
{
    const struct StatementMethods *methods = &METHODS[statement->syntax->kind];
    Connection *connection = statement->connection;
    Run *run = &statement->run;

    TRY(transaction_snapshot(connection, &run->snapshot, err));
    if (is_stale(statement))
        TRY(statement_compile(statement, run->snapshot, err));
    if (writes && connection->transaction.is_writer && statement->compiled.target != NULL)
        catalog_shed_indexes(run->snapshot,
                             &run->snapshot->entries[statement->compiled.target->position],
                             connection->database->dsm);
    if (writes) {
        TRY(catalog_copy(connection->database->dsm, run->snapshot, &run->changed));
        TRY(target_make_rowids_assignable(statement, err));
    }
    statement->compiled.has_run = true;
    if (methods->traits & NEEDS_QUERY)
        TRY(run_begin_query(statement, err));
    if (statement->explain != NULL)
        return run_explained(statement, err);
    return methods->run != NULL ? methods->run(statement, err) : STATUS_OK;
}

static void
end_query(Statement *statement)
{
    Run *run = &statement->run;

    stream_close(run->stream);
    if (run->scope.query != NULL)
        counters_add_query(&statement->connection->counters, &run->query);
    context_delete(run->query.memory);
    run->stream = NULL;
    run->scope.query = NULL;
    run->query.memory = NULL;
}

/* A file reuses only the space that nobody can read, so the statement lets go of it first. */
static Status
finish_write(Statement *statement, bool keep, Error *err)
{
    Run *run = &statement->run;
    Catalog *changed = run->changed;

    if (run->ncells == 0) /* else it holds the lines of an EXPLAIN ANALYZE */
        end_query(statement);
    catalog_release(run->snapshot);
    run->snapshot = run->changed = NULL;
    if (!keep)
        catalog_release(changed);
    return transaction_finish_write(statement->connection, keep ? changed : NULL, err);
}

/* OR FAIL is the one way for a statement that fails to keep what it had done. */
static Status
run_write(Statement *statement, Error *err)
{
    Connection *connection = statement->connection;
    Run *run = &statement->run;

    if (!writes_a_temporary(statement))
        TRY(transaction_start_write(connection, err));
    Status status = run_on_snapshot(statement, true, err);
    bool keep =
        status == STATUS_OK || (status == STATUS_CONSTRAINT && run->failure == CONFLICT_FAIL);

    Status finished = finish_write(statement, keep, err);

    if (METHODS[statement->syntax->kind].traits & COUNTS) {
        connection->last_changes = keep && finished == STATUS_OK ? run->nchanges : 0;
        connection->total_changes += connection->last_changes;
    }
    if (run->failure == CONFLICT_ROLLBACK)
        transaction_roll_back(connection);
    return finished != STATUS_OK ? finished : status;
}

static Status
run_start(Statement *statement, Error *err)
{
    Connection *connection = statement->connection;

    statement->run.is_active = true;
    connection_start_work(connection);
    connection->nrunning++;
    if (METHODS[statement->syntax->kind].traits & NO_SNAPSHOT)
        return METHODS[statement->syntax->kind].run(statement, err);
    if (statement_writes(statement))
        return run_write(statement, err);
    return run_on_snapshot(statement, false, err);
}

static Status
run_next_row(Statement *statement, bool *has_row, Error *err)
{
    Run *run = &statement->run;

    run->row_number++;
    if (run->stream == NULL) {
        *has_row = run->next < run->ncells;
        run->next += statement->compiled.ncolumns;
        return STATUS_OK;
    }
    if (run->batch == NULL || run->next == run->batch->nrows) {
        TRY(stream_next(run->stream, &run->batch, err));
        run->next = 0;
    } else if (UNLIKELY(atomic_load_explicit(run->query.interrupted, memory_order_relaxed))) {
        TRY(query_check(&run->query, err));
    }
    *has_row = run->batch != NULL;
    run->next++;
    return STATUS_OK;
}

Status
statement_step(Statement *statement, bool *has_row, Error *err)
{
    Status status = statement->run.is_active ? STATUS_OK : run_start(statement, err);

    *has_row = false;
    if (status == STATUS_OK)
        status = run_next_row(statement, has_row, err);
    if (!*has_row)
        statement_stop(statement);
    return status;
}

Value
statement_column(const Statement *statement, uint32_t column)
{
    const Run *run = &statement->run;

    if (run->stream != NULL)
        return vector_value(&run->batch->columns[column], run->next - 1);
    return run->cells[run->next - statement->compiled.ncolumns + column];
}

void
statement_stop(Statement *statement)
{
    Run *run = &statement->run;

    if (!run->is_active)
        return;
    end_query(statement);
    catalog_release(run->snapshot);
    statement->connection->nrunning--;
    transaction_rest(statement->connection);
    memset(run, 0, sizeof *run);
}
