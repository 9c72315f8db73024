/* The commands that name a file. */
#include <errno.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "repl/commands/commands.h"

/* A file's name needs quotes only if something follows it. A leading ~/ is the home directory. */
static void
read_path(const char *arguments, Buffer *path)
{
    const char *home = getenv("HOME");

    if (*arguments == '\'' || *arguments == '"')
        command_take_word(&arguments, path);
    else if (home && starts_with(arguments, "~/"))
        buffer_printf(path, "%s%s", home, arguments + 1);
    else
        buffer_put(path, arguments);
}

void
command_include(Shell *shell, const char *arguments)
{
    Buffer path = {0};

    read_path(arguments, &path);
    if (path.length > 0)
        script_run_file(shell, path.bytes);
    else
        shell_error(shell, "expected the name of a script");
    buffer_free(&path);
}

/* Completion makes it easy to name the database in place of the report. */
static bool
is_database(const char *path)
{
    static const char MAGIC[] = "sheaf database\n";
    char start[sizeof MAGIC];
    struct stat facts;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "re") : NULL;
    bool has_magic =
        file && fread(start, sizeof start, 1, file) == 1 && memcmp(start, MAGIC, sizeof start) == 0;

    if (file)
        fclose(file);
    return has_magic;
}

void
command_output(Shell *shell, const char *arguments)
{
    Buffer path = {0};

    read_path(arguments, &path);
    if (is_database(buffer_text(&path))) {
        shell_error(shell, "%s is a sheaf database, and is left as it is", path.bytes);
        buffer_free(&path);
        return;
    }

    FILE *out =
        path.length == 0 || strcmp(arguments, "stdout") == 0 ? stdout : fopen(path.bytes, "we");
    FILE *previous = shell->out;

    if (out) {
        shell->out = out;
        if (previous != stdout && fclose(previous) != 0)
            shell_error(shell, "cannot write the output: %s", strerror(errno));
    } else {
        shell_error(shell, "cannot open %s: %s", path.bytes, strerror(errno));
    }
    buffer_free(&path);
}

void
command_copy(Shell *shell, const char *arguments)
{
    Buffer sql = {0};

    buffer_printf(&sql, "COPY %s", arguments);
    statement_run(shell, sql.bytes);
    buffer_free(&sql);
}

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

/* As in sqlite3: a new table takes its names from the file, and an old one gets every line. */
void
command_import(Shell *shell, const char *arguments)
{
    Buffer word = {0}, names[2] = {{0}}, sql = {0}; /* the file and the table, quoted */
    bool has_header = false, is_understood = true;
    size_t nnames = 0;

    while (is_understood && command_take_word(&arguments, &word)) {
        const char *text = buffer_text(&word);

        if (strcmp(text, "--skip") == 0) {
            has_header = command_take_word(&arguments, &word) && strcmp(word.bytes, "1") == 0;
            is_understood = has_header;
        } else if (strcmp(text, "--csv") != 0) {
            is_understood = nnames < 2 && !starts_with(text, "--");
            if (is_understood)
                buffer_quote(&names[nnames], nnames ? '"' : '\'', text, word.length);
            nnames++;
        }
    }
    if (!is_understood || nnames != 2)
        shell_error(shell, "expected [--csv] [--skip 1] FILE TABLE");
    else if (table_exists(shell->db, &names[1]))
        buffer_printf(&sql, "COPY %s FROM %s%s", names[1].bytes, names[0].bytes,
                      has_header ? " (HEADER)" : "");
    else
        buffer_printf(&sql, "CREATE TABLE %s AS SELECT * FROM %s", names[1].bytes, names[0].bytes);
    if (sql.length > 0)
        statement_run(shell, sql.bytes);
    buffer_free(&word);
    buffer_free(&names[0]);
    buffer_free(&names[1]);
    buffer_free(&sql);
}

/* The editor's name may carry options, so a shell reads it; the path stays a plain argument. */
static bool
run_editor(char *path)
{
    char *argv[] = {"sh", "-c", "exec ${VISUAL:-${EDITOR:-vi}} \"$1\"", "sh", path, NULL};
    pid_t child;
    int status = -1;

    if (posix_spawnp(&child, argv[0], NULL, NULL, argv, environ) != 0)
        return false;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    shell_interrupted = 0; /* a Ctrl-C was the editor's */
    return status == 0;
}

static void
edit_and_run(Shell *shell, char *path, bool is_remembered)
{
    FILE *file = run_editor(path) ? fopen(path, "re") : NULL;
    Buffer text = {0};
    char block[4096];

    if (!file) {
        shell_error(shell, "the editor failed or left no file, so nothing was run");
        return;
    }
    for (size_t length; (length = fread(block, 1, sizeof block, file)) > 0;)
        buffer_append(&text, block, length);
    fclose(file);
    script_run_file(shell, path);
    if (is_remembered) {
        buffer_free(&shell->last_statement);
        shell->last_statement = text;
    } else {
        buffer_free(&text);
    }
}

void
command_edit(Shell *shell, const char *arguments)
{
    const char *temporary = getenv("TMPDIR");
    Buffer path = {0};

    read_path(arguments, &path);
    if (path.length > 0) {
        edit_and_run(shell, path.bytes, false);
        buffer_free(&path);
        return;
    }
    buffer_printf(&path, "%s/sheaf-XXXXXX.sql", temporary ? temporary : "/tmp");

    int file = mkstemps(path.bytes, (int)strlen(".sql"));

    if (file < 0 || dprintf(file, "%s\n", buffer_text(&shell->last_statement)) < 0)
        shell_error(shell, "cannot write %s: %s", path.bytes, strerror(errno));
    else
        edit_and_run(shell, path.bytes, true);
    if (file >= 0) {
        close(file);
        unlink(path.bytes);
    }
    buffer_free(&path);
}
