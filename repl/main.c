/* The options of the sheaf shell, and its life from start to exit. */
#include <getopt.h>
#include <stdatomic.h>
#include <strings.h>
#include <unistd.h>

#include "repl/base/setting.h"
#include "repl/commands/commands.h"
#include "repl/shell.h"

#define EXIT_USAGE 2
#define DEFAULT_MAX_ROWS 60

static const char USAGE[] =
    "Usage: sheaf [OPTIONS] [DATABASE]\n"
    "\n"
    "With no DATABASE, or :memory:, the database is in memory.\n"
    "\n"
    "  -c SQL            run SQL and exit\n"
    "  -f FILE           run FILE and exit; -c and -f may be repeated, and run in order\n"
    "  --csv             print CSV, not an aligned table\n"
    "  --json            print JSON\n"
    "  --markdown        print Markdown\n"
    "  --no-header       leave out the column names\n"
    "  --set NAME=VALUE  change a setting before anything runs\n"
    "  --bail            stop at the first error\n"
    "  --echo            print each statement and comment before its result\n"
    "  --check-sqlite    run everything in SQLite too; a difference is an error\n"
    "  --readonly        open DATABASE for reading only\n"
    "  --help            show this and exit\n"
    "  --version         show the version and exit\n"
    "\n"
    "With neither -c nor -f, statements come from standard input.\n"
    "The exit status is 0, 1 if any statement failed, or 2 for wrong usage.\n";

static const struct option OPTIONS[] = {
    {"command", required_argument, NULL, 'c'}, {"file", required_argument, NULL, 'f'},
    {"csv", no_argument, NULL, 'F'},           {"json", no_argument, NULL, 'F'},
    {"markdown", no_argument, NULL, 'F'},      {"no-header", no_argument, NULL, 'N'},
    {"set", required_argument, NULL, 'S'},     {"bail", no_argument, NULL, 'B'},
    {"echo", no_argument, NULL, 'E'},          {"check-sqlite", no_argument, NULL, 'C'},
    {"readonly", no_argument, NULL, 'R'},      {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},       {0},
};

/* An option that waits until the database is open: -c, -f or --set. */
typedef struct Action {
    int option;
    const char *argument;
} Action;

typedef struct Invocation {
    const char *database;
    Action *actions;
    int nactions;
    bool has_script;
    bool is_readonly;
    bool checks_sqlite;
} Invocation;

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

static int
wrong_usage(void)
{
    fputs("Try 'sheaf --help'.\n", stderr);
    return EXIT_USAGE;
}

/* Return -1 to go on, or else the exit status. */
static int
parse_options(int argc, char **argv, Shell *shell, Invocation *invocation)
{
    int option, index;

    while ((option = getopt_long(argc, argv, "c:f:hV", OPTIONS, &index)) != -1) {
        switch (option) {
        case 'c':
        case 'f':
        case 'S':
            invocation->has_script |= option != 'S';
            invocation->actions[invocation->nactions++] = (Action){option, optarg};
            break;
        case 'F':
            shell->style.format = format_named(OPTIONS[index].name);
            break;
        case 'N':
            shell->style.has_header = false;
            break;
        case 'B':
            shell->bails = true;
            break;
        case 'E':
            shell->echoes = true;
            break;
        case 'C':
            invocation->checks_sqlite = true;
            break;
        case 'R':
            invocation->is_readonly = true;
            break;
        case 'h':
            fputs(USAGE, stdout);
            return EXIT_SUCCESS;
        case 'V':
            printf("sheaf %s\n", sheaf_libversion());
            return EXIT_SUCCESS;
        default:
            return wrong_usage();
        }
    }
    if (argc - optind > 1) {
        shell_error(shell, "only one DATABASE can be opened; to run SQL, put -c before it");
        return wrong_usage();
    }
    invocation->database = optind < argc ? argv[optind] : ":memory:";
    if (strncasecmp(invocation->database, "select ", 7) == 0 &&
        access(invocation->database, F_OK) != 0) {
        shell_error(shell, "that would name a new database file; to run SQL, put -c before it");
        return wrong_usage();
    }
    return -1;
}

static bool
apply_settings(Shell *shell, const Invocation *invocation)
{
    Buffer error = {0};

    for (int i = 0; i < invocation->nactions && error.length == 0; i++) {
        const char *argument = invocation->actions[i].argument;

        if (invocation->actions[i].option == 'S' &&
            !setting_assign(shell->db, argument, strlen(argument), &error))
            shell_error(shell, "--set: %s", buffer_text(&error));
    }

    bool is_applied = error.length == 0;

    buffer_free(&error);
    return is_applied;
}

static void
run_input(Shell *shell, const Invocation *invocation)
{
    for (int i = 0; i < invocation->nactions && !shell->must_quit && !shell_interrupted; i++) {
        if (invocation->actions[i].option == 'c')
            script_run_text(shell, invocation->actions[i].argument);
        else if (invocation->actions[i].option == 'f')
            script_run_file(shell, invocation->actions[i].argument);
    }
    if (shell->is_interactive)
        prompt_run(shell);
    else if (!invocation->has_script)
        script_run_file(shell, "-");
    shell->has_failed |= shell_interrupted && !shell->is_interactive;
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
    /* Without SA_RESTART, so that Ctrl-C also ends a wait for input or for a full pipe. */
    struct sigaction action = {.sa_handler = on_interrupt};
    int flags =
        invocation->is_readonly ? SHEAF_OPEN_READONLY : SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE;

    if (sheaf_open_v2(invocation->database, &shell->db, flags, NULL) != SHEAF_OK) {
        shell_error(shell, "%s", shell->db ? sheaf_errmsg(shell->db) : "out of memory");
        return EXIT_FAILURE;
    }
    shell->is_interactive = !invocation->has_script && isatty(STDIN_FILENO);
    if (shell->is_interactive)
        run_startup_file(shell);
    if (!apply_settings(shell, invocation))
        return EXIT_USAGE;
    shell->progress = progress_open(shell->db);
    interruptible_db = shell->db;
    sigaction(SIGINT, &action, NULL);
    if (invocation->checks_sqlite)
        command_check(shell, "on");
    if (shell->oracle || !invocation->checks_sqlite)
        run_input(shell, invocation);
    interruptible_db = NULL;
    return shell->has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
    Shell shell = {
        .out = stdout,
        .style = {.format = &FORMAT_TABLE, .has_header = true, .max_rows = DEFAULT_MAX_ROWS},
    };
    Invocation invocation = {.actions = must_calloc(argc, sizeof(Action))};
    int status = parse_options(argc, argv, &shell, &invocation);

    if (status < 0)
        status = run(&shell, &invocation);
    if (shell.out != stdout)
        fclose(shell.out);
    progress_close(shell.progress);
    oracle_close(shell.oracle);
    if (shell.db)
        sheaf_close(shell.db);
    buffer_free(&shell.last_statement);
    buffer_free(&shell.last_query);
    free(invocation.actions);
    return status;
}
