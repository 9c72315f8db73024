/* The shell's connection: opening it, changing it for another, and interrupting it. */
#include <stdatomic.h>

#include "repl/base/setting.h"
#include "repl/session/shell.h"

volatile sig_atomic_t shell_interrupted;

static _Atomic(sheaf *) interruptible_db;

static void
on_interrupt(int signal_number)
{
    sheaf *db = interruptible_db;

    (void)signal_number;
    shell_interrupted = 1;
    if (db)
        sheaf_interrupt(db); // NOLINT(bugprone-signal-handler): sheaf.h allows it
}

void
shell_catch_interrupts(void)
{
    /* Without SA_RESTART, so that Ctrl-C also ends a wait for input or for a full pipe. */
    struct sigaction action = {.sa_handler = on_interrupt};

    sigaction(SIGINT, &action, NULL);
}

/* A memory_limit must not be lost on the way. `restricted` comes last, as it forbids the others. */
static void
carry_settings(Shell *shell, sheaf *db)
{
    Answer changed =
        answer_of(shell->db,
                  "SELECT name, value FROM sheaf_settings WHERE value <> default_value "
                  "ORDER BY name = 'restricted'",
                  NULL);

    for (size_t i = 0; i < changed.nrows; i++) {
        const AnswerCell *row = answer_row(&changed, i);

        if (!setting_set(db, cell_text(row[0]), cell_text(row[1])))
            shell_notice(shell, "%s is back at its default: %s", cell_text(row[0]),
                         sheaf_errmsg(db));
    }
    answer_free(&changed);
}

bool
shell_open_database(Shell *shell, const char *path, int flags)
{
    sheaf *db = NULL;

    if (sheaf_open_v2(path, &db, flags | SHEAF_OPEN_NOMUTEX, NULL) != SHEAF_OK) {
        shell_error(shell, "%s", db ? sheaf_errmsg(db) : "out of memory");
        sheaf_close(db);
        return false;
    }
    if (shell->db)
        carry_settings(shell, db);
    shell_close_database(shell);
    shell->db = db;
    interruptible_db = db;
    shell->progress = progress_open(db);
    return true;
}

void
shell_close_database(Shell *shell)
{
    if (!shell->db)
        return;
    if (shell->is_interactive && !sheaf_get_autocommit(shell->db))
        shell_notice(shell, "the open transaction is rolled back");
    interruptible_db = NULL;
    progress_close(shell->progress);
    oracle_close(shell->oracle);
    sheaf_close(shell->db);
    shell->progress = NULL;
    shell->oracle = NULL;
    shell->db = NULL;
}
