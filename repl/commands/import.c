/* \import and .import, which write the statement that loads a CSV file. */
#include "repl/commands/commands.h"

static bool
table_exists(sheaf *db, const Buffer *quoted_name)
{
    Buffer sql = {0};
    sheaf_stmt *stmt;

    buffer_printf(&sql, "SELECT * FROM %s", quoted_name->bytes);

    bool exists = sheaf_prepare(db, sql.bytes, -1, &stmt, NULL) == SHEAF_OK;

    sheaf_finalize(stmt);
    buffer_free(&sql);
    return exists;
}

typedef struct ImportRequest {
    Buffer file, table; /* quoted for SQL */
    Buffer delimiter;   /* likewise; empty if it is to be found */
    long nskipped;
    bool has_options;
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
    import->has_options = true;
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

    buffer_printf(sql, "header %s%s, skip %s%ld", arrow, is_new ? "true" : "false", arrow,
                  import->nskipped);
    if (import->delimiter.length > 0)
        buffer_printf(sql, ", delimiter %s%s", arrow, import->delimiter.bytes);
    buffer_put(sql, ")");
}

static void
import_file(Shell *shell, const char *arguments, bool may_guess)
{
    ImportRequest import = {0};
    Buffer word = {0}, sql = {0};
    bool is_understood = true;

    if (shell->style.separator.bytes || shell->style.format == &FORMAT_TABS)
        import_set_delimiter(&import,
                             shell->style.separator.bytes ? shell->style.separator.bytes : "\t");
    while (is_understood && command_take_word(&arguments, &word))
        is_understood = import_take_argument(&import, &word, &arguments);
    if (is_understood && import.table.length > 0) {
        bool is_new = !table_exists(shell->db, &import.table);

        buffer_printf(&sql,
                      is_new ? "CREATE TABLE %s AS SELECT * FROM read_csv(%s" : "COPY %s FROM %s",
                      import.table.bytes, import.file.bytes);
        if (may_guess && !import.has_options) {
            buffer_put(&sql, is_new ? ")" : "");
        } else {
            buffer_put(&sql, is_new ? ", " : " (");
            import_append_options(&import, is_new, &sql);
        }
        statement_run(shell, sql.bytes);
    } else {
        shell_error(shell, "expected [--csv] [--colsep CHARACTER] [--skip N] FILE TABLE");
    }
    buffer_free(&word);
    buffer_free(&sql);
    buffer_free(&import.file);
    buffer_free(&import.table);
    buffer_free(&import.delimiter);
}

void
command_import(Shell *shell, const char *arguments)
{
    import_file(shell, arguments, false);
}

void
command_import_guessing(Shell *shell, const char *arguments)
{
    import_file(shell, arguments, true);
}
