/* The commands that name a file or run another program. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "repl/base/setting.h"
#include "repl/commands/commands.h"
#include "repl/session/process.h"

const char *
command_read_path(const char *arguments, Buffer *path)
{
    const char *home = getenv("HOME");

    if (*arguments == '\'' || *arguments == '"')
        command_take_word(&arguments, path);
    else if (home && starts_with(arguments, "~/"))
        buffer_printf(path, "%s%s", home, arguments + 1);
    else
        buffer_put(path, arguments);
    return arguments;
}

void
command_include(Shell *shell, const char *arguments)
{
    Buffer path = {0};

    command_read_path(arguments, &path);
    if (path.length > 0)
        script_run_file(shell, path.bytes);
    else
        shell_error(shell, "expected the name of a script");
    buffer_free(&path);
}

/* Completion makes it easy to name a database in place of the report. NULL if it is none. */
static const char *
kind_of_database(const char *path)
{
    char start[16] = "";
    struct stat facts;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "re") : NULL;

    if (file == NULL)
        return NULL;
    size_t length = fread(start, 1, sizeof start, file);

    fclose(file);
    if (length == sizeof start && memcmp(start, "sheaf database\n", length) == 0)
        return "sheaf";
    if (length == sizeof start && memcmp(start, "SQLite format 3", length) == 0)
        return "SQLite";
    return NULL;
}

static void
redirect_to_path(Shell *shell, const char *path)
{
    FILE *out = NULL;
    const char *kind;

    if (!*path || strcmp(path, "stdout") == 0)
        out = stdout;
    else if (*path == '|')
        shell_error(shell, "output to a pipe is not supported");
    else if ((kind = kind_of_database(path)))
        shell_error(shell, "%s is a %s database, and is left as it is", path, kind);
    else if (!(out = fopen(path, "we")))
        shell_error(shell, "cannot open %s: %s", path, strerror(errno));
    if (out)
        shell_redirect(shell, out);
    shell->redirects_once = false;
}

void
command_output(Shell *shell, const char *arguments)
{
    Buffer path = {0};

    command_read_path(arguments, &path);
    redirect_to_path(shell, buffer_text(&path));
    buffer_free(&path);
}

/* Whether some word is like --bom or -x. */
static bool
has_option(const char *words)
{
    for (; *words; words += strspn(words, " \t")) {
        size_t length = strcspn(words, " \t");

        if (*words == '-' && length > 1 && !memchr(words, '.', length))
            return true;
        words += length;
    }
    return false;
}

/* What has a meaning of its own in sqlite3 must not become the name of a file. */
void
command_dot_output(Shell *shell, const char *arguments)
{
    Buffer path = {0};
    const char *unquoted = command_read_path(arguments, &path);
    const char *name = buffer_text(&path);

    if (has_option(unquoted) || strcmp(name, "memory") == 0)
        shell_error(shell,
                    "expected only the name of a file; options and memory are not supported");
    else if (strcmp(name, "stderr") == 0)
        shell_redirect(shell, stderr);
    else
        redirect_to_path(shell, strcmp(name, "off") == 0 ? "/dev/null" : name);
    buffer_free(&path);
}

void
command_once(Shell *shell, const char *arguments)
{
    uint64_t nerrors = shell->nerrors;

    if (*arguments)
        command_dot_output(shell, arguments);
    else
        shell_error(shell, "expected the name of a file");
    shell->redirects_once = shell->nerrors == nerrors;
}

/* Take the options of .open that stand before the path. False if one is not supported. */
static bool
take_open_options(Shell *shell, const char **arguments, int *flags)
{
    Buffer word = {0};
    bool is_supported = true;

    while (is_supported && **arguments == '-' && command_take_word(arguments, &word)) {
        if (command_is_option(word.bytes, "readonly"))
            *flags = SHEAF_OPEN_READONLY;
        else if (command_is_option(word.bytes, "ifexists"))
            *flags &= ~SHEAF_OPEN_CREATE;
        else
            is_supported = false;
    }
    if (!is_supported)
        shell_error(shell, "the option %s is not supported", word.bytes);
    buffer_free(&word);
    return is_supported;
}

void
command_open(Shell *shell, const char *arguments)
{
    bool was_checked = shell->oracle != NULL;
    int flags = shell->open_flags;
    Buffer path = {0};

    if (!take_open_options(shell, &arguments, &flags))
        return;
    statement_finish_checks(shell);
    if (has_option(command_read_path(arguments, &path)))
        shell_error(shell, "options go before the name of the database");
    else if (!sheaf_get_autocommit(shell->db))
        shell_error(shell, "a transaction is open; COMMIT or ROLLBACK it first");
    else if (shell_open_database(shell, buffer_text(&path), flags) && was_checked)
        command_check(shell, "on");
    buffer_free(&path);
}

/* Run a script for sh on the shell's own terminal, and return its exit status. */
static int
run_program(Shell *shell, const char *script, const char *argument)
{
    fflush(shell->out);

    pid_t child = process_start(script, argument, STDIN_FILENO);
    int status = child > 0 ? process_wait(child) : -1;

    if (shell->is_interactive && shell->script_depth == 0)
        shell_interrupted = 0; /* a Ctrl-C was the program's */
    return status;
}

void
command_shell(Shell *shell, const char *arguments)
{
    Buffer restricted = {0};

    setting_show(shell->db, "restricted", &restricted);
    if (strcmp(buffer_text(&restricted), "off") != 0) {
        shell_error(shell, "no program may be run while restricted is on");
    } else if (!*arguments) {
        run_program(shell, "exec \"${SHELL:-sh}\"", NULL);
    } else {
        int status = run_program(shell, arguments, NULL);

        if (status != 0)
            shell_error(shell, "the command ended with status %d", status);
    }
    buffer_free(&restricted);
}

void
command_copy(Shell *shell, const char *arguments)
{
    Buffer sql = {0};

    buffer_printf(&sql, "COPY %s", arguments);
    statement_run(shell, sql.bytes);
    buffer_free(&sql);
}

/* The editor's name may carry options, so a shell reads it; the path stays a plain argument. */
static void
edit_and_run(Shell *shell, const char *path, bool is_remembered)
{
    bool is_edited = run_program(shell, "exec ${VISUAL:-${EDITOR:-vi}} \"$1\"", path) == 0;
    FILE *file = is_edited ? fopen(path, "re") : NULL;
    Buffer text = {0};

    if (!file) {
        shell_error(shell, "the editor failed or left no file, so nothing was run");
        return;
    }
    buffer_read(&text, file);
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

    command_read_path(arguments, &path);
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
