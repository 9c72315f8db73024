/* The commands that change how later statements are run and shown. */
#include <strings.h>

#include "repl/commands/commands.h"

/* Take "on" or "off"; nothing means the opposite of now, and the prompt then says which. */
static void
set_switch(Shell *shell, const char *what, const char *arguments, bool *is_on)
{
    if (strcasecmp(arguments, "on") == 0 || strcasecmp(arguments, "off") == 0) {
        *is_on = strcasecmp(arguments, "on") == 0;
    } else if (*arguments) {
        shell_error(shell, "expected on or off, not \"%s\"", arguments);
    } else {
        *is_on = !*is_on;
        if (shell->is_interactive && shell->script_depth == 0)
            fprintf(stderr, "%s is %s.\n", what, *is_on ? "on" : "off");
    }
}

void
command_timing(Shell *shell, const char *arguments)
{
    set_switch(shell, "Timing", arguments, &shell->shows_timing);
}

void
command_header(Shell *shell, const char *arguments)
{
    set_switch(shell, "The header", arguments, &shell->style.has_header);
}

void
command_expanded(Shell *shell, const char *arguments)
{
    bool was_on = shell->style.format == &FORMAT_EXPANDED;
    bool is_on = was_on;

    set_switch(shell, "Expanded display", arguments, &is_on);
    if (is_on != was_on)
        shell->style.format = is_on ? &FORMAT_EXPANDED : &FORMAT_TABLE;
}

void
command_format(Shell *shell, const char *arguments)
{
    /* The names that sqlite3 has for the same things are taken too. */
    bool is_table = strcmp(arguments, "column") == 0 || strcmp(arguments, "box") == 0;
    const Format *format = is_table                         ? &FORMAT_TABLE
                           : strcmp(arguments, "line") == 0 ? &FORMAT_EXPANDED
                                                            : format_named(arguments);

    if (format)
        shell->style.format = format;
    else
        shell_error(shell, "expected table, expanded, csv, json or markdown, not \"%s\"",
                    arguments);
}

void
command_rows(Shell *shell, const char *arguments)
{
    char *end;
    long count = strtol(arguments, &end, 10);

    if (strcasecmp(arguments, "all") == 0)
        shell->style.max_rows = 0;
    else if (!*end && count >= 2)
        shell->style.max_rows = count;
    else
        shell_error(shell, "expected a number of rows from 2 up, or all, not \"%s\"", arguments);
}

void
command_check(Shell *shell, const char *arguments)
{
    bool is_on = shell->oracle != NULL;
    Buffer error = {0};

    set_switch(shell, "The check against SQLite", arguments, &is_on);
    if (is_on && !shell->oracle) {
        shell->oracle = oracle_open(shell->db, &shell_interrupted, &error);
        if (!shell->oracle)
            shell_error(shell, "cannot copy the database to SQLite: %s", buffer_text(&error));
    } else if (!is_on) {
        statement_finish_checks(shell);
        oracle_close(shell->oracle);
        shell->oracle = NULL;
    }
    buffer_free(&error);
}
