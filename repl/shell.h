/*
 * The sheaf shell, which reaches the engine through sheaf.h alone.
 *
 *     main.c       the options
 *     prompt.c     lines from a terminal, through readline
 *     completion.c what the Tab key offers
 *     script.c     lines from a file, a pipe or -c, cut into statements and commands
 *     statement.c  runs one statement: prints it, times it, has it checked
 *     progress.c   the progress bar
 *     message.c    errors and notices, with their place, and other text of the shell's own
 *     commands/    the backslash commands
 *     output/      the formats of a result
 *     check/       the comparison with SQLite, which the test programs use too
 *     base/        text, SQL words and results in memory
 */
#pragma once

#include <signal.h>

#include "repl/base/splitter.h"
#include "repl/check/oracle.h"
#include "repl/output/printer.h"
#include "repl/progress.h"

/* Where the running statement or command came from. */
typedef struct Place {
    const char *file; /* NULL at the prompt and for -c */
    size_t line;
} Place;

typedef struct Shell {
    sheaf *db;
    Oracle *oracle; /* NULL unless statements are checked against SQLite */
    Progress *progress;
    FILE *out;
    Style style;
    Place place;
    Buffer last_statement; /* that was typed at the prompt, for \e */
    Buffer last_query;     /* that could be prepared and changes nothing, for \sweep */
    int script_depth;
    bool is_interactive;
    bool shows_timing;
    bool echoes;
    bool bails;
    bool has_failed;
    bool must_quit;
} Shell;

/* Set by Ctrl-C, which also interrupts the running statement. The prompt clears it. */
extern volatile sig_atomic_t shell_interrupted;

/* prompt.c */
void prompt_run(Shell *shell);

/* completion.c: have readline complete names from `db`. */
void completion_start(sheaf *db);

/* script.c */
void script_run_text(Shell *shell, const char *text);
void script_run_file(Shell *shell, const char *path);
void script_run_lines(Shell *shell, Splitter *splitter, const char *lines, size_t length);

/* statement.c */
void statement_run(Shell *shell, const char *sql);

/* Run and print a query that a command wrote. */
void statement_show(Shell *shell, const char *sql);

/* Compare the tables whose check was put off; see oracle_check(). */
void statement_finish_checks(Shell *shell);

/* message.c */

/* Write to the shell's output and flush it. A failure to write ends the shell. */
void shell_write(Shell *shell, Buffer *text);

/* Both go to standard error; an error makes the exit status 1. */
void shell_error(Shell *shell, const char *format, ...) FORMAT_AT(2);
void shell_notice(Shell *shell, const char *format, ...) FORMAT_AT(2);

/* An error at byte `offset` of `sql`, which starts at the shell's place; -1 if not known. */
void shell_error_in(Shell *shell, const char *message, const char *sql, int offset);

/* commands/dispatch.c */
void command_run(Shell *shell, const char *line);
