/* The state of a running shell, and what every command needs: to run a statement and to report. */
#pragma once

#include <signal.h>

#include "repl/base/splitter.h"
#include "repl/check/oracle.h"
#include "repl/output/printer.h"
#include "repl/session/progress.h"

/* Where the running statement or command came from. */
typedef struct Place {
    const char *file; /* NULL at the prompt and for -c */
    size_t line;
} Place;

typedef enum Paging { PAGING_AUTO, PAGING_ON, PAGING_OFF } Paging;

typedef struct Shell {
    sheaf *db;
    Oracle *oracle; /* NULL unless statements are checked against SQLite */
    Progress *progress;
    FILE *out;
    Style style;
    Place place;
    Buffer last_statement; /* that was typed at the prompt, for \e */
    Buffer last_query;     /* that could be prepared and changes nothing, for \sweep */
    int open_flags;        /* that the program's options chose */
    int script_depth;
    Paging paging;
    double paging_ms; /* spent waiting for the pager, which is no part of a statement's time */
    bool redirects_once;
    int exit_code; /* given to .exit, or 0 */
    uint64_t nerrors;
    bool is_interactive;
    bool shows_timing;
    bool echoes;
    bool bails;
    bool bails_at_prompt; /* by --bail: a terminal may be fed by a script too */
    bool has_chosen_format;
    bool has_chosen_header;      /* else the format decides whether there is one */
    bool csv_lacks_header;       /* as in sqlite3, if the shell was called in sqlite3's way */
    bool has_met_directive;      /* of a test script, and said that it is not checked */
    bool transaction_has_failed; /* some statement of the open transaction has */
    bool drops_input;        /* the scripts under way, and what was typed behind them, do not run */
    bool has_paused_preview; /* csv_preview is off only while the output goes to a file */
    bool must_quit;
} Shell;

/* Set by Ctrl-C, which also interrupts the running statement. The prompt clears it. */
extern volatile sig_atomic_t shell_interrupted;

/* database.c. If the new database opens, it takes the old one's place and its settings. */
bool shell_open_database(Shell *shell, const char *path, int flags);
void shell_close_database(Shell *shell);
void shell_catch_interrupts(void);

/* pager.c: a stream to the shell's output, which goes through a pager if it turns out long. */
FILE *pager_open(Shell *shell);
void pager_close(Shell *shell, FILE *stream);

/* As shell_write(), through that stream. */
void pager_show(Shell *shell, Buffer *text);

/* statement.c */
void statement_run(Shell *shell, const char *sql);

/* Run and print a query that a command wrote. */
void statement_show(Shell *shell, const char *sql);

/* Compare the tables whose check was put off; see oracle_check(). */
void statement_finish_checks(Shell *shell);

/* message.c */

/* Write to the shell's output and flush it. A failure to write ends the shell. */
void shell_write(Shell *shell, Buffer *text);

/* Close the output, unless it is a standard stream, and write to `out` from now on. */
void shell_redirect(Shell *shell, FILE *out);

/* Both go to standard error; an error makes the exit status 1. */
void shell_error(Shell *shell, const char *format, ...) FORMAT_AT(2);
void shell_notice(Shell *shell, const char *format, ...) FORMAT_AT(2);

/* An error at byte `offset` of `sql`, which starts at the shell's place; -1 if not known. */
void shell_error_in(Shell *shell, const char *message, const char *sql, int offset);
