/*
 * A record has a table's columns in the order of their declaration, with these exceptions. An
 * INTEGER PRIMARY KEY is the rowid, and its field is NULL. A virtual generated column has no field.
 * A WITHOUT ROWID table puts its key first.
 */
#include "storage/formats/sqlite/layout.h"

/* The columns of the pragmas' answers. */
enum { INFO_NAME = 1, INFO_TYPE, INFO_NOT_NULL, INFO_DEFAULT, INFO_KEY_POSITION, INFO_HIDDEN };
enum { INDEX_INFO_COLUMN = 1 };
enum { INDEX_LIST_NAME = 1, INDEX_LIST_ORIGIN = 3 };
enum { TABLE_LIST_STRICT = 5 };

/* What INFO_HIDDEN says of a column. */
enum { HIDDEN_VIRTUAL = 2 };

static Status
find_root(SqliteConnection *connection, SqliteLayout *layout, MemoryContext *memory, Error *err)
{
    const char *name = layout->name;
    DatabaseAnswer answer;

    if (ascii_is_word(name, strlen(name), "sqlite_schema") ||
        ascii_is_word(name, strlen(name), "sqlite_master")) {
        layout->name = "sqlite_master";
        layout->root = 1;
        return STATUS_OK;
    }
    TRY(sqlite_ask(connection, memory, &answer, err,
                   "SELECT CAST(rootpage AS INTEGER) FROM sqlite_master "
                   "WHERE type = 'table' AND name = %Q COLLATE NOCASE AND rootpage > 0",
                   name));
    if (answer.nrows == 0)
        return FAIL(err, STATUS_ERROR, "no such table: %.200s", name);
    layout->root = (uint32_t)answer.values[0].integer;
    return STATUS_OK;
}

/* In a STRICT table ANY converts nothing. Elsewhere it is an unknown name, and so NUMERIC. */
static Status
find_affinity(SqliteConnection *connection, const SqliteLayout *layout, SourceColumn *column,
              MemoryContext *memory, Error *err)
{
    const char *type = column->declared_type;
    DatabaseAnswer list;

    column->affinity = affinity_of_type_name(type, strlen(type));
    if (!ascii_is_word(type, strlen(type), "any"))
        return STATUS_OK;
    TRY(sqlite_ask(connection, memory, &list, err, "PRAGMA main.table_list(%Q)", layout->name));
    if (list.nrows > 0 && list.values[TABLE_LIST_STRICT].integer != 0)
        column->affinity = AFFINITY_BLOB;
    return STATUS_OK;
}

static Status
find_collation(SqliteConnection *connection, const char *table, const char *column,
               MemoryContext *memory, const char **collation, Error *err)
{
    Status status = STATUS_OK;
    const char *name;

    pthread_mutex_lock(&connection->lock);
    if (connection->library->table_column_metadata(connection->handle, "main", table, column, NULL,
                                                   &name, NULL, NULL, NULL) != SQLITE_OK)
        status = sqlite_fail(connection, err);
    else if ((*collation = context_copy_text(memory, name, strlen(name))) == NULL)
        status = STATUS_NO_MEMORY;
    pthread_mutex_unlock(&connection->lock);
    return status;
}

/* Whatever its declared type, a column may hold a value of any type. */
static Status
describe_columns(SqliteConnection *connection, SqliteLayout *layout, const DatabaseAnswer *info,
                 MemoryContext *memory, Error *err)
{
    uint32_t nfields = 0;

    TRY_NEW_ARRAY(layout->columns, info->nrows + 1, memory);
    TRY_NEW_ARRAY(layout->declared, info->nrows + 1, memory);
    TRY_NEW_ARRAY(layout->positions, info->nrows + 1, memory);
    TRY_NEW_ARRAY(layout->mean_bytes, info->nrows + 1, memory);
    layout->ncolumns = info->nrows;
    for (uint32_t i = 0; i < info->nrows; i++) {
        const Value *row = answer_row(info, i);
        SourceColumn *column = &layout->columns[i];

        *column =
            (SourceColumn){row[INFO_NAME].bytes, MAY_BE_ANY, .declared_type = row[INFO_TYPE].bytes};
        layout->declared[i] = (DatabaseColumn){
            .default_sql = answer_text(row[INFO_DEFAULT]),
            .not_null = row[INFO_NOT_NULL].integer != 0,
            .key_position = (uint32_t)row[INFO_KEY_POSITION].integer,
        };
        layout->positions[i] =
            row[INFO_HIDDEN].integer == HIDDEN_VIRTUAL ? POSITION_COMPUTED : nfields++;
        TRY(find_affinity(connection, layout, column, memory, err));
        TRY(find_collation(connection, layout->name, column->name, memory,
                           &layout->declared[i].collation, err));
    }
    return STATUS_OK;
}

static Status
find_key_index(SqliteConnection *connection, SqliteLayout *layout, MemoryContext *memory,
               Error *err)
{
    DatabaseAnswer list;

    TRY(sqlite_ask(connection, memory, &list, err, "PRAGMA main.index_list(%Q)", layout->name));
    for (uint32_t i = 0; i < list.nrows; i++) {
        if (strcmp(answer_row(&list, i)[INDEX_LIST_ORIGIN].bytes, "pk") == 0)
            layout->key_index = answer_row(&list, i)[INDEX_LIST_NAME].bytes;
    }
    return STATUS_OK;
}

/* A primary key that has no index is the rowid. */
static void
add_rowid(SqliteLayout *layout, DatabaseTable *table)
{
    for (uint32_t i = 0; i < layout->ncolumns && layout->key_index == NULL; i++) {
        if (layout->declared[i].key_position != 0) {
            layout->positions[i] = POSITION_ROWID;
            layout->columns[i].types = MAY_BE_INTEGER;
            table->key_is_rowid = true;
        }
    }
    layout->key_index = NULL;
    layout->positions[layout->ncolumns] = POSITION_ROWID;
    layout->columns[layout->ncolumns++] = (SourceColumn){
        "rowid", MAY_BE_INTEGER, SOURCE_COLUMN_ROWID, "INTEGER", .affinity = AFFINITY_INTEGER};
}

Status
layout_read(SqliteSnapshot *snapshot, const char *name, MemoryContext *memory, DatabaseTable *table,
            SqliteLayout **read, Error *err)
{
    SqliteConnection *connection = snapshot->connection;
    DatabaseAnswer info, key;
    SqliteLayout *layout;

    TRY_NEW(layout, memory);
    layout->schema_version = snapshot->base.schema_version;
    TRY_ALLOC(layout->name, context_copy_text(memory, name, strlen(name)));
    TRY(find_root(connection, layout, memory, err));
    TRY(sqlite_ask(connection, memory, &info, err, "PRAGMA main.table_xinfo(%Q)", layout->name));
    if (info.nrows == 0)
        return FAIL(err, STATUS_ERROR,
                    "cannot read %.200s: libsqlite3 %s cannot parse its definition, which a newer "
                    "one may have written",
                    name, connection->library->libversion());
    TRY(describe_columns(connection, layout, &info, memory, err));
    TRY(find_key_index(connection, layout, memory, err));

    /* Asked about a table, this lists the fields of its records if it is WITHOUT ROWID. */
    TRY(sqlite_ask(connection, memory, &key, err, "PRAGMA main.index_xinfo(%Q)", layout->name));
    for (uint32_t i = 0; i < key.nrows; i++) {
        uint64_t column = (uint64_t)answer_row(&key, i)[INDEX_INFO_COLUMN].integer;

        if (column < layout->ncolumns)
            layout->positions[column] = i;
    }
    layout->has_rowid = key.nrows == 0;
    *table = (DatabaseTable){NULL, info.nrows, layout->declared, .has_rowid = layout->has_rowid};
    if (layout->has_rowid)
        add_rowid(layout, table);
    *read = layout;
    return STATUS_OK;
}

Status
layout_list_stored(const SqliteLayout *layout, const bool *is_wanted, MemoryContext *memory,
                   StoredColumns *stored)
{
    stored->count = 0;
    TRY_NEW_DIRTY(stored->columns, layout->ncolumns, memory);
    TRY_NEW_DIRTY(stored->positions, layout->ncolumns, memory);
    for (uint32_t column = 0; column < layout->ncolumns; column++) {
        uint32_t position = layout->positions[column], at = stored->count;

        if (position >= POSITION_ROWID || (is_wanted != NULL && !is_wanted[column]))
            continue;

        /* This is an insertion sort, since only a key's columns can be out of order. */
        for (; at > 0 && stored->positions[at - 1] > position; at--) {
            stored->columns[at] = stored->columns[at - 1];
            stored->positions[at] = stored->positions[at - 1];
        }
        stored->columns[at] = column;
        stored->positions[at] = position;
        stored->count++;
    }
    return STATUS_OK;
}

static Status
add_column_to_old_row(const SqliteLayout *layout, uint32_t column, MemoryContext *scratch,
                      Value *value, Error *err)
{
    static const char *const TYPES[] = {
        [AFFINITY_BLOB] = "BLOB",       [AFFINITY_TEXT] = "TEXT", [AFFINITY_NUMERIC] = "NUMERIC",
        [AFFINITY_INTEGER] = "INTEGER", [AFFINITY_REAL] = "REAL",
    };
    const SqliteConnection *file = layout->snapshot->connection;
    const char *type = TYPES[layout->columns[column].affinity];
    const char *sql = layout->declared[column].default_sql;
    SqliteConnection *trial;
    DatabaseAnswer answer;

    TRY(sqlite_connect(file->library, NULL, file->name, scratch, &trial, err));
    TRY(sqlite_ask(trial, scratch, &answer, err, "CREATE TABLE t AS SELECT 1 AS a"));

    /* The pragma drops the brackets around an expression. A bare word must not get any. */
    if (sqlite_ask(trial, scratch, &answer, err, "ALTER TABLE t ADD b %s DEFAULT (%s\n)", type,
                   sql) != STATUS_OK)
        TRY(sqlite_ask(trial, scratch, &answer, err, "ALTER TABLE t ADD b %s DEFAULT %s", type,
                       sql));
    error_clear(err);
    TRY(sqlite_ask(trial, scratch, &answer, err, "SELECT b FROM t"));
    *value = answer.values[0];
    return STATUS_OK;
}

/*
 * It is the column's default, but not quite as an INSERT would give it: with TEXT DEFAULT 1.50, an
 * old row has '1.50' and a new one '1.5'. So SQLite is asked, by adding such a column in memory.
 */
Status
layout_find_absent_value(const SqliteLayout *layout, uint32_t column, MemoryContext *memory,
                         Value *value, Error *err)
{
    MemoryContext *scratch;

    *value = value_null();
    if (layout->declared[column].default_sql == NULL)
        return STATUS_OK;
    TRY_ALLOC(scratch, context_create(memory, CONTEXT_BUMP, "default value"));
    TRY(add_column_to_old_row(layout, column, scratch, value, err));
    TRY(value_keep(value, memory));
    context_delete(scratch);
    return STATUS_OK;
}
