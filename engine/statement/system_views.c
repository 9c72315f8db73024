/*
 * The views that nobody created: those of the schema here, and those of engine/views/. To the
 * planner each is a table, which is filled when a statement that reads it starts.
 */
#include "engine/statement/schema.h"

#define SCHEMA_COLUMNS "(type TEXT, name TEXT, tbl_name TEXT, rootpage INT, sql TEXT)"

enum { MAIN_SCHEMA, MAIN_MASTER, TEMP_SCHEMA, TEMP_MASTER, TABLES, NSCHEMA_VIEWS };

static const EngineView SCHEMA_VIEWS[NSCHEMA_VIEWS] = {
    {"sqlite_schema", "CREATE TABLE sqlite_schema" SCHEMA_COLUMNS, NULL},
    {"sqlite_master", "CREATE TABLE sqlite_master" SCHEMA_COLUMNS, NULL},
    {"sqlite_temp_schema", "CREATE TABLE sqlite_temp_schema" SCHEMA_COLUMNS, NULL},
    {"sqlite_temp_master", "CREATE TABLE sqlite_temp_master" SCHEMA_COLUMNS, NULL},
    {"sheaf_tables",
     "CREATE TABLE sheaf_tables(name TEXT, schema TEXT, columns INT, rows INT, size_bytes INT)",
     NULL},
};

static const EngineView *
view_at(uint32_t index)
{
    return index < NSCHEMA_VIEWS ? &SCHEMA_VIEWS[index] : engine_view_at(index - NSCHEMA_VIEWS);
}

/* temp.sqlite_schema is sqlite_temp_schema. */
static const char *
view_name(AstObjectName name)
{
    if (name.schema == AST_SCHEMA_TEMP &&
        (name_equal(name.text, "sqlite_schema") || name_equal(name.text, "sqlite_master")))
        return "sqlite_temp_schema";
    return name.text;
}

const Definition *
system_view_find(void *argument, AstObjectName typed)
{
    Connection *connection = argument;
    const char *name = view_name(typed);
    const EngineView *view;

    for (uint32_t i = 0; (view = view_at(i)) != NULL; i++) {
        Definition **cached = &connection->system_views[i];
        Error unreported;

        assert(i < MAX_SYSTEM_VIEWS);
        if (!name_equal(view->name, name))
            continue;
        if (*cached == NULL &&
            definition_create(
                connection->memory,
                &(DefinitionSource){view->sql, .temporary = name_starts_with(name, "sqlite_temp_")},
                cached, &unreported) != STATUS_OK)
            connection->lacked_memory = true;
        return *cached;
    }
    return NULL;
}

static Status
append_row(void *table, const Value *row, Error *err)
{
    (void)err;
    return table_append_row(table, row);
}

/* SQLite lists the index behind each key, and scripts that count indexes expect them. */
static Status
list_key_indexes(const Definition *table, MemoryContext *memory, Table **rows)
{
    uint32_t number = 0;

    for (uint32_t i = 0; i < table->nkeys; i++) {
        const char *name;

        if (definition_key_is_rowid(table, &table->keys[i]))
            continue;
        TRY_ALLOC(name, context_printf(memory, "sqlite_autoindex_%s_%u", table->name, ++number));
        Value row[] = {value_from_string("index"), value_from_string(name),
                       value_from_string(table->name), value_integer(0), value_null()};

        if (table->has_rowid || !table->keys[i].primary)
            TRY(table_append_row(rows, row));
    }
    return STATUS_OK;
}

static Status
list_schema(const Catalog *catalog, bool temporary, MemoryContext *memory, Table **rows)
{
    for (uint32_t i = 0; i < catalog->nentries; i++) {
        const Definition *object = catalog->entries[i].definition;
        const Definition *table = object;

        if (object->temporary != temporary)
            continue;
        if (object->kind == OBJECT_INDEX)
            table = catalog_table_of(catalog, object);
        Value row[] = {value_from_string(schema_kind_name(object->kind)),
                       value_from_string(object->name), value_from_string(table->name),
                       value_integer(0), value_from_string(object->sql)};

        TRY(table_append_row(rows, row));
        if (object->kind == OBJECT_TABLE)
            TRY(list_key_indexes(object, memory, rows));
    }
    return STATUS_OK;
}

static Status
list_tables(const Catalog *catalog, Table **rows)
{
    for (uint32_t i = 0; i < catalog->nentries; i++) {
        const Definition *table = catalog->entries[i].definition;
        const Table *data = catalog->entries[i].data;

        if (data == NULL)
            continue;
        Value row[] = {
            value_from_string(table->name), value_from_string(table->temporary ? "temp" : "main"),
            value_integer(table->ncolumns),
            table_is_damaged(data) ? value_null() : value_integer((int64_t)table_row_count(data)),
            value_integer((int64_t)table_size_bytes(data))};

        TRY(table_append_row(rows, row));
    }
    return STATUS_OK;
}

static void
release_rows(void *table)
{
    table_release(*(Table **)table);
}

Status
system_view_fill(Statement *statement, const Definition *view, Table **table, Error *err)
{
    Connection *connection = statement->connection;
    MemoryContext *memory = statement->run.query.memory;
    uint32_t index = 0;

    while (connection->system_views[index] != view)
        index++;
    TRY(table_create(connection->database->dsm, view->ncolumns, table));
    TRY(context_defer(memory, release_rows, table));
    if (index == TABLES)
        return list_tables(statement->run.snapshot, table);
    if (index < NSCHEMA_VIEWS)
        return list_schema(statement->run.snapshot, index >= TEMP_SCHEMA, memory, table);
    ViewRequest request = {&connection->settings, &connection->counters, memory, append_row, table};

    return view_at(index)->scan(&request, err);
}
