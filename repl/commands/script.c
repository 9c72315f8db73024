/* Runs the statements and commands of a script, each as soon as its last line has been read. */
#include <errno.h>

#include "repl/base/display.h"
#include "repl/base/lexeme.h"
#include "repl/commands/commands.h"

#define MAX_SCRIPT_DEPTH 32

/* Ctrl-C ends a script: its later statements count on the one that was cancelled. */
static bool
is_stopped(const Shell *shell)
{
    return shell->must_quit || shell->drops_input || shell_interrupted;
}

/* DESCRIBE, SUMMARIZE and SHOW TABLES look like SQL, but are the shell's own. */
static void
run_statement(Shell *shell, const ScriptPiece *piece)
{
    Lexeme verb = lexeme_first(piece->text);

    if (shell->is_interactive && shell->script_depth == 0) {
        buffer_truncate(&shell->last_statement, 0);
        buffer_append(&shell->last_statement, piece->text, piece->length);
    }
    if (lexeme_is(verb, "DESCRIBE"))
        command_columns(shell, lexeme_end(verb));
    else if (lexeme_is(verb, "SUMMARIZE"))
        command_summarize(shell, lexeme_end(verb));
    else if (lexeme_is(verb, "SHOW") && lexeme_is(lexeme_first(lexeme_end(verb)), "TABLES"))
        command_tables(shell, "");
    else
        statement_run(shell, piece->text);
}

/* A test that is run as a plain script must not seem to have passed. */
static void
tell_of_directive(Shell *shell, const char *comment)
{
    const char *mark = comment + strspn(comment, "- \t");

    if (shell->has_met_directive || *mark != '@' ||
        !lexeme_is(lexeme_first(mark + 1), "row empty error refuse contains lacks"))
        return;
    shell->has_met_directive = true;
    shell_notice(shell, "only sheaf --test checks directives; here they are comments");
}

static void
dispatch_piece(Shell *shell, const ScriptPiece *piece)
{
    shell->place.line = piece->line;
    if (shell->echoes) {
        Buffer text = {0};

        display_append_lines(&text, piece->text);
        buffer_put(&text, "\n");
        shell_write(shell, &text);
    }
    if (piece->kind == PIECE_COMMENT)
        tell_of_directive(shell, piece->text);
    else if (strlen(piece->text) < piece->length)
        shell_error(shell, "the input holds a NUL byte; a script must be UTF-8 text");
    else if (piece->kind == PIECE_COMMAND)
        command_run(shell, piece->text);
    else
        run_statement(shell, piece);
}

/* Whether .once is meant for this piece. One that only sets the format leaves it to the next. */
static bool
is_output(const ScriptPiece *piece)
{
    if (piece->kind != PIECE_COMMAND)
        return piece->kind == PIECE_STATEMENT;
    return !lexeme_is(lexeme_first(piece->text + 1),
                      "mode format header headers separator nullvalue x once output o");
}

/* False if it failed in a transaction, or failed to begin one. The failure may have ended it. */
static bool
run_piece(Shell *shell, const ScriptPiece *piece)
{
    Lexeme verb = lexeme_first(piece->text);
    uint64_t nerrors = shell->nerrors;
    bool was_open = !sheaf_get_autocommit(shell->db);
    bool ends_redirection = shell->redirects_once && is_output(piece);

    shell->redirects_once &= !ends_redirection;
    dispatch_piece(shell, piece);
    if (ends_redirection)
        shell_redirect(shell, stdout);

    bool has_failed = shell->nerrors > nerrors;
    bool is_open = !sheaf_get_autocommit(shell->db);

    if (shell->transaction_has_failed && !is_open && !has_failed &&
        lexeme_is(verb, "COMMIT END RELEASE"))
        shell_notice(shell, "committed, although a statement of this transaction failed");
    shell->transaction_has_failed = is_open && (shell->transaction_has_failed || has_failed);
    return !has_failed || !(was_open || is_open || lexeme_is(verb, "BEGIN SAVEPOINT"));
}

void
script_run_lines(Shell *shell, Splitter *splitter, const char *lines, size_t length)
{
    ScriptPiece piece;

    splitter_feed(splitter, lines, length);
    while (!is_stopped(shell) && splitter_next(splitter, &piece))
        run_piece(shell, &piece);
}

void
script_run_argument(Shell *shell, const char *text)
{
    Splitter splitter = {0};
    ScriptPiece piece;
    bool is_sound = true;

    splitter_feed(&splitter, text, strlen(text));
    while (is_sound && !is_stopped(shell) &&
           (splitter_next(&splitter, &piece) || splitter_rest(&splitter, &piece)))
        is_sound = run_piece(shell, &piece);
    splitter_free(&splitter);
    if (!is_sound && !shell_interrupted) {
        if (!sheaf_get_autocommit(shell->db))
            statement_run(shell, "ROLLBACK");
        shell->transaction_has_failed = false;
        shell_notice(shell,
                     "the transaction is rolled back, and the rest of the argument is not run");
    }
    if (!is_stopped(shell))
        statement_finish_checks(shell);
}

static void
run_stream(Shell *shell, FILE *stream, const char *name)
{
    Splitter splitter = {0};
    Place outer = shell->place;
    ScriptPiece piece;
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;

    shell->place.file = name;
    shell->script_depth++;
    while (!is_stopped(shell) && (length = getline(&line, &capacity, stream)) > 0)
        script_run_lines(shell, &splitter, line, length);

    /* A line that memory cannot hold sets no error on the stream. */
    int read_error =
        (ferror(stream) || (length < 0 && !feof(stream))) && !shell_interrupted ? errno : 0;

    /* After an error the rest may be half a statement, which must not run. */
    if (!read_error && !is_stopped(shell) && splitter_rest(&splitter, &piece))
        run_piece(shell, &piece);
    if (!is_stopped(shell))
        statement_finish_checks(shell);
    splitter_free(&splitter);
    free(line);
    shell->script_depth--;
    shell->place = outer;
    if (read_error)
        shell_error(shell, "cannot read %s: %s", name, strerror(read_error));
}

void
script_run_file(Shell *shell, const char *path)
{
    if (strcmp(path, "-") == 0) {
        run_stream(shell, stdin, "<stdin>");
        return;
    }
    if (shell->script_depth == MAX_SCRIPT_DEPTH) {
        shell_error(shell, "scripts include one another more than %d deep", MAX_SCRIPT_DEPTH);
        return;
    }

    FILE *stream = fopen(path, "re");

    if (!stream) {
        shell_error(shell, "cannot open %s: %s", path, strerror(errno));
        return;
    }
    run_stream(shell, stream, path);
    fclose(stream);
}
