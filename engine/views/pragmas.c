/*
 * The pragmas that describe the schema. Each is a table function, and PRAGMA s.table_info(t) is
 * planned as SELECT * FROM pragma_table_info('t', 's'). As in SQLite, a name that is not found
 * gives no rows. A SQLite file is asked about its own objects, and its answers are passed on.
 */
#include "engine/views/views.h"

#include "engine/planner/planner.h"

static bool
wants_schema(const ViewRequest *request, const char *schema)
{
    return request->schema == NULL || name_equal(request->schema, schema);
}

static const Definition *
find_object(const ViewRequest *request)
{
    const CatalogEntry *entry = catalog_find(request->snapshot, request->schema, request->argument);

    return entry != NULL ? entry->definition : NULL;
}

static Status
ask_file(ViewRequest *request, const char *schema)
{
    DatabaseAnswer answer;

    TRY(attachment_read_pragma(connection_find(request->connection, schema), request->pragma,
                               request->argument, request->scratch, &answer, request->err));
    for (uint32_t i = 0; i < answer.nrows && answer.ncolumns == request->ncolumns; i++)
        TRY(view_add_row(request, answer.values + (size_t)i * answer.ncolumns));
    return STATUS_OK;
}

/* ---- Columns */

/* SQLite shows its six standard types in capitals, however they were typed. */
static Value
shown_type(const char *declared)
{
    static const char STANDARD[][8] = {"ANY", "BLOB", "INT", "INTEGER", "REAL", "TEXT"};

    for (size_t i = 0; i < LENGTH_OF(STANDARD); i++)
        if (name_equal(declared, STANDARD[i]))
            return value_from_string(STANDARD[i]);
    return value_from_string(declared);
}

/* The last cell is table_xinfo's `hidden`. view_add_row() takes only one for each column. */
#define XINFO_COLUMNS 7

enum { HIDDEN_VIRTUAL = 2, HIDDEN_STORED = 3 };

static Status
list_table_columns(ViewRequest *request, const Definition *table)
{
    const KeyDef *primary = definition_primary_key(table);
    int64_t nlisted = 0;

    for (uint32_t i = 0; i < table->ncolumns; i++) {
        const ColumnDef *column = &table->columns[i];
        uint32_t place_in_key = primary != NULL ? primary->ncolumns : 0;
        int hidden = column->is_virtual ? HIDDEN_VIRTUAL : HIDDEN_STORED;

        if (column->generated != NULL && request->ncolumns < XINFO_COLUMNS)
            continue;
        while (place_in_key > 0 && primary->columns[place_in_key - 1] != i)
            place_in_key--;
        Value row[] = {value_integer(nlisted++),
                       value_from_string(column->name),
                       shown_type(column->declared_type),
                       value_integer(column->not_null),
                       value_from_string(table->syntax->table.columns[i].default_source),
                       value_integer(place_in_key),
                       value_integer(column->generated != NULL ? hidden : 0)};

        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

/* Only planning tells a view's columns. */
static Status
plan_view(const ViewRequest *request, const Definition *view, PlannedSelect *planned)
{
    AstSource source = {.offset = NO_OFFSET, .name = {view->name, NO_OFFSET, view->schema}};
    AstSelect *select;

    TRY(ast_select_all(request->scratch, source, &select));
    return plan_select(request->planning, select, planned, request->err);
}

/* A column of a view keeps its declared type only if it has that type's affinity. */
static Value
view_column_type(const ResultColumn *column)
{
    static const char NAMES[][5] = {[AFFINITY_BLOB] = "BLOB",
                                    [AFFINITY_TEXT] = "TEXT",
                                    [AFFINITY_NUMERIC] = "NUM",
                                    [AFFINITY_INTEGER] = "INT",
                                    [AFFINITY_REAL] = "REAL"};
    const char *type = column->declared_type;

    if (type != NULL && affinity_of_type_name(type, strlen(type)) == column->affinity)
        return shown_type(type);
    return value_from_string(NAMES[column->affinity]);
}

static Status
list_view_columns(ViewRequest *request, const Definition *view)
{
    PlannedSelect planned;

    TRY(plan_view(request, view, &planned));
    for (uint32_t i = 0; i < planned.ncolumns; i++) {
        Value row[] = {value_integer(i),
                       value_from_string(planned.columns[i].table_name),
                       view_column_type(&planned.columns[i]),
                       value_integer(0),
                       value_null(),
                       value_integer(0),
                       value_integer(0)};

        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

Status
pragma_table_info(ViewRequest *request)
{
    const Definition *found = find_object(request);

    if (found == NULL)
        found = system_view_find(request->connection,
                                 (AstObjectName){request->argument, .schema = request->schema});
    if (found == NULL)
        return STATUS_OK;
    if (found->listed != NULL)
        return ask_file(request, found->schema);
    return (found->kind == OBJECT_VIEW ? list_view_columns : list_table_columns)(request, found);
}

/* ---- Indexes */

typedef struct IndexFacts {
    const char *name;
    AstOrder terms;
    const char *origin; /* c for CREATE INDEX, u for UNIQUE, and pk for PRIMARY KEY */
    bool is_unique, is_partial;
} IndexFacts;

typedef struct IndexList {
    IndexFacts *items;
    uint32_t count;
} IndexList;

/* In the order of their creation. */
static Status
find_indexes(const ViewRequest *request, const Definition *table, IndexList *list)
{
    *list = (IndexList){0};
    for (const KeyDef *key = table->keys; key < table->keys + table->nkeys; key++) {
        IndexFacts facts = {.terms = {(AstOrderTerm *)key->terms, key->ncolumns},
                            .origin = key->primary ? "pk" : "u",
                            .is_unique = true};

        if (definition_key_is_rowid(table, key))
            continue;
        TRY_ALLOC(facts.name, key_index_name(request->scratch, table, list->count + 1));
        TRY_APPEND(list->items, list->count, facts, request->scratch);
    }
    for (uint32_t i = 0; i < request->snapshot->nentries; i++) {
        const Definition *index = request->snapshot->entries[i].definition;

        if (!definition_is_index_of(index, table))
            continue;
        IndexFacts facts = {index->name, index->syntax->index.columns, "c",
                            index->syntax->index.unique, index->syntax->index.where != NULL};

        TRY_APPEND(list->items, list->count, facts, request->scratch);
    }
    return STATUS_OK;
}

Status
pragma_index_list(ViewRequest *request)
{
    const Definition *table = find_object(request);
    IndexList list;

    if (table == NULL || table->kind != OBJECT_TABLE)
        return STATUS_OK;
    if (table->listed != NULL)
        return ask_file(request, table->schema);
    TRY(find_indexes(request, table, &list));
    for (uint32_t i = 0; i < list.count; i++) {
        const IndexFacts *index = &list.items[list.count - 1 - i];
        Value row[] = {value_integer(i), value_from_string(index->name),
                       value_integer(index->is_unique), value_from_string(index->origin),
                       value_integer(index->is_partial)};

        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

/* What SQLite gives for the column of a term that is an expression. */
#define EXPRESSION_COLUMN (-2)

static Status
list_index_terms(ViewRequest *request, const Definition *table, AstOrder terms)
{
    for (uint32_t i = 0; i < terms.count; i++) {
        Value row[] = {value_integer(i), value_integer(EXPRESSION_COLUMN), value_null()};
        uint32_t column;

        TRY(definition_key_column(table, terms.items[i].expr, &column, request->err));
        if (column != NO_COLUMN) {
            row[1] = value_integer(column);
            row[2] = value_from_string(table->columns[column].name);
        }
        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

/* A key's index has no entry in the catalogue. That of a table without rowids has two names. */
static Status
describe_if_key_of(ViewRequest *request, const Definition *table)
{
    bool names_table = !table->has_rowid && name_equal(table->name, request->argument);
    IndexList list;

    if (!names_table && strcasestr(request->argument, table->name) == NULL)
        return STATUS_OK;
    TRY(find_indexes(request, table, &list));
    for (uint32_t i = 0; i < list.count; i++)
        if (names_table ? strcmp(list.items[i].origin, "pk") == 0
                        : name_equal(list.items[i].name, request->argument))
            return list_index_terms(request, table, list.items[i].terms);
    return STATUS_OK;
}

Status
pragma_index_info(ViewRequest *request)
{
    const Catalog *catalog = request->snapshot;
    const Definition *found = find_object(request);

    if (found != NULL && found->listed != NULL)
        return ask_file(request, found->schema);
    if (found != NULL && found->kind == OBJECT_INDEX)
        return list_index_terms(request, catalog_table_of(catalog, found),
                                found->syntax->index.columns);
    for (uint32_t i = 0; i < catalog->nentries && request->ncells == 0; i++)
        if (catalog->entries[i].data != NULL &&
            wants_schema(request, catalog->entries[i].definition->schema))
            TRY(describe_if_key_of(request, catalog->entries[i].definition));
    for (uint32_t i = 0; i < catalog->nparts && request->ncells == 0; i++)
        if (catalog->parts[i].listing != NULL && wants_schema(request, catalog->parts[i].schema))
            TRY(ask_file(request, catalog->parts[i].schema));
    return STATUS_OK;
}

/* ---- Foreign keys */

static Status
list_foreign_key(ViewRequest *request, const Definition *table, const AstConstraint *key,
                 int64_t id)
{
    for (uint32_t i = 0; i < key->columns.count; i++) {
        const char *to = i < key->parent_columns.count ? key->parent_columns.items[i].text : NULL;
        uint32_t from;

        TRY(definition_key_column(table, key->columns.items[i].expr, &from, request->err));
        Value row[] = {value_integer(id),
                       value_integer(i),
                       value_from_string(key->parent.text),
                       value_from_string(table->columns[from].name),
                       value_from_string(to),
                       value_from_string(key->on_update),
                       value_from_string(key->on_delete),
                       value_from_string("NONE")};

        TRY(view_add_row(request, row));
    }
    return STATUS_OK;
}

/* SQLite numbers them from the last. */
Status
pragma_foreign_key_list(ViewRequest *request)
{
    const Definition *table = find_object(request);
    int64_t id = 0;

    if (table == NULL || table->kind != OBJECT_TABLE)
        return STATUS_OK;
    if (table->listed != NULL)
        return ask_file(request, table->schema);
    for (uint32_t i = table->syntax->table.nconstraints; i-- > 0;)
        if (table->syntax->table.constraints[i].kind == AST_FOREIGN_KEY)
            TRY(list_foreign_key(request, table, &table->syntax->table.constraints[i], id++));
    return STATUS_OK;
}

/* ---- Tables and databases */

/* A view that cannot be planned has no columns, and does not keep the others from being listed. */
static Status
list_relation(ViewRequest *request, const char *schema, const char *name, const Definition *object)
{
    PlannedSelect planned = {.ncolumns = object->ncolumns};

    if (object->kind == OBJECT_VIEW) {
        Status status = plan_view(request, object, &planned);

        if (status != STATUS_ERROR)
            TRY(status);
        error_clear(request->err);
        planned.ncolumns = status == STATUS_OK ? planned.ncolumns : 0;
    }
    Value row[] = {value_from_string(schema),
                   value_from_string(name),
                   value_from_string(object_kind_name(object->kind)),
                   value_integer(planned.ncolumns),
                   value_integer(object->syntax->table.without_rowid),
                   value_integer(object->syntax->table.strict)};

    return view_add_row(request, row);
}

static bool
wants_name(const ViewRequest *request, const char *name)
{
    return request->argument == NULL || name_equal(request->argument, name);
}

static Status
list_own_relations(ViewRequest *request, const char *schema)
{
    const char *name = schema_is_temp(schema) ? "sqlite_temp_schema" : "sqlite_schema";
    const char *old_name = schema_is_temp(schema) ? "sqlite_temp_master" : "sqlite_master";
    const Definition *object;

    for (uint32_t i = request->snapshot->nentries; i-- > 0;) {
        object = request->snapshot->entries[i].definition;
        if (object->kind != OBJECT_INDEX && name_equal(object->schema, schema) &&
            wants_name(request, object->name))
            TRY(list_relation(request, schema, object->name, object));
    }
    if (!wants_name(request, old_name))
        return STATUS_OK;
    TRY_ALLOC(object, system_view_find(request->connection, (AstObjectName){.text = name}));
    return list_relation(request, schema, name, object);
}

/* The file calls itself main. */
static Status
list_relations_of_file(ViewRequest *request, const char *schema)
{
    uint32_t first = request->ncells;

    TRY(ask_file(request, schema));
    for (uint32_t i = first; i < request->ncells; i += request->ncolumns)
        request->cells[i] = value_from_string(schema);
    return STATUS_OK;
}

/* As in SQLite, temp has the number 1, even if it is NULL because nothing has used it yet. */
static uint32_t
number_databases(const Connection *connection, const Attachment *numbered[MAX_SCHEMAS])
{
    uint32_t count = 2;

    numbered[0] = connection->attached;
    numbered[1] = connection_find(connection, SCHEMA_TEMP);
    for (uint32_t i = 1; i < connection->nattached; i++)
        if (&connection->attached[i] != numbered[1])
            numbered[count++] = &connection->attached[i];
    return count;
}

Status
pragma_table_list(ViewRequest *request)
{
    const Attachment *numbered[MAX_SCHEMAS];
    uint32_t count = number_databases(request->connection, numbered);

    for (uint32_t i = 0; i < count; i++) {
        const char *schema = numbered[i] != NULL ? numbered[i]->schema->name : SCHEMA_TEMP;
        const CatalogPart *part = catalog_part(request->snapshot, schema);
        bool is_file = part != NULL && part->listing != NULL;

        if (wants_schema(request, schema))
            TRY((is_file ? list_relations_of_file : list_own_relations)(request, schema));
    }
    return STATUS_OK;
}

Status
pragma_database_list(ViewRequest *request)
{
    const Attachment *numbered[MAX_SCHEMAS];
    uint32_t count = number_databases(request->connection, numbered);

    for (uint32_t i = 0; i < count; i++) {
        if (numbered[i] == NULL)
            continue;
        const Schema *schema = numbered[i]->schema;

        TRY(view_add_row(request, (Value[]){value_integer(i), value_from_string(schema->name),
                                            value_from_string(schema->path)}));
    }
    return STATUS_OK;
}
