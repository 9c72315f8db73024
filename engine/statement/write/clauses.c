/*
 * Planning RETURNING and ON CONFLICT, whose expressions row_writer.c evaluates as it writes.
 *
 * Their subqueries read the snapshot, where SQLite's see the rows that the statement has written so
 * far. So a subquery on the table itself is refused, unless nothing can have been written yet.
 */
#include "engine/binder/binder.h"
#include "engine/statement/write/target.h"

static Status
plan_clause(Statement *statement, const Catalog *catalog, RowSyntax syntax, RowExprs *exprs,
            Error *err)
{
    Compiled *compiled = &statement->compiled;
    const AstStatement *whole = statement->syntax;

    syntax.table = compiled->target->table;
    syntax.with = whole->kind == AST_INSERT ? whole->insert.with : whole->update.with;
    return plan_row_exprs(statement_plan_request(statement, catalog, compiled->memory), syntax,
                          &compiled->select, exprs, err);
}

/* The statement's query is not planned yet, so the tables are those of the clauses. */
static bool
clauses_read_target(const Compiled *compiled)
{
    for (uint32_t i = 0; i < compiled->select.ntables; i++)
        if (compiled->select.tables[i].position == compiled->target->position)
            return true;
    return false;
}

/* As in SQLite, it knows the table by its name, and never by an alias. */
Status
returning_compile(Statement *statement, const Catalog *catalog, Error *err)
{
    AstResultColumns columns = statement->syntax->returning;
    Compiled *compiled = &statement->compiled;
    Target *target = compiled->target;

    if (columns.count == 0)
        return STATUS_OK;
    TRY(plan_clause(statement, catalog, (RowSyntax){columns, .name = target->table->name},
                    &target->returning, err));
    if (clauses_read_target(compiled))
        return FAIL_AT(err, columns.items->offset,
                       "a subquery in RETURNING that reads the table being changed is not "
                       "supported; query %s afterwards",
                       target->table->name);
    target_note_reads(target, &target->returning);
    compiled->select.nblocking++; /* for the spool */
    return select_name_columns(compiled);
}

/* ---- Finding the key that an ON CONFLICT names ---- */

/* A term without a COLLATE fits any collation. */
static bool
term_names_part(const Definition *table, const AstExpr *term, const KeyDef *key, uint32_t part)
{
    if (term->kind == AST_COLLATE && term->collation != key->collations[part])
        return false;
    term = skip_collate(term);
    if (key->columns[part] == NO_COLUMN)
        return ast_exprs_match(term, skip_collate(key->terms[part].expr));
    return term->kind == AST_COLUMN &&
           definition_find_column(table, term->column.name) == key->columns[part];
}

/* The terms may come in any order. A WHERE matters only to a partial index. */
static bool
clause_names_key(const Definition *table, const AstUpsert *clause, const KeyDef *key)
{
    if (clause->target.count != key->ncolumns)
        return false;
    if (key->where != NULL &&
        (clause->target_where == NULL || !ast_exprs_match(clause->target_where, key->where)))
        return false;
    for (uint32_t part = 0; part < key->ncolumns; part++) {
        bool is_named = false;

        for (uint32_t i = 0; i < clause->target.count; i++)
            is_named |= term_names_part(table, clause->target.items[i].expr, key, part);
        if (!is_named)
            return false;
    }
    return true;
}

static bool
clause_names_rowid(const Definition *table, const AstUpsert *clause)
{
    const AstExpr *term = clause->target.items->expr;

    return clause->target.count == 1 && term->kind == AST_COLUMN &&
           name_is_rowid(term->column.name) &&
           definition_find_column(table, term->column.name) == NO_COLUMN;
}

/* *found is NULL for a rowid that the statement leaves to the table, since that cannot conflict. */
static Status
find_named_key(Target *target, const AstInsert *insert, uint32_t number, TargetKey **found,
               Error *err)
{
    const AstUpsert *clause = &insert->upserts[number];
    bool names_rowid = clause_names_rowid(target->table, clause);

    *found = NULL;
    for (TargetKey *key = target->keys; key < target->keys + target->nkeys; key++) {
        if (names_rowid ? definition_key_is_rowid(target->table, key->declared)
                        : clause_names_key(target->table, clause, key->declared)) {
            *found = key;
            return STATUS_OK;
        }
    }
    if (names_rowid)
        return STATUS_OK;
    const char *which = "";

    if (insert->nupserts > 1)
        TRY_ALLOC(which,
                  context_printf(target->memory, "%u%s ", number + 1, ordinal_suffix(number + 1)));
    return FAIL_AT(err, clause->offset,
                   "%sON CONFLICT clause does not match any PRIMARY KEY or UNIQUE constraint",
                   which);
}

/* ---- Planning the clauses ---- */

static RowSyntax
upsert_syntax(const Statement *statement, bool has_excluded)
{
    const AstInsert *insert = &statement->syntax->insert;

    return (RowSyntax){.name = insert->alias != NULL ? insert->alias : insert->table.text,
                       .has_excluded = has_excluded};
}

/* A target is never evaluated, but a wrong name in it deserves its own error. */
static Status
check_target_names(Statement *statement, const Catalog *catalog, const AstUpsert *clause,
                   Error *err)
{
    MemoryContext *memory = statement->compiled.memory;
    RowSyntax syntax = upsert_syntax(statement, false);
    RowExprs unused;

    for (uint32_t i = 0; i < clause->target.count; i++)
        TRY(ast_add_result(memory, &syntax.columns, clause->target.items[i].expr));
    TRY(ast_add_result(memory, &syntax.columns, clause->target_where));
    return plan_clause(statement, catalog, syntax, &unused, err);
}

/* Whatever the statement or a constraint asks for, a violation by the update is an ABORT. */
static Status
plan_update(Statement *statement, const Catalog *catalog, const AstUpdate *syntax, Upsert *upsert,
            Error *err)
{
    Compiled *compiled = &statement->compiled;
    RowSyntax values = upsert_syntax(statement, true), where = values;
    Target *insert = compiled->target;

    TRY(target_create(compiled->memory, catalog, &catalog->entries[insert->position],
                      &upsert->update));
    Target *update = upsert->update;

    update->is_update = true;
    update->conflict = CONFLICT_ABORT;
    for (uint32_t i = 0; i < syntax->nassignments; i++) {
        TRY(target_assign(update, syntax->assignments[i].column, i, err));
        TRY(ast_add_result(compiled->memory, &values.columns, syntax->assignments[i].value));
    }
    insert->needs_stored_rowid |= update->needs_stored_rowid;
    TRY(target_plan_rules(update, &compiled->host, catalog, err));
    TRY(ast_add_result(compiled->memory, &where.columns, syntax->where));
    TRY(plan_clause(statement, catalog, values, &upsert->values, err));
    TRY(plan_clause(statement, catalog, where, &upsert->where, err));
    target_note_reads(update, &upsert->values);
    target_note_reads(update, &upsert->where);
    target_note_reads(update, &insert->returning);
    return STATUS_OK;
}

/* Of two clauses for one key the first counts. One without a target takes the other keys. */
static Status
give_keys_to_clause(Statement *statement, const Catalog *catalog, uint32_t number, Error *err)
{
    const AstInsert *insert = &statement->syntax->insert;
    Target *target = statement->compiled.target;
    bool takes_all = insert->upserts[number].target.count == 0;
    TargetKey *named = NULL;

    if (!takes_all) {
        TRY(check_target_names(statement, catalog, &insert->upserts[number], err));
        TRY(find_named_key(target, insert, number, &named, err));
    }
    for (TargetKey *key = target->keys; key < target->keys + target->nkeys; key++)
        if (key->upsert == NULL && (takes_all || key == named))
            key->upsert = &target->upserts[number];
    return STATUS_OK;
}

/* The keys are tested in the order of their clauses, and those without a clause last. */
static Status
order_keys_by_clause(Target *target)
{
    TargetKey *ordered = NULL;
    uint32_t nordered = 0;

    for (uint32_t number = 0; number <= target->nupserts; number++) {
        const Upsert *upsert = number < target->nupserts ? &target->upserts[number] : NULL;

        for (uint32_t i = 0; i < target->nkeys; i++)
            if (target->keys[i].upsert == upsert)
                TRY_APPEND(ordered, nordered, target->keys[i], target->memory);
    }
    target->keys = ordered;
    return STATUS_OK;
}

Status
upserts_compile(Statement *statement, const Catalog *catalog, bool inserts_one_row, Error *err)
{
    const AstInsert *insert = &statement->syntax->insert;
    Compiled *compiled = &statement->compiled;
    Target *target = compiled->target;
    bool updates = false;

    if (insert->nupserts == 0)
        return STATUS_OK;
    target->nupserts = insert->nupserts;
    TRY_NEW_ARRAY(target->upserts, target->nupserts, compiled->memory);
    for (uint32_t i = 0; i < insert->nupserts; i++) {
        const AstUpsert *clause = &insert->upserts[i];

        TRY(give_keys_to_clause(statement, catalog, i, err));
        if (clause->update.nassignments == 0)
            continue;
        updates = true;
        TRY(plan_update(statement, catalog, &clause->update, &target->upserts[i], err));
        if (!inserts_one_row && clauses_read_target(compiled))
            return FAIL_AT(err, clause->offset,
                           "a subquery in DO UPDATE that reads the table being changed is not "
                           "supported, unless VALUES has a single row");
    }
    compiled->select.nblocking += updates ? 2 : 0; /* for the patches and the old rows */
    return order_keys_by_clause(target);
}
