/*
 * A statement's run. The first step takes a snapshot, and for a write the lock, and calls the `run`
 * of its kind. Each step then gives a row, from the query's stream or from those that were emitted.
 */
#include "engine/statement/statement.h"

#include "engine/planner/planner.h"
#include "engine/statement/row_spool.h"
#include "shm/refusal.h"

/* The table in memory that holds most of `lasting_bytes`, or else the one that is being filled. */
static const char *
find_crowding_table(const Statement *statement, size_t lasting_bytes)
{
    const Catalog *catalog = statement->run.snapshot;

    for (uint32_t i = 0; catalog != NULL && i < catalog->nentries; i++) {
        const Table *table = catalog->entries[i].data;

        if (table != NULL && table_store(table) == NULL &&
            table_size_bytes(table) > lasting_bytes / 2)
            return catalog->entries[i].definition->name;
    }
    if (statement->run.written != NULL && statement->run.written->store == NULL)
        return statement_written_object(statement).text;
    return NULL;
}

/* A table in memory cannot spill. If such tables have half the limit, they are the cause. */
static Status
blame_table(const Statement *statement, Status status, Error *err)
{
    Dsm *dsm = statement->connection->database->dsm;

    if (status != STATUS_NO_MEMORY || err->message[0] != '\0')
        return status;
    size_t lasting_bytes = dsm_usage(dsm).lasting_bytes;
    const char *name = find_crowding_table(statement, lasting_bytes);

    if (name == NULL || lasting_bytes < dsm_config(dsm).limit_bytes / 2)
        return status;
    return refusal_name(dsm, err, "table %.100s, which is in memory and not in a file", name);
}

static Status
run_and_discard_rows(Statement *statement, Error *err)
{
    Run *run = &statement->run;
    const Batch *batch;

    TRY(statement_kind(statement)->run(statement, err));
    run->returned = NULL;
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

    explain->root = statement->compiled.select.root;
    explain->nnodes = statement->compiled.select.nnodes;
    explain->operation = statement_kind(statement)->operation;
    explain->target = statement->compiled.writer != NULL ? statement->syntax->copy.path.text
                                                         : statement_written_object(statement).text;
    explain->nworkers = statement->connection->settings.exec.max_workers;
    explain->planning_ns = statement->compiled.planning_ns;
    if (explain->analyze) {
        TRY(explain_begin(explain, &run->query));

        Status status = run_and_discard_rows(statement, err);

        explain_end(explain);
        TRY(status);
    }
    TRY(explain_render(explain, run->query.memory, &result));
    run->cells = result.lines;
    run->ncells = result.nlines;
    return STATUS_OK;
}

/* A plan knows the files that it reads as they were, so it is good for one run. */
static bool
is_stale(const Statement *statement)
{
    const AstStatement *syntax = statement->syntax;
    bool is_load = syntax->kind == AST_COPY && syntax->copy.is_from;

    if (statement->compiled.has_run && (is_load || statement->compiled.select.files != NULL))
        return true;
    return !catalog_has_version(statement->run.snapshot, &statement->compiled.schema_version) ||
           statement->compiled.planner_version != statement->connection->settings.planner_version;
}

static Status
run_on_snapshot(Statement *statement, bool writes, Error *err)
{
    const StatementKind *kind = statement_kind(statement);
    Connection *connection = statement->connection;
    Run *run = &statement->run;

    TRY(transaction_snapshot(connection, &run->snapshot, err));
    if (is_stale(statement))
        TRY(statement_compile(statement, run->snapshot, err));
    if (writes) {
        /* Before the lock was taken, another connection may have made a table that hides ours. */
        if (connection->nattached > 1 &&
            !name_equal(statement_written_schema(statement, run->snapshot), run->written->name))
            return FAIL(err, STATUS_BUSY, "database is locked: its schema has just changed");
        TRY(catalog_copy(connection->database->dsm, run->snapshot, &run->changed));
        if (kind->before_write != NULL)
            TRY(kind->before_write(statement, err));
    }
    statement->compiled.has_run = true;
    run_let_go_of_unread_files(statement);
    if (kind->traits & NEEDS_QUERY)
        TRY(run_begin_query(statement, err));
    if (statement->explain != NULL)
        return run_explained(statement, err);
    return kind->run != NULL ? kind->run(statement, err) : STATUS_OK;
}

static void
count_query(StatementCounters *counters, const Query *query)
{
    counters->nqueries++;
    counters->spilled.size_bytes += query->spill.size_bytes;
    counters->spilled.stored_bytes += query->spill.stored_bytes;
    counters->last_peak_bytes = context_peak_bytes(query->memory);
}

void
run_end_query(Statement *statement)
{
    Run *run = &statement->run;

    stream_close(run->stream);
    if (run->scope.query != NULL)
        count_query(&statement->connection->counters, &run->query);
    query_end(&run->query);
    run->stream = NULL;
    run->scope.query = NULL;
}

/* A file reuses only the space that nobody can read, so the statement lets go of it first. */
static Status
finish_write(Statement *statement, bool keep, Error *err)
{
    Run *run = &statement->run;
    Catalog *changed = run->changed;

    /* The query's memory holds the rows of a RETURNING, and the lines of an EXPLAIN ANALYZE. */
    if (run->ncells == 0 && (run->returned == NULL || !keep))
        run_end_query(statement);
    catalog_release(run->snapshot);
    run->snapshot = run->changed = NULL;
    if (!keep)
        catalog_release(changed);
    return transaction_finish_write(statement->connection, keep ? changed : NULL, err);
}

/* As in SQLite, a CREATE or DROP that has nothing to do needs no lock and no writable file. */
static Status
find_if_needless(const Statement *statement, bool *is_needless, Error *err)
{
    const AstStatement *syntax = statement->syntax;
    Catalog *catalog;

    *is_needless = false;
    if (statement->explain != NULL || (syntax->kind != AST_CREATE && syntax->kind != AST_DROP))
        return STATUS_OK;
    TRY(transaction_peek(statement->connection, &catalog, err));
    *is_needless = syntax->kind == AST_CREATE ? create_is_needless(&syntax->create, catalog)
                                              : drop_is_needless(&syntax->drop, catalog);
    catalog_release(catalog);
    return STATUS_OK;
}

static Status
lock_written_schema(Statement *statement, Error *err)
{
    Connection *connection = statement->connection;
    Attachment *attachment;
    Catalog *catalog = NULL;

    if (connection->nattached > 1)
        TRY(transaction_peek(connection, &catalog, err));
    Status status =
        connection_need(connection, statement_written_schema(statement, catalog), &attachment, err);

    catalog_release(catalog);
    TRY(status);
    statement->run.written = attachment->schema;
    return transaction_start_write(connection, attachment, err);
}

/* Only with OR FAIL does a statement that fails keep what it had done; an import never does. */
static Status
run_write(Statement *statement, Error *err)
{
    Connection *connection = statement->connection;
    Run *run = &statement->run;
    bool is_needless;

    TRY(find_if_needless(statement, &is_needless, err));
    if (is_needless)
        return STATUS_OK;
    TRY(lock_written_schema(statement, err));
    connection->is_in_write = true;
    Status status = blame_table(statement, run_on_snapshot(statement, true, err), err);

    connection->is_in_write = false;
    bool keep = status == STATUS_OK || (primary_code(status) == SHEAF_CONSTRAINT &&
                                        run->failure == CONFLICT_FAIL && statement->input == NULL);

    Status finished = finish_write(statement, keep, err);

    if (statement_kind(statement)->traits & COUNTS) {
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
    bool is_control = statement_kind(statement)->traits & NO_SNAPSHOT;
    bool writes = statement_writes(statement);

    /* The outer write works on a copy of the root, which would replace what this one changed. */
    if (connection->is_in_write && (is_control || writes))
        return FAIL(err, STATUS_MISUSE, "a function that a write calls may only run queries");
    statement->run.is_active = true;
    connection_start_work(connection);
    connection->nrunning++;
    if (is_control)
        return statement_kind(statement)->run(statement, err);
    if (writes)
        return run_write(statement, err);
    return run_on_snapshot(statement, false, err);
}

Status
run_emit(Statement *statement, const Value *row)
{
    Run *run = &statement->run;

    for (uint32_t i = 0; i < statement->compiled.ncolumns; i++) {
        Value cell = row[i];

        if (value_has_bytes(cell))
            TRY_ALLOC(cell.bytes, context_copy_text(run->query.memory, cell.bytes, cell.length));
        TRY_APPEND(run->cells, run->ncells, cell, run->query.memory);
    }
    return STATUS_OK;
}

/* The write is over by now, so this is the one failure that does not undo it. */
static Status
next_returned_row(Statement *statement, bool *has_row, Error *err)
{
    Run *run = &statement->run;
    Error cause;

    if (run->next_returned == row_spool_end(run->returned))
        return STATUS_OK;
    error_clear(&cause);
    Status status = row_spool_read(run->returned, &run->next_returned, &run->cells, &cause);

    if (status != STATUS_OK)
        return FAIL(err, status, "%s; the changes were made, but not all their rows returned",
                    cause.message[0] != '\0' ? cause.message : "out of memory");
    run->next = statement->compiled.ncolumns;
    *has_row = true;
    return STATUS_OK;
}

static Status
run_next_row(Statement *statement, bool *has_row, Error *err)
{
    Run *run = &statement->run;

    run->row_number++;
    if (run->returned != NULL)
        return next_returned_row(statement, has_row, err);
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

static Status
run_again(Statement *statement, bool *has_row, Error *err)
{
    Run *run = &statement->run;
    uint64_t deadline_ns = run->query.deadline_ns;

    run_end_query(statement);
    *run = (Run){
        .is_active = true, .clears_bindings = run->clears_bindings, .snapshot = run->snapshot};
    connection_drop_notice(statement->connection);
    error_clear(err);
    TRY(select_compile(statement, run->snapshot, err));
    TRY(run_begin_query(statement, err));
    run->query.deadline_ns = deadline_ns;
    TRY(select_run(statement, err));
    return run_next_row(statement, has_row, err);
}

/*
 * A query that was planned on a guess of its files' types has come to its first row, to its end or
 * to an error, as `status` says. None of these counts until the guess is confirmed.
 */
static Status
confirm_first_step(Statement *statement, Status status, bool *has_row, Error *err)
{
    Run *run = &statement->run;
    PlanRequest request =
        statement_plan_request(statement, run->snapshot, statement->compiled.memory);
    bool had_row = *has_row, is_refuted;
    Error outcome = *err;

    if (run->scope.query == NULL || status == STATUS_INTERRUPTED)
        return status;
    if (!had_row)
        run_end_query(statement);
    *has_row = false;
    request.cancel = query_cancel(&run->query);
    error_clear(err);
    TRY(plan_confirm(&request, &statement->compiled.select, &is_refuted, err));
    if (is_refuted)
        return run_again(statement, has_row, err);
    *has_row = had_row;
    *err = outcome;
    return status;
}

Status
statement_check_not_stepping(const Statement *statement, Error *err)
{
    if (UNLIKELY(statement->is_stepping))
        return FAIL(err, STATUS_MISUSE, "a function may not use the statement that calls it");
    return STATUS_OK;
}

Status
statement_step(Statement *statement, bool *has_row, Error *err)
{
    Run *run = &statement->run;

    *has_row = false;
    TRY(statement_check_not_stepping(statement, err));
    statement->is_stepping = true;
    if (run->query.poll != NULL)
        progress_set_paused(statement, false);
    bool is_first = !run->is_active;
    Status status = is_first ? run_start(statement, err) : STATUS_OK;

    if (status == STATUS_OK)
        status = run_next_row(statement, has_row, err);
    if (UNLIKELY(statement->compiled.select.awaits_confirmation))
        status = confirm_first_step(statement, status, has_row, err);
    if (is_first && *has_row && run->scope.query != NULL)
        query_deliver(&run->query);
    status = blame_table(statement, status, err);
    if (!*has_row)
        statement_stop(statement);
    else if (run->query.poll != NULL)
        progress_set_paused(statement, true);
    statement->is_stepping = false;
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
binding_release(Statement *statement, Binding *binding)
{
    void *bytes = (void *)binding->value.bytes;

    if (binding->destructor == SHEAF_TRANSIENT)
        context_free(statement->connection->memory, bytes, binding->value.length + 1);
    else if (binding->destructor != SHEAF_STATIC)
        binding->destructor(bytes);
    *binding = (Binding){value_null(), SHEAF_STATIC};
}

void
statement_clear_bindings(Statement *statement)
{
    for (uint32_t i = 0; i < statement->nparameters; i++)
        binding_release(statement, &statement->bindings[i]);
}

void
statement_stop(Statement *statement)
{
    Run *run = &statement->run;

    if (!run->is_active)
        return;
    run_end_query(statement);
    catalog_release(run->snapshot);
    statement->connection->nrunning--;
    transaction_rest(statement->connection);
    if (run->clears_bindings)
        statement_clear_bindings(statement);
    memset(run, 0, sizeof *run);
}
