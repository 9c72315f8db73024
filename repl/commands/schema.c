/* The commands that show what a database holds. A PATTERN is a LIKE pattern for a table's name. */
#include <inttypes.h>

#include "repl/base/display.h"
#include "repl/commands/commands.h"

#define DUMP_WRITE_BYTES (64 << 10)
#define MAIN_OBJECTS "(SELECT * FROM sqlite_schema WHERE substr(name, 1, 7) <> 'sqlite_')"

enum { OBJECT_TYPE, OBJECT_NAME, OBJECT_SQL };

static void
append_selection(Buffer *sql, const char *columns, const char *objects, const char *arguments)
{
    Buffer pattern = {0};

    if (!command_take_word(&arguments, &pattern))
        buffer_put(&pattern, "%");
    buffer_printf(sql, "SELECT %s FROM %s WHERE tbl_name LIKE ", columns, objects);
    buffer_quote(sql, '\'', buffer_text(&pattern), pattern.length);
    buffer_free(&pattern);
}

static bool
list_objects(Shell *shell, const char *source, const char *arguments, Answer *objects)
{
    Buffer sql = {0};

    append_selection(&sql, "type, name, sql", source, arguments);

    bool is_listed = command_ask(shell, sql.bytes, objects);

    buffer_free(&sql);
    return is_listed;
}

void
command_tables(Shell *shell, const char *arguments)
{
    Buffer sql = {0};

    append_selection(&sql,
                     "name, type, (SELECT max(t.rows) FROM sheaf_tables t WHERE t.name = tbl_name) "
                     "AS rows",
                     ALL_OBJECTS, arguments);
    buffer_put(&sql, " AND type <> 'index' ORDER BY name COLLATE NOCASE");
    statement_show(shell, sql.bytes);
    buffer_free(&sql);
}

void
command_indexes(Shell *shell, const char *arguments)
{
    Buffer sql = {0};

    append_selection(&sql, "name, tbl_name AS \"table\"", ALL_OBJECTS, arguments);
    buffer_put(&sql, " AND type = 'index' ORDER BY name COLLATE NOCASE");
    statement_show(shell, sql.bytes);
    buffer_free(&sql);
}

void
command_describe(Shell *shell, const char *arguments)
{
    if (*arguments)
        command_columns(shell, arguments);
    else
        command_tables(shell, "");
}

void
command_schema(Shell *shell, const char *arguments)
{
    Answer objects;
    Buffer text = {0};

    list_objects(shell, ALL_OBJECTS, arguments, &objects);
    for (size_t i = 0; i < objects.nrows; i++) {
        display_append_lines(&text, cell_text(answer_row(&objects, i)[OBJECT_SQL]));
        buffer_put(&text, ";\n");
    }
    shell_write(shell, &text);
    answer_free(&objects);
}

static bool
dump_rows(Shell *shell, Cell table, Buffer *text)
{
    Buffer name = {0}, sql = {0};
    sheaf_stmt *stmt;

    buffer_quote(&name, '"', cell_text(table), table.length);
    buffer_printf(&sql, "SELECT * FROM main.%s", name.bytes);

    int code = sheaf_prepare(shell->db, sql.bytes, -1, &stmt, NULL);

    while (stmt && !shell_interrupted && !ferror(shell->out) &&
           (code = sheaf_step(stmt)) == SHEAF_ROW) {
        buffer_printf(text, "INSERT INTO %s VALUES(", name.bytes);
        for (int i = 0; i < sheaf_column_count(stmt); i++) {
            buffer_put(text, i ? "," : "");
            cell_append_literal(cell_read(stmt, i), text);
        }
        buffer_put(text, ");\n");
        if (text->length >= DUMP_WRITE_BYTES)
            buffer_drain(text, shell->out);
    }
    if (code != SHEAF_DONE && !ferror(shell->out))
        shell_error(shell, "%s", shell_interrupted ? "interrupted" : sheaf_errmsg(shell->db));
    sheaf_finalize(stmt);
    buffer_free(&name);
    buffer_free(&sql);
    return code == SHEAF_DONE;
}

/* AUTOINCREMENT remembers keys whose rows are gone. */
static void
dump_sequence(Shell *shell, Cell table, Buffer *text)
{
    Buffer name = {0}, sql = {0};

    cell_append_literal(table, &name);
    buffer_printf(&sql, "SELECT seq FROM main.sqlite_sequence WHERE name = %s", name.bytes);

    Answer sequence = answer_of(shell->db, sql.bytes, NULL); /* it fails if no table has one */

    if (sequence.nrows == 1)
        buffer_printf(text,
                      "DELETE FROM sqlite_sequence WHERE name = %s;\n"
                      "INSERT INTO sqlite_sequence VALUES(%s,%" PRId64 ");\n",
                      name.bytes, name.bytes, cell_integer(sequence.cells[0]));
    answer_free(&sequence);
    buffer_free(&name);
    buffer_free(&sql);
}

/*
 * It is read from one snapshot, whatever other processes commit meanwhile, and written as one
 * transaction, so that a dump that was cut short loads nothing. Temporary objects are left out.
 */
void
command_dump(Shell *shell, const char *arguments)
{
    Answer objects;
    Buffer text = {0};

    if (sheaf_exec(shell->db, "SAVEPOINT dump", NULL, NULL, NULL) != SHEAF_OK) {
        shell_error(shell, "%s", sheaf_errmsg(shell->db));
        return;
    }

    bool is_whole = list_objects(shell, MAIN_OBJECTS, arguments, &objects);

    buffer_put(&text, "BEGIN TRANSACTION;\n");
    for (size_t i = 0; i < objects.nrows && is_whole; i++) {
        const Cell *object = answer_row(&objects, i);

        buffer_printf(&text, "%s;\n", cell_text(object[OBJECT_SQL]));
        if (strcmp(cell_text(object[OBJECT_TYPE]), "table") == 0) {
            is_whole = dump_rows(shell, object[OBJECT_NAME], &text);
            dump_sequence(shell, object[OBJECT_NAME], &text);
        }
    }
    sheaf_exec(shell->db, "RELEASE dump", NULL, NULL, NULL);
    buffer_put(&text, is_whole ? "COMMIT;\n" : "ROLLBACK;\n");
    shell_write(shell, &text);
    answer_free(&objects);
}
