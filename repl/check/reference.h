/* The SQLite connection whose answers count as right. */
#pragma once

#include <signal.h>
#include <sqlite3.h>

#include "repl/base/answer.h"

#define FOLLOWED_RELEASE "3.53"
#define ALL_ROWS SIZE_MAX

typedef struct Reference {
    sqlite3 *db;
    const volatile sig_atomic_t *cancel;
    uint64_t max_steps; /* for one statement, or 0 */
    uint64_t nsteps;
    bool reverses_series; /* generate_series gives its rows last first */
} Reference;

/* A SQLite file, read-only; without a path, a database in memory. The Reference must not move. */
bool reference_open(Reference *reference, const char *path, const volatile sig_atomic_t *cancel);
bool reference_attach(Reference *reference, const char *path, const char *schema);
void reference_close(Reference *reference);

/* A number that changes when somebody writes one of those files. It is 0 if there are none. */
uint64_t reference_files_version(Reference *reference);

/* Whether the library is older than the release that sheaf follows. */
bool reference_is_old(void);

/* Run one statement, and stop after `max_rows`. */
Answer reference_run(Reference *reference, const char *sql, size_t max_rows);

/* Run statements whose rows do not matter. The format is SQLite's, with %Q and %w for quoting. */
bool reference_do(Reference *reference, const char *format, ...);

/* The current row's value, valid until the next step. */
AnswerCell reference_cell(sqlite3_stmt *stmt, int column);

/* series.c: define the table function `name`. Its column is `value`, and `alias` if given. */
void series_define(Reference *reference, const char *name, const char *alias);

/* Its error when SQLite withholds the arguments, as 3.40 does to the right of a RIGHT JOIN. */
#define SERIES_LACKS_ARGUMENTS "generate_series was given no arguments"

/* upgrade.c */
void upgrade_functions(sqlite3 *db);
