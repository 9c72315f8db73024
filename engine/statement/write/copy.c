/* COPY FROM is an insert whose query is a CSV scan; COPY TO writes out the rows of a query. */
#include "engine/statement/write/target.h"
#include "storage/formats/csv/writer.h"

static Status
read_options(AstOptions syntax, CsvOptions *options, Error *err)
{
    for (uint32_t i = 0; i < syntax.count; i++) {
        const AstOption *option = &syntax.items[i];
        Status status = csv_option_set(options, option->name.text, option->value, err);

        if (status != STATUS_OK) {
            err->offset = option->name.offset;
            return status;
        }
    }
    return STATUS_OK;
}

/* The scan tests NOT NULL itself, because only it can say on which line. */
static Status
describe_fields(const AstCopy *copy, const Target *target, MemoryContext *memory, CsvSource *source,
                Error *err)
{
    const Definition *table = target->table;
    CsvColumn *fields;

    source->ncolumns = copy->columns.count > 0 ? copy->columns.count : table->ncolumns;
    TRY_NEW_ARRAY(fields, source->ncolumns, memory);
    for (uint32_t i = 0; i < table->ncolumns; i++) {
        const ColumnDef *column = &table->columns[i];
        bool not_null = column->not_null && i != table->rowid_column &&
                        target_resolution(target, column->null_conflict) == CONFLICT_ABORT;

        if (target->sources[i] == NO_COLUMN)
            continue;
        fields[target->sources[i]] = csv_column_declared(
            column->name, column->affinity == AFFINITY_BLOB ? "" : column->declared_type, not_null);
    }
    for (uint32_t i = 0; i < copy->columns.count; i++)
        if (fields[i].name == NULL)
            return FAIL_AT(err, copy->columns.items[i].offset,
                           "column %s is listed twice, or is not a declared column",
                           copy->columns.items[i].text);
    source->columns = fields;
    return STATUS_OK;
}

static Status
compile_copy_from(Statement *statement, const Catalog *catalog, const AstCopy *copy, Error *err)
{
    Compiled *compiled = &statement->compiled;
    CsvSource *source;
    CsvScanPlan *scan;

    TRY(target_open(statement, catalog, copy->table, err));
    Target *target = compiled->target;

    TRY(target_assign_list(target, copy->columns, err));
    TRY(target_bind_rules(target, &statement->compiled.host, compiled->memory, catalog, false,
                          err));
    target->in_bulk = target_takes_batches(target);
    for (uint32_t i = 0; i < target->width; i++)
        target->is_converted[i] = target->sources[i] != NO_COLUMN; /* by the scan */
    TRY_NEW(source, compiled->memory);
    source->files = (InputFiles){&copy->path.text, .count = 1};
    source->match_header = copy->columns.count == 0;
    TRY(read_options(copy->options, &source->options, err));
    source->may_have_titles = source->options.header == CSV_HEADER_YES;
    TRY(describe_fields(copy, target, compiled->memory, source, err));
    TRY_NEW(scan, compiled->memory);
    scan->source = source;
    scan->plan = (Plan){
        .kind = PLAN_CSV_SCAN,
        .ncolumns = source->ncolumns,
        .parallel = target->in_bulk && statement->connection->settings.planner.max_workers > 0,
    };
    compiled->select = (PlannedSelect){.root = &scan->plan, .nnodes = 1};
    return STATUS_OK;
}

/* SELECT columns FROM table. */
static Status
build_query(const AstCopy *copy, MemoryContext *memory, AstSelect **select)
{
    AstResultColumns columns = {0};

    TRY(ast_select_all(memory, (AstSource){.offset = copy->table.offset, .name = copy->table},
                       select));
    for (uint32_t i = 0; i < copy->columns.count; i++) {
        AstName name = copy->columns.items[i];
        AstResultColumn column = {.source = name.text, .offset = name.offset};

        TRY_ALLOC(column.expr, ast_new_expr(memory, AST_COLUMN, name.offset, 0));
        column.expr->column = (AstColumnName){.name = name.text, .quoted = true};
        TRY_APPEND(columns.items, columns.count, column, memory);
    }
    if (columns.count > 0)
        (*select)->terms[0].columns = columns;
    return STATUS_OK;
}

Status
copy_compile(Statement *statement, const Catalog *catalog, Error *err)
{
    const AstCopy *copy = &statement->syntax->copy;
    Compiled *compiled = &statement->compiled;
    AstSelect *select = copy->select;
    const char **names;

    if (copy->is_from)
        return compile_copy_from(statement, catalog, copy, err);
    if (select == NULL)
        TRY(build_query(copy, compiled->memory, &select));
    TRY(statement_plan_query(statement, catalog, select, false, err));
    TRY_NEW_ARRAY(names, compiled->select.ncolumns, compiled->memory);
    for (uint32_t i = 0; i < compiled->select.ncolumns; i++)
        names[i] = compiled->select.columns[i].name;
    TRY_NEW(compiled->csv_target, compiled->memory);
    *compiled->csv_target =
        (CsvTarget){.path = copy->path.text, .ncolumns = compiled->select.ncolumns, .names = names};
    return read_options(copy->options, &compiled->csv_target->options, err);
}

/* After a failure the query's memory takes the unfinished file with it, and the old one stays. */
static Status
run_copy_to(Statement *statement, Error *err)
{
    Run *run = &statement->run;
    MemoryContext *memory;
    CsvWriter *writer;
    int64_t nrows = 0;

    TRY_ALLOC(memory, context_create(run->query.memory, CONTEXT_ASET, "COPY TO"));
    TRY(stream_open(&run->scope, statement->compiled.select.root, run->query.memory, &run->stream,
                    err));
    TRY(csv_writer_open(statement->compiled.csv_target, query_cancel(&run->query), memory, &writer,
                        err));
    for (;;) {
        const Batch *batch;

        TRY(stream_next(run->stream, &batch, err));
        if (batch == NULL)
            break;
        TRY(csv_writer_add(writer, batch, err));
        nrows += batch->nrows;
    }
    TRY(csv_writer_commit(writer, err));
    context_delete(memory);
    stream_close(run->stream);
    run->stream = NULL;
    statement->connection->last_changes = nrows;
    return STATUS_OK;
}

Status
copy_run(Statement *statement, Error *err)
{
    return statement->syntax->copy.is_from ? insert_run(statement, err)
                                           : run_copy_to(statement, err);
}
