/* Copies from sheaf to SQLite; see mirror.h. */
#include "repl/check/mirror.h"

#include <strings.h>

#include "repl/base/lexeme.h"
#include "repl/base/schemas.h"
#include "repl/check/translate.h"

enum { OBJECT_TYPE, OBJECT_NAME, OBJECT_SQL };

static void
bind_cell(sqlite3_stmt *insert, int index, AnswerCell cell)
{
    if (cell.type == SHEAF_INTEGER)
        sqlite3_bind_int64(insert, index, cell.integer);
    else if (cell.type == SHEAF_FLOAT)
        sqlite3_bind_double(insert, index, cell.real);
    else if (cell.type == SHEAF_TEXT)
        sqlite3_bind_text(insert, index, cell.bytes, (int)cell.length, SQLITE_STATIC);
    else if (cell.type == SHEAF_BLOB)
        sqlite3_bind_blob(insert, index, cell.bytes, (int)cell.length, SQLITE_STATIC);
    else
        sqlite3_bind_null(insert, index);
}

/* The rowid goes along, where the table has one. */
static sheaf_stmt *
prepare_select(sheaf *db, const char *table, bool *has_rowid)
{
    Buffer sql = {0};
    sheaf_stmt *select = NULL;

    for (int attempt = 0; attempt < 2 && !select; attempt++) {
        *has_rowid = attempt == 0;
        buffer_truncate(&sql, 0);
        buffer_put(&sql, *has_rowid ? "SELECT _rowid_, " : "SELECT ");
        append_inserted_columns(db, table, &sql);
        buffer_printf(&sql, " FROM %s", table);
        sheaf_prepare(db, sql.bytes, -1, &select, NULL);
    }
    buffer_free(&sql);
    return select;
}

static sqlite3_stmt *
prepare_insert(Reference *reference, const char *table, sheaf_stmt *select, bool has_rowid)
{
    int ncolumns = sheaf_column_count(select);
    Buffer sql = {0};
    sqlite3_stmt *insert = NULL;

    if (!reference_do(reference, "DELETE FROM %s", table))
        return NULL;
    buffer_printf(&sql, "INSERT INTO %s (", table);
    for (int i = 0; i < ncolumns; i++) {
        const char *name = i == 0 && has_rowid ? "_rowid_" : sheaf_column_name(select, i);

        buffer_quote(&sql, '"', name, strlen(name));
        buffer_put(&sql, i + 1 < ncolumns ? ", " : ") VALUES (?");
    }
    buffer_repeat(&sql, ", ?", ncolumns - 1);
    buffer_put(&sql, ")");
    sqlite3_prepare_v2(reference->db, sql.bytes, -1, &insert, NULL);
    buffer_free(&sql);
    return insert;
}

/* NULL, or why the copy failed. */
static const char *
copy_rows(Reference *reference, sheaf *db, sheaf_stmt *select, sqlite3_stmt *insert)
{
    int ncolumns = sheaf_column_count(select);
    int code;

    while ((code = sheaf_step(select)) == SHEAF_ROW) {
        for (int i = 0; i < ncolumns; i++)
            bind_cell(insert, i + 1, cell_read(select, i));
        if (sqlite3_step(insert) != SQLITE_DONE)
            return sqlite3_errmsg(reference->db);
        sqlite3_reset(insert);
    }
    return code == SHEAF_DONE ? NULL : sheaf_errmsg(db);
}

bool
mirror_rows(Reference *reference, sheaf *db, const char *table, Buffer *error)
{
    bool has_rowid;
    sheaf_stmt *select = prepare_select(db, table, &has_rowid);

    reference_do(reference, "SAVEPOINT mirror");

    sqlite3_stmt *insert = select ? prepare_insert(reference, table, select, has_rowid) : NULL;
    const char *failure = !select   ? sheaf_errmsg(db)
                          : !insert ? sqlite3_errmsg(reference->db)
                                    : copy_rows(reference, db, select, insert);

    if (failure)
        buffer_printf(error, "table %s: %s", table, failure);
    sqlite3_finalize(insert);
    sheaf_finalize(select);
    reference_do(reference, "RELEASE mirror");
    return !failure;
}

/* Objects and schemas alike have their name in the second column. */
static bool
is_listed(const Answer *list, const char *name)
{
    for (size_t i = 0; i < list->nrows; i++) {
        if (strcasecmp(cell_text(answer_row(list, i)[1]), name) == 0)
            return true;
    }
    return false;
}

static Buffer
qualified_name(const char *schema, const char *name)
{
    Buffer text = {0};

    buffer_quote(&text, '"', schema, strlen(schema));
    buffer_put(&text, ".");
    buffer_quote(&text, '"', name, strlen(name));
    return text;
}

static bool
create_object(Reference *reference, sheaf *db, const char *schema, const AnswerCell *object,
              Buffer *error)
{
    const char *type = cell_text(object[OBJECT_TYPE]);
    Buffer sql = {0}, translated = {0};
    Buffer name = qualified_name(schema, cell_text(object[OBJECT_NAME]));

    schema_append_create(&sql, cell_text(object[OBJECT_SQL]), schema);

    Answer answer = translate_and_run(reference, sql.bytes, &translated);
    bool is_copied = !answer.error;

    /* A view in words that SQLite lacks stays out, and the queries on it go unchecked. */
    if (strcmp(type, "view") == 0)
        is_copied = true;
    else if (answer.error)
        buffer_printf(error, "%s: %s", name.bytes, answer.error);
    else if (strcmp(type, "table") == 0)
        is_copied = mirror_rows(reference, db, name.bytes, error);
    answer_free(&answer);
    buffer_free(&sql);
    buffer_free(&translated);
    buffer_free(&name);
    return is_copied;
}

/* AUTOINCREMENT remembers keys whose rows are gone. */
static bool
mirror_sequences(Reference *reference, sheaf *db, const char *schema, Buffer *error)
{
    Buffer name = qualified_name(schema, "sqlite_sequence");
    bool is_copied = !reference_do(reference, "SELECT 1 FROM %s", name.bytes) ||
                     mirror_rows(reference, db, name.bytes, error);

    buffer_free(&name);
    return is_copied;
}

static bool
mirror_objects(Reference *reference, sheaf *db, const char *schema, Buffer *error)
{
    Buffer sql = {0}, catalogue = qualified_name(schema, "sqlite_schema");

    buffer_printf(&sql,
                  "SELECT type, name, sql FROM %s "
                  "WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite!_%%' ESCAPE '!'",
                  catalogue.bytes);

    Answer ours = answer_of(db, sql.bytes, NULL);
    Answer theirs = reference_run(reference, sql.bytes, ALL_ROWS);
    bool is_copied = !ours.error && !theirs.error;

    if (!is_copied)
        buffer_put(error, ours.error ? ours.error : theirs.error);
    for (size_t i = 0; is_copied && i < theirs.nrows; i++) {
        const AnswerCell *object = answer_row(&theirs, i);

        if (!is_listed(&ours, cell_text(object[OBJECT_NAME])))
            reference_do(reference, "DROP %s IF EXISTS \"%w\".\"%w\"",
                         cell_text(object[OBJECT_TYPE]), schema, cell_text(object[OBJECT_NAME]));
    }
    for (size_t i = 0; is_copied && i < ours.nrows; i++) {
        if (!is_listed(&theirs, cell_text(answer_row(&ours, i)[OBJECT_NAME])))
            is_copied = create_object(reference, db, schema, answer_row(&ours, i), error);
    }
    answer_free(&ours);
    answer_free(&theirs);
    buffer_free(&sql);
    buffer_free(&catalogue);
    return is_copied && mirror_sequences(reference, db, schema, error);
}

static void
detach_others(Reference *reference, const Answer *ours, const Answer *theirs)
{
    for (size_t i = 0; i < theirs->nrows; i++) {
        const char *schema = cell_text(answer_row(theirs, i)[SCHEMA_NAME]);

        if (schema_is_attached(schema) && !is_listed(ours, schema))
            reference_do(reference, "DETACH %Q", schema);
    }
}

bool
mirror_schema(Reference *reference, sheaf *db, Buffer *error)
{
    Answer ours = schemas_list(db);
    Answer theirs = reference_run(reference, "PRAGMA database_list", ALL_ROWS);
    bool is_copied = !ours.error && !theirs.error;

    if (is_copied)
        detach_others(reference, &ours, &theirs);
    else
        buffer_put(error, ours.error ? ours.error : theirs.error);
    for (size_t i = 0; is_copied && i < ours.nrows; i++) {
        const char *schema = cell_text(answer_row(&ours, i)[SCHEMA_NAME]);
        const char *path = mirror_shared_file(db, schema);

        if (schema_is_attached(schema) && !is_listed(&theirs, schema) &&
            !reference_attach(reference, path, schema)) {
            buffer_printf(error, "%s: %s", schema, sqlite3_errmsg(reference->db));
            is_copied = false;
        } else if (!path) {
            is_copied = mirror_objects(reference, db, schema, error);
        }
    }
    if (is_copied && !is_listed(&ours, "temp"))
        is_copied = mirror_objects(reference, db, "temp", error);
    answer_free(&ours);
    answer_free(&theirs);
    return is_copied;
}

const char *
mirror_shared_file(sheaf *db, const char *schema)
{
    return schema_is_sqlite_file(db, schema) ? sheaf_db_filename(db, schema) : NULL;
}
