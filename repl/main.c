/*
 * The sheaf shell, which reaches the engine through sheaf.h alone. This file is its life from start
 * to exit. An include points only downward in this list.
 *
 *     options.c    the program's arguments
 *     runner/      sheaf --test, which runs test scripts
 *     prompt.c     lines from a terminal, through readline
 *     completion.c the Tab key, and offers.c the words that it can offer
 *     commands/    scripts, cut into statements and commands; and those commands
 *     session/     the shell's database; running one statement; messages, progress and the pager
 *     output/      the formats of a result
 *     check/       the comparison with SQLite, which the test programs use too
 *     base/        text, SQL words and results in memory
 */
#include <unistd.h>

#include "repl/base/setting.h"
#include "repl/commands/commands.h"
#include "repl/options.h"
#include "repl/prompt.h"
#include "repl/runner/runner.h"

#define DEFAULT_MAX_ROWS 60

static bool
has_stage(const Invocation *invocation, OptionStage stage)
{
    for (int i = 0; i < invocation->nactions; i++) {
        if (invocation->actions[i].stage == stage)
            return true;
    }
    return false;
}

static bool
is_over(const Shell *shell)
{
    return shell->must_quit ||
           (!shell->is_interactive && (shell->drops_input || shell_interrupted));
}

static void
run_stage(Shell *shell, const Invocation *invocation, OptionStage stage)
{
    for (int i = 0; i < invocation->nactions && !is_over(shell); i++) {
        if (invocation->actions[i].stage == stage)
            invocation->actions[i].run(shell, invocation->actions[i].argument);
    }
}

/* Only for the prompt: a script must behave the same for everybody. */
static void
run_startup_file(Shell *shell)
{
    const char *home = getenv("HOME");
    Buffer path = {0};

    buffer_printf(&path, "%s/.sheafrc", home ? home : "");
    if (home && access(path.bytes, F_OK) == 0)
        script_run_file(shell, path.bytes);
    buffer_free(&path);
}

static int
run(Shell *shell, const Invocation *invocation)
{
    bool has_script = has_stage(invocation, STAGE_SCRIPTS);

    shell->open_flags = invocation->open_flags;
    if (!shell_open_database(shell, invocation->database, shell->open_flags))
        return EXIT_FAILURE;
    shell->is_interactive = invocation->is_interactive && !has_script;
    if (isatty(STDOUT_FILENO))
        setting_set(shell->db, "csv_preview", "on");
    if (has_stage(invocation, STAGE_STARTUP))
        run_stage(shell, invocation, STAGE_STARTUP);
    else if (shell->is_interactive && !invocation->skips_startup_file)
        run_startup_file(shell);

    uint64_t nerrors = shell->nerrors;

    run_stage(shell, invocation, STAGE_SETTINGS);
    if (shell->nerrors > nerrors)
        return EXIT_USAGE;
    shell_catch_interrupts();
    if (invocation->checks_sqlite) {
        command_check(shell, "on");
        shell->must_quit |= !shell->oracle;
    }
    run_stage(shell, invocation, STAGE_MODES);
    run_stage(shell, invocation, STAGE_SCRIPTS);
    if (!is_over(shell) && shell->is_interactive)
        prompt_run(shell);
    else if (!is_over(shell) && !has_script)
        script_run_file(shell, "-");
    return shell_interrupted && !shell->is_interactive ? EXIT_FAILURE : shell->exit_code;
}

int
main(int argc, char **argv)
{
    Shell shell = {
        .out = stdout,
        .style = {.format = &FORMAT_TABLE, .has_header = true, .max_rows = DEFAULT_MAX_ROWS},
    };
    Invocation invocation;

    /* A write past `ulimit -f` then fails like any other, and is reported. */
    signal(SIGXFSZ, SIG_IGN);
    if (options_ask_for_tests(argv))
        return runner_main(argc, argv);

    int status = options_parse(argc, argv, &shell, &invocation);

    if (status < 0)
        status = run(&shell, &invocation);
    shell_redirect(&shell, stdout);
    shell_close_database(&shell);
    buffer_free(&shell.style.separator);
    buffer_free(&shell.style.row_end);
    buffer_free(&shell.style.null_text);
    buffer_free(&shell.last_statement);
    buffer_free(&shell.last_query);
    free(invocation.actions);
    return status == EXIT_SUCCESS && shell.nerrors > 0 ? EXIT_FAILURE : status;
}
