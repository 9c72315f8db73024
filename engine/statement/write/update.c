/* UPDATE and DELETE, as a query for the position of each row and the values that it gets. */
#include "engine/statement/schema.h"
#include "engine/statement/write/target.h"
#include "exec/aggregate/functions/aggregate_function.h"

static bool
is_aggregate(const AstExpr *call)
{
    const AggregateFunction *function = aggregate_function_lookup(call->call->name);

    return function != NULL && aggregate_function_takes(function, call->nargs);
}

/* As a result column it would be accepted, and turn the query into a grouped one. */
static Status
forbid_aggregates(const AstExpr *expr, Error *err)
{
    if (expr->kind == AST_CALL && (expr->call->over != NULL || is_aggregate(expr)))
        return FAIL_AT(err, expr->offset, "misuse of %s function %s()",
                       expr->call->over != NULL ? "window" : "aggregate", expr->call->name);
    for (uint32_t i = 0; i < expr->nargs; i++)
        TRY(forbid_aggregates(expr->args[i], err));
    return STATUS_OK;
}

/* The table is named with its schema, so that no common table expression can hide it. */
static Status
build_query(const AstUpdate *update, const Definition *table, MemoryContext *memory,
            AstSelect **select)
{
    AstSource source = {
        .offset = update->table.offset, .name = update->table, .alias = update->alias};
    AstExpr *position;

    source.name.schema = table->schema;
    TRY(ast_select_all(memory, source, select));
    AstTerm *term = (*select)->terms;

    (*select)->with = update->with;
    term->where = update->where;
    term->columns = (AstResultColumns){0};
    TRY_ALLOC(position, ast_new_expr(memory, AST_ROW_POSITION, source.offset, 0));
    TRY(ast_add_result(memory, &term->columns, position));
    for (uint32_t i = 0; i < update->nassignments; i++)
        TRY(ast_add_result(memory, &term->columns, update->assignments[i].value));
    if (update->from.count == 0)
        return STATUS_OK;
    TRY_NEW_ARRAY(term->from.items, 2, memory);
    term->from.count = 2;
    term->from.items[0] = source;
    term->from.items[1] = update->from.items[0];
    if (update->from.count > 1)
        term->from.items[1] = (AstSource){AST_SOURCE_JOIN, source.offset, .nested = update->from};
    return STATUS_OK;
}

/* A declared column may have taken one or two of the rowid's names. */
static const char *
name_of_rowid(const Definition *table)
{
    if (definition_find_column(table, "_rowid_") == NO_COLUMN)
        return "_rowid_";
    return definition_find_column(table, "rowid") == NO_COLUMN ? "rowid" : "oid";
}

/* A column of the table that the query changes; NO_COLUMN stands for the position. */
static Status
refer_to_column(const Definition *table, const AstSelect *select, uint32_t column,
                MemoryContext *memory, AstExpr **expr)
{
    const AstSource *source = select->terms->from.items;
    AstExprKind kind = column != NO_COLUMN ? AST_COLUMN : AST_ROW_POSITION;

    TRY_ALLOC(*expr, ast_new_expr(memory, kind, source->offset, 0));
    (*expr)->column.schema = source->name.schema;
    (*expr)->column.table = source->alias != NULL ? source->alias : table->name;
    (*expr)->column.name =
        column < table->ncolumns ? table->columns[column].name : name_of_rowid(table);
    return STATUS_OK;
}

/* The query brings what the rules and RETURNING read, since fetching it row by row is slow. */
static Status
add_old_values(Target *target, MemoryContext *memory, AstSelect *select)
{
    for (uint32_t i = 0; i < target->width; i++) {
        AstExpr *value;

        if (!target->is_read[i] || target->is_written[i])
            continue;
        target->old_sources[i] = select->terms->columns.count;
        TRY(refer_to_column(target->table, select, i, memory, &value));
        TRY(ast_add_result(memory, &select->terms->columns, value));
    }
    return STATUS_OK;
}

static bool
outcome_depends_on_order(const Target *target)
{
    for (uint32_t i = 0; i < target->table->ncolumns; i++)
        if (target_resolution(target, target->table->columns[i].null_conflict) == CONFLICT_FAIL)
            return true;
    return target->nkeys > 0;
}

/* SQLite visits the rows by rowid, or by primary key if they have none. */
static Status
order_as_sqlite(const Definition *table, MemoryContext *memory, AstSelect *select)
{
    const KeyDef *key = table->has_rowid ? NULL : definition_primary_key(table);

    for (uint32_t i = 0; i < (key != NULL ? key->ncolumns : 1); i++) {
        uint32_t column = key != NULL ? key->columns[i] : table->rowid_column;
        AstOrderTerm term = {.descending = key != NULL && key->terms[i].descending};
        AstExpr *value;

        TRY(refer_to_column(table, select, column, memory, &value));
        TRY_ALLOC(term.expr, ast_new_expr(memory, AST_COLLATE, value->offset, 1));
        term.expr->args[0] = value;
        term.expr->collation = key != NULL ? key->collations[i] : COLLATE_BINARY;
        TRY_APPEND(select->order_by.items, select->order_by.count, term, memory);
    }
    return STATUS_OK;
}

Status
update_compile(Statement *statement, const Catalog *catalog, Error *err)
{
    const AstUpdate *update = &statement->syntax->update;
    MemoryContext *memory = statement->compiled.memory;
    AstSelect *select;

    TRY(target_open(statement, catalog, update->table, err));
    Target *target = statement->compiled.target;

    target->conflict = update->conflict;
    target->is_update = true;
    for (uint32_t i = 0; i < update->nassignments; i++) {
        TRY(target_assign(target, update->assignments[i].column, i + 1, err));
        TRY(forbid_aggregates(update->assignments[i].value, err));
    }
    if (update->nassignments > 0)
        TRY(target_plan_rules(target, &statement->compiled.host, catalog, err));
    TRY(returning_compile(statement, catalog, err));
    if (update->nassignments == 0 && update->where == NULL && target->returning.count == 0)
        return STATUS_OK;
    TRY(build_query(update, target->table, memory, &select));
    TRY(add_old_values(target, memory, select));
    if (update->nassignments > 0 && outcome_depends_on_order(target))
        TRY(order_as_sqlite(target->table, memory, select));
    TRY(statement_plan_query(statement, catalog, select, false, err));
    statement->compiled.select.nblocking += update->nassignments > 0; /* for the patches */

    /* With a FROM, SQLite too computes every value before it changes a row. */
    if (update->from.count == 0)
        for (uint32_t i = 0; i < update->nassignments; i++)
            TRY(update_refuse_self_read(statement, catalog, update->assignments[i].value, err));
    return STATUS_OK;
}

/* The query gives the position plus one. */
static Status
update_row(RowWriter *writer, const Value *input, Error *err)
{
    return row_writer_update(writer, (uint64_t)input[0].integer - 1, input, err);
}

static Status
delete_row(RowWriter *writer, const Value *input, Error *err)
{
    return row_writer_delete(writer, (uint64_t)input[0].integer - 1, input, err);
}

static Status
delete_all(Statement *statement, const Target *target)
{
    CatalogEntry *entry = &statement->run.changed->entries[target->position];
    Table *empty;

    TRY(schema_create_data(statement, target->table, &empty));
    statement->run.nchanges = (int64_t)table_row_count(entry->data);
    table_release(entry->data);
    entry->data = empty;
    return STATUS_OK;
}

Status
update_run(Statement *statement, Error *err)
{
    const Target *target = statement->compiled.target;
    bool is_update = statement->syntax->kind == AST_UPDATE;
    RowWriter *writer;

    if (statement->compiled.select.root == NULL)
        return delete_all(statement, target);
    TRY(row_writer_open(statement, target, &writer, err));
    return row_writer_close(
        writer, row_writer_drain(writer, is_update ? update_row : delete_row, err), err);
}
