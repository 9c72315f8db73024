/* \import and .import, which write the statement that loads a CSV file. */
#include "repl/commands/commands.h"

#define NO_SKIP (-1)

/* A query of all the table's columns; NULL if there is no such table. */
static sheaf_stmt *
prepare_columns(sheaf *db, const Buffer *quoted_name)
{
    Buffer sql = {0};
    sheaf_stmt *stmt;

    buffer_printf(&sql, "SELECT * FROM %s", quoted_name->bytes);
    sheaf_prepare(db, sql.bytes, -1, &stmt, NULL);
    buffer_free(&sql);
    return stmt;
}

typedef struct ImportRequest {
    Buffer file, table;  /* quoted for SQL */
    Buffer delimiter;    /* likewise; empty if it is to be found */
    long nskipped;       /* or NO_SKIP */
    bool guesses_header; /* of a new table; set when the statement is written */
} ImportRequest;

static void
import_set_delimiter(ImportRequest *import, const char *delimiter)
{
    buffer_truncate(&import->delimiter, 0);
    buffer_quote(&import->delimiter, '\'', delimiter, strlen(delimiter));
}

/* Take the argument in `word`, and its value if it is an option that has one. */
static bool
import_take_argument(ImportRequest *import, Buffer *word, const char **arguments)
{
    const char *text = buffer_text(word);
    char *end;

    if (*text != '-' || !text[1]) {
        bool is_file = import->file.length == 0;

        if (import->table.length > 0 || (is_file && (*text == '|' || starts_with(text, "<<"))))
            return false;
        buffer_quote(is_file ? &import->file : &import->table, is_file ? '\'' : '"', text,
                     word->length);
        return true;
    }
    if (command_is_option(text, "csv")) {
        import_set_delimiter(import, ",");
        return true;
    }
    if (command_is_option(text, "colsep") && command_take_word(arguments, word)) {
        import_set_delimiter(import, buffer_text(word));
        return true;
    }
    if (!command_is_option(text, "skip") || !command_take_word(arguments, word))
        return false;
    import->nskipped = strtol(buffer_text(word), &end, 10);
    return !*end && import->nskipped >= 0;
}

/* As in sqlite3: a new table takes its names from the first row, and an old one gets every row. */
static void
import_append_options(const ImportRequest *import, bool is_new, Buffer *sql)
{
    const char *arrow = is_new ? "=> " : "";

    buffer_put(sql, is_new ? ", " : " (");
    buffer_printf(sql, "header %s%s, skip %s%ld", arrow, is_new ? "true" : "false", arrow,
                  import->nskipped == NO_SKIP ? 0 : import->nskipped);
    if (import->delimiter.length > 0)
        buffer_printf(sql, ", delimiter %s%s", arrow, import->delimiter.bytes);
    buffer_put(sql, ")");
}

/* The columns of a file without a header are named column1, column2 and so on. */
static void
import_report_header(Shell *shell, const ImportRequest *import)
{
    sheaf_stmt *columns = prepare_columns(shell->db, &import->table);

    for (int i = 0; i < sheaf_column_count(columns); i++) {
        const char *name = sheaf_column_name(columns, i);
        char unnamed[sizeof "column-2147483648"];

        snprintf(unnamed, sizeof unnamed, "column%d", i + 1);
        if (strcmp(name, unnamed) != 0) {
            shell_notice(shell, "the line with \"%s\" is taken for a header, and names the columns",
                         name);
            break;
        }
    }
    sheaf_finalize(columns);
}

/* Without a delimiter sheaf finds out how the file is laid out, and --skip 1 means a header. */
static void
import_write(sheaf *db, ImportRequest *import, Buffer *sql)
{
    bool follows_sqlite =
        import->delimiter.length > 0 || (import->nskipped != NO_SKIP && import->nskipped != 1);
    sheaf_stmt *columns = prepare_columns(db, &import->table);
    bool is_new = columns == NULL;

    sheaf_finalize(columns);
    buffer_printf(sql, is_new ? "CREATE TABLE %s AS SELECT * FROM read_csv(%s" : "COPY %s FROM %s",
                  import->table.bytes, import->file.bytes);
    if (follows_sqlite)
        import_append_options(import, is_new, sql);
    else if (is_new)
        buffer_put(sql, ")");
    else if (import->nskipped == 1)
        buffer_put(sql, " (HEADER)");
    import->guesses_header = is_new && !follows_sqlite;
}

static bool
import_read_arguments(ImportRequest *import, const char *arguments)
{
    Buffer word = {0};
    bool is_understood = true;

    while (is_understood && command_take_word(&arguments, &word))
        is_understood = import_take_argument(import, &word, &arguments);
    buffer_free(&word);
    return is_understood && import->table.length > 0;
}

static void
import_free(ImportRequest *import)
{
    buffer_free(&import->file);
    buffer_free(&import->table);
    buffer_free(&import->delimiter);
}

bool
import_write_statement(sheaf *db, const char *arguments, Buffer *sql)
{
    ImportRequest import = {.nskipped = NO_SKIP};
    bool is_understood = import_read_arguments(&import, arguments);

    if (is_understood)
        import_write(db, &import, sql);
    import_free(&import);
    return is_understood;
}

void
command_import(Shell *shell, const char *arguments)
{
    ImportRequest import = {.nskipped = NO_SKIP};
    Buffer sql = {0};

    if (shell->style.separator.bytes)
        import_set_delimiter(&import, shell->style.separator.bytes);
    else if (shell->style.format == &FORMAT_TABS)
        import_set_delimiter(&import, "\t");
    if (import_read_arguments(&import, arguments)) {
        import_write(shell->db, &import, &sql);
        statement_run(shell, sql.bytes);
    } else {
        shell_error(shell, "%s", IMPORT_USAGE);
    }
    if (import.guesses_header)
        import_report_header(shell, &import);
    buffer_free(&sql);
    import_free(&import);
}
