/* The commands that name a file. */
#include <errno.h>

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

void
command_output(Shell *shell, const char *arguments)
{
    Buffer path = {0};

    read_path(arguments, &path);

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
