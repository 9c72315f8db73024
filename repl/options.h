/* The program's arguments: sheaf's own options, and those of sqlite3. */
#pragma once

#include "repl/session/shell.h"

#define EXIT_USAGE 2

/* When an option takes effect. Those of one stage do so in the order given. */
typedef enum OptionStage {
    STAGE_PARSE,    /* at once: it says how to start */
    STAGE_STARTUP,  /* in place of ~/.sheafrc */
    STAGE_SETTINGS, /* a failure here is wrong usage */
    STAGE_MODES,
    STAGE_SCRIPTS, /* in place of standard input */
} OptionStage;

typedef struct OptionAction {
    OptionStage stage;
    void (*run)(Shell *shell, const char *argument);
    const char *argument;
} OptionAction;

typedef struct Invocation {
    const char *database;
    OptionAction *actions;
    int nactions;
    int open_flags;
    bool is_interactive;
    bool skips_startup_file;
    bool checks_sqlite;
} Invocation;

/* Whether --test is among the options. The runner then reads them all. */
bool options_ask_for_tests(char **argv);

/* Return -1 to go on, or else the exit status. The caller frees `actions`. */
int options_parse(int argc, char **argv, Shell *shell, Invocation *invocation);
