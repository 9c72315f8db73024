/* The commands that change how later statements are run and shown. */
#include <strings.h>

#include "repl/base/lexeme.h"
#include "repl/commands/commands.h"

/* Take "on" or "off"; nothing means the opposite of now, and the prompt then says which. */
static void
set_switch(Shell *shell, const char *what, const char *arguments, bool *is_on)
{
    Lexeme word = {.kind = LEXEME_WORD, .text = arguments, .length = strlen(arguments)};

    if (lexeme_is(word, "on yes true 1 off no false 0")) {
        *is_on = lexeme_is(word, "on yes true 1");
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
command_bail(Shell *shell, const char *arguments)
{
    set_switch(shell, "Stopping at an error", arguments, &shell->bails);
}

void
command_echo(Shell *shell, const char *arguments)
{
    set_switch(shell, "Echo", arguments, &shell->echoes);
}

void
command_header(Shell *shell, const char *arguments)
{
    set_switch(shell, "The header", arguments, &shell->style.has_header);
    shell->has_chosen_header = true;
}

void
command_expanded(Shell *shell, const char *arguments)
{
    bool was_on = shell->style.format == &FORMAT_EXPANDED;
    bool is_on = was_on;

    shell->style.expands_if_wide = strcasecmp(arguments, "auto") == 0;
    if (shell->style.expands_if_wide)
        is_on = false;
    else
        set_switch(shell, "Expanded display", arguments, &is_on);
    if (is_on != was_on)
        command_format(shell, is_on ? "expanded" : "table");
}

void
command_pager(Shell *shell, const char *arguments)
{
    bool is_on = shell->paging != PAGING_OFF;
    uint64_t nerrors = shell->nerrors;

    if (strcasecmp(arguments, "auto") == 0) {
        shell->paging = PAGING_AUTO;
        return;
    }
    set_switch(shell, "The pager", arguments, &is_on);
    if (shell->nerrors == nerrors)
        shell->paging = is_on ? PAGING_ON : PAGING_OFF;
}

void
command_format(Shell *shell, const char *arguments)
{
    const Format *format = format_named(arguments);

    if (!format) {
        shell_error(shell,
                    "expected table, expanded, csv, tabs, list, json or markdown, not \"%s\"",
                    arguments);
        return;
    }
    shell->style.format = format;
    shell->has_chosen_format = true;
    if (!shell->has_chosen_header)
        shell->style.has_header = format == &FORMAT_CSV
                                      ? !shell->csv_lacks_header
                                      : format != &FORMAT_LIST && format != &FORMAT_TABS;
    buffer_free(&shell->style.separator);
    buffer_free(&shell->style.row_end);
}

/* sqlite3 starts with a list, so its scripts set a separator and expect one without asking. */
static void
set_delimiter(Shell *shell, Buffer *delimiter, const char *text)
{
    if (!shell->has_chosen_format)
        command_format(shell, "list");
    buffer_truncate(delimiter, 0);
    buffer_put(delimiter, text);
}

void
mode_set_separator(Shell *shell, const char *text)
{
    set_delimiter(shell, &shell->style.separator, text);
}

void
mode_set_row_end(Shell *shell, const char *text)
{
    set_delimiter(shell, &shell->style.row_end, text);
}

void
mode_set_null_text(Shell *shell, const char *text)
{
    buffer_truncate(&shell->style.null_text, 0);
    buffer_put(&shell->style.null_text, text);
}

void
command_separator(Shell *shell, const char *arguments)
{
    Buffer column = {0}, row = {0};
    bool has_column = command_take_word(&arguments, &column);
    bool has_row = command_take_word(&arguments, &row);

    if (!has_column || *arguments) {
        shell_error(shell, "expected a separator of columns, and perhaps one of rows");
    } else {
        mode_set_separator(shell, buffer_text(&column));
        if (has_row)
            mode_set_row_end(shell, buffer_text(&row));
    }
    buffer_free(&column);
    buffer_free(&row);
}

void
command_null_text(Shell *shell, const char *arguments)
{
    Buffer text = {0};

    if (command_take_word(&arguments, &text) && !*arguments)
        mode_set_null_text(shell, buffer_text(&text));
    else
        shell_error(shell, "expected one text to stand for NULL");
    buffer_free(&text);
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
