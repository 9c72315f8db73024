/* COPY FROM is an insert from a file's source; COPY TO hands a query's rows to a file's writer. */
#include "engine/planner/planner.h"
#include "engine/statement/write/target.h"
#include "exec/copy/file_sink.h"
#include "exec/source/files.h"
#include "exec/source/registry.h"
#include "storage/io/path.h"

static Status
choose_format(Statement *statement, const Catalog *catalog, SourceRequest *request,
              const FileFormat **format, Error *err)
{
    const AstCopy *copy = &statement->syntax->copy;
    PlanRequest planning = statement_plan_request(statement, catalog, statement->compiled.memory);

    *request = (SourceRequest){.path = copy->path.text};
    TRY(source_request_init(request, &planning, copy->options));
    TRY(path_expand_home(&request->path, request->memory));
    return file_format_choose(request, copy->is_from, format, err);
}

/* A column that may not be NULL says so, since only the source can tell on which line it is. */
static Status
declare_columns(const AstCopy *copy, const Target *target, SourceRequest *request, Error *err)
{
    const Definition *table = target->table;
    SourceColumn *columns;

    request->is_column_order_fixed = copy->columns.count > 0;
    request->ncolumns =
        copy->columns.count > 0 ? copy->columns.count : table->ncolumns - table->ngenerated;
    TRY_NEW_ARRAY(columns, request->ncolumns, request->memory);
    for (uint32_t i = 0; i < table->ncolumns; i++) {
        const ColumnDef *column = &table->columns[i];
        bool not_null = column->not_null && i != table->rowid_column &&
                        target_resolution(target, column->null_conflict) == CONFLICT_ABORT;

        if (target->sources[i] == NO_COLUMN)
            continue;
        columns[target->sources[i]] = (SourceColumn){
            .name = column->name,
            .types = not_null ? MAY_BE_ANY & ~MAY_BE_NULL : MAY_BE_ANY,
            .declared_type = column->affinity == AFFINITY_BLOB ? "" : column->declared_type,
            .affinity = column->affinity,
        };
    }
    for (uint32_t i = 0; i < copy->columns.count; i++)
        if (columns[i].name == NULL)
            return FAIL_AT(err, copy->columns.items[i].offset,
                           "column %s is listed twice, or is not a declared column",
                           copy->columns.items[i].text);
    request->columns = columns;
    return STATUS_OK;
}

static Status
compile_copy_from(Statement *statement, const Catalog *catalog, const AstCopy *copy, Error *err)
{
    Compiled *compiled = &statement->compiled;
    bool has_workers = statement->connection->settings.planner.max_workers > 0;
    const FileFormat *format;
    SourceRequest request;
    Source *source;

    /* Binding a source already looks at its files. */
    TRY(settings_check_unrestricted(&statement->connection->settings, "touch files", err));
    TRY(target_open(statement, catalog, copy->table, err));
    Target *target = compiled->target;

    TRY(target_assign_list(target, copy->columns, err));
    TRY(target_plan_rules(target, &compiled->host, catalog, err));
    target->in_bulk = target_takes_batches(target);
    TRY(choose_format(statement, catalog, &request, &format, err));
    TRY(declare_columns(copy, target, &request, err));
    request.fills_table = true;
    TRY(file_source_bind_for_table(format->source, &request, &source, err));
    if (source->ncolumns != request.ncolumns)
        return FAIL_AT(err, copy->path.offset, "the file has %u columns, but %u are to be filled",
                       source->ncolumns, request.ncolumns);
    for (uint32_t i = 0; i < target->width; i++)
        if (target->sources[i] != NO_COLUMN)
            target->is_converted[i] =
                source->columns[target->sources[i]].affinity == target_affinity(target, i);
    return plan_whole_source(compiled->memory, source, target->in_bulk && has_workers,
                             &compiled->select);
}

/* As in PostgreSQL, a whole table goes without its generated columns, so that it can come back. */
static Status
build_query(const AstCopy *copy, const Catalog *catalog, MemoryContext *memory, AstSelect **select)
{
    const CatalogEntry *entry = catalog_find(catalog, copy->table.schema, copy->table.text);
    AstSource source = {.offset = copy->table.offset, .name = copy->table};
    AstNames names = copy->columns;

    if (names.count == 0 && entry != NULL && entry->definition->ngenerated > 0) {
        for (uint32_t i = 0; i < entry->definition->ncolumns; i++) {
            const ColumnDef *column = &entry->definition->columns[i];
            AstName name = {column->name, source.offset};

            if (column->generated == NULL)
                TRY_APPEND(names.items, names.count, name, memory);
        }
    }
    return ast_select_columns(memory, source, names, select);
}

Status
copy_compile(Statement *statement, const Catalog *catalog, Error *err)
{
    const AstCopy *copy = &statement->syntax->copy;
    Compiled *compiled = &statement->compiled;
    AstSelect *select = copy->select;
    const FileFormat *format;
    SourceRequest request;
    SourceColumn *columns;

    if (copy->is_from)
        return compile_copy_from(statement, catalog, copy, err);
    if (select == NULL)
        TRY(build_query(copy, catalog, compiled->memory, &select));
    TRY(choose_format(statement, catalog, &request, &format, err));
    if (format->writer == NULL)
        return FAIL_AT(err, copy->path.offset, "COPY TO cannot write the format %s", format->name);
    compiled->writer = format->writer;
    TRY(statement_plan_query(statement, catalog, select, true, err));
    request.ncolumns = compiled->select.ncolumns;
    TRY_NEW_DIRTY(columns, request.ncolumns, compiled->memory);
    for (uint32_t i = 0; i < request.ncolumns; i++) {
        const ResultColumn *column = &compiled->select.columns[i];
        const char *name = format->writer->needs_unique_names ? column->table_name : column->name;

        columns[i] = (SourceColumn){name, MAY_BE_ANY, .declared_type = column->declared_type};
    }
    request.columns = columns;
    return format->writer->bind(&request, &compiled->writer_target, err);
}

/* A domain of several types, as where `a * b` may overflow, says nothing of the usual value. */
static void
add_promised_types(const Operator *top, uint32_t *types)
{
    for (uint32_t i = 0; i < top->plan->ncolumns; i++) {
        if (domain_layout(top->domains[i]) != LAYOUT_TAGGED)
            types[i] |= top->domains[i].types;
    }
}

/* After a failure `memory` takes the unfinished file with it, and the old one stays. */
static Status
write_file(Statement *statement, uint32_t *types, MemoryContext *memory, bool *may_repeat,
           Error *err)
{
    const Compiled *compiled = &statement->compiled;
    const FileWriterMethods *methods = compiled->writer;
    Query *query = &statement->run.query;
    Operator *top;
    void *writer;
    uint64_t nrows;
    Status status;

    TRY(operator_start(&statement->run.scope, compiled->select.root, memory, &top, err));
    TRY(methods->open(compiled->writer_target, query_cancel(query), memory, &writer, err));
    add_promised_types(top, types);
    if (methods->expect != NULL)
        methods->expect(writer, types, query->budget_bytes / (query->settings.max_workers + 1));
    status = file_sink_run(top, methods, writer, memory, &nrows, err);
    operator_stop(top);

    /* A function of the program's might notice that it is called twice for a row. */
    if (status == STATUS_MISMATCH && methods->widen != NULL && !compiled->host.is_any_called)
        *may_repeat = methods->widen(writer, types);
    TRY(status);
    TRY(methods->commit(writer, err));
    statement->connection->last_changes = (int64_t)nrows;
    return STATUS_OK;
}

static Status
run_copy_to(Statement *statement, Error *err)
{
    MemoryContext *parent = statement->run.query.memory, *memory;
    uint32_t *types;

    TRY_NEW_ARRAY(types, statement->compiled.select.ncolumns, parent);
    for (;;) {
        bool may_repeat = false;

        TRY_ALLOC(memory, context_create(parent, CONTEXT_ASET, "COPY TO"));
        Status status = write_file(statement, types, memory, &may_repeat, err);

        context_delete(memory);
        if (!may_repeat)
            return status;
        error_clear(err);
    }
}

Status
copy_run(Statement *statement, Error *err)
{
    return statement->syntax->copy.is_from ? insert_run(statement, err)
                                           : run_copy_to(statement, err);
}
