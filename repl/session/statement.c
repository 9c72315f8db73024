/* Runs one statement: prints its rows as they come, times it, and has it checked if asked to. */
#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "repl/base/clock.h"
#include "repl/base/display.h"
#include "repl/base/lexeme.h"
#include "repl/session/shell.h"

#define READING_VERBS "SELECT VALUES"
#define WRITING_VERBS "INSERT REPLACE UPDATE DELETE"

/* The style for output now: a terminal may have been resized. */
static Style
current_style(const Shell *shell)
{
    Style style = shell->style;
    struct winsize window;
    bool is_terminal = ioctl(fileno(shell->out), TIOCGWINSZ, &window) == 0;

    /* Only a person at the prompt can ask for what was left out. */
    style.max_width = is_terminal && shell->is_interactive ? window.ws_col : 0;
    style.max_rows = is_terminal && shell->is_interactive ? style.max_rows : 0;
    style.is_terminal = is_terminal;
    style.has_colour = is_terminal && takes_colour(shell->out);
    return style;
}

/* Whether rows may reach the terminal as they come, if only through a pipe. */
static bool
may_print_early(const ResultPrinter *printer)
{
    struct stat file;

    if (fstat(fileno(printer->file), &file) == 0 && S_ISREG(file.st_mode))
        return false;
    return printer->style.format != &FORMAT_TABLE || printer->style.max_rows == 0;
}

/* Step to the end. The rows are kept in `answer` only if they are to be checked. */
static int
print_rows(Shell *shell, sheaf_stmt *stmt, Answer *answer)
{
    ResultPrinter printer;
    int code;

    answer->ncolumns = sheaf_column_count(stmt);
    if (answer->ncolumns == 0)
        return sheaf_step(stmt);

    FILE *stream = pager_open(shell);

    printer_begin(&printer, current_style(shell), stream, stmt);
    while ((code = sheaf_step(stmt)) == SHEAF_ROW) {
        if (shell->progress && printer.nrows == 0 && may_print_early(&printer))
            progress_hide(shell->progress);
        if (shell->oracle)
            answer_add_current_row(answer, stmt);
        if (!printer_row(&printer) || shell_interrupted)
            break;
    }
    progress_hide(shell->progress);
    printer_end(&printer, code == SHEAF_DONE);
    pager_close(shell, stream);
    return code;
}

/* SHEAF_ROW if it was the shell that stopped. The caller finalizes *stmt. */
static int
prepare_and_print(Shell *shell, const char *sql, sheaf_stmt **stmt, Answer *answer)
{
    progress_show(shell->progress);

    int code = sheaf_prepare(shell->db, sql, -1, stmt, NULL);

    if (code == SHEAF_OK && *stmt)
        code = shell_interrupted ? SHEAF_ROW : print_rows(shell, *stmt, answer);
    progress_hide(shell->progress);
    return code;
}

/* For \sweep. A query that was explained, or failed as it ran, is one that people want to tune. */
static void
remember_query(Shell *shell, const char *sql)
{
    Lexeme start = lexeme_first(sql), verb;

    if (lexeme_is(start, "EXPLAIN"))
        start = lexeme_find_beside(start, "WITH CREATE COPY " READING_VERBS " " WRITING_VERBS);
    verb = lexeme_is(start, "WITH") ? lexeme_find_beside(start, READING_VERBS " " WRITING_VERBS)
                                    : start;
    if (lexeme_is(verb, READING_VERBS)) {
        buffer_truncate(&shell->last_query, 0);
        buffer_put(&shell->last_query, start.text);
    }
}

/* The library hides SIGPIPE, but `COPY t TO STDOUT` should end quietly at `| head`. */
static void
end_if_reader_has_left(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};

    if (poll(&output, 1, 0) > 0 && (output.revents & POLLERR))
        raise(SIGPIPE);
}

static void
execute(Shell *shell, const char *sql, Answer *answer)
{
    sheaf_stmt *stmt;
    int code = prepare_and_print(shell, sql, &stmt, answer);

    if (code == SHEAF_ROW) {
        answer_fail(answer, SHEAF_INTERRUPT, "interrupted");
        if (shell_interrupted)
            shell_error(shell, "%s", answer->error);
    } else if (code != SHEAF_OK && code != SHEAF_DONE) {
        if (code == SHEAF_IOERR)
            end_if_reader_has_left();
        answer_fail(answer, code, sheaf_errmsg(shell->db));
        shell_error_in(shell, answer->error, sql, sheaf_error_offset(shell->db));
    }
    if (sheaf_notice(shell->db))
        shell_notice(shell, "%s", sheaf_notice(shell->db));
    answer->nchanges = sheaf_changes64(shell->db);
    if (stmt)
        remember_query(shell, sql);
    sheaf_finalize(stmt);
}

void
statement_show(Shell *shell, const char *sql)
{
    Answer unused = {0};
    Buffer nothing = {0};
    sheaf_stmt *stmt;
    int code = prepare_and_print(shell, sql, &stmt, &unused);

    if (code != SHEAF_DONE)
        shell_error(shell, "%s", code == SHEAF_ROW ? "interrupted" : sheaf_errmsg(shell->db));
    sheaf_finalize(stmt);
    shell_write(shell, &nothing);
    answer_free(&unused);
}

static void
report_verdict(Shell *shell, Verdict verdict, Buffer *report)
{
    if (verdict == VERDICT_DIFFERENT)
        shell_error(shell, "differs from SQLite %s: %s", oracle_version(), buffer_text(report));
    else if (verdict != VERDICT_SAME)
        shell_notice(shell, "not checked against SQLite: %s", buffer_text(report));
    buffer_free(report);
}

void
statement_finish_checks(Shell *shell)
{
    Buffer report = {0};

    if (shell->oracle)
        report_verdict(shell, oracle_settle(shell->oracle, &report), &report);
}

/* A person at the prompt wants to hear what happened; a program wants rows only. */
static bool
is_talking(const Shell *shell)
{
    return shell->is_interactive && shell->script_depth == 0 &&
           (shell->style.format == &FORMAT_TABLE || shell->style.format == &FORMAT_EXPANDED);
}

void
statement_run(Shell *shell, const char *sql)
{
    Answer answer = {0};
    Buffer text = {0};
    Buffer report = {0};

    if (shell->oracle && !oracle_may_put_off(sql))
        statement_finish_checks(shell);

    double start_ms = clock_ms();

    shell->paging_ms = 0;
    execute(shell, sql, &answer);
    if (is_talking(shell) && !answer.error && lexeme_is(lexeme_first(sql), WRITING_VERBS " COPY"))
        buffer_printf(&text, "(%" PRId64 " row%s)\n", answer.nchanges, plural(answer.nchanges));
    if (shell->shows_timing)
        buffer_printf(&text, "Time: %.3f ms\n", clock_ms() - start_ms - shell->paging_ms);
    shell_write(shell, &text);
    if (shell->oracle)
        report_verdict(shell, oracle_check(shell->oracle, sql, &answer, &report), &report);
    answer_free(&answer);
}
