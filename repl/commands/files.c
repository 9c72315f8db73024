/* The commands that name a file. */
#include <errno.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "repl/commands/commands.h"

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

static void
redirect_to_path(Shell *shell, const char *path)
{
    FILE *out = NULL;

    if (!*path || strcmp(path, "stdout") == 0)
        out = stdout;
    else if (*path == '|')
        shell_error(shell, "output to a pipe is not supported");
    else if (is_database(path))
        shell_error(shell, "%s is a sheaf database, and is left as it is", path);
    else if (!(out = fopen(path, "we")))
        shell_error(shell, "cannot open %s: %s", path, strerror(errno));
    if (out)
        shell_redirect(shell, out);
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
command_copy(Shell *shell, const char *arguments)
{
    Buffer sql = {0};

    buffer_printf(&sql, "COPY %s", arguments);
    statement_run(shell, sql.bytes);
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
