/*
 * Reading the program's arguments; see options.h.
 *
 * getopt_long_only() will not do: it takes an unknown -html for -h, and each option that is added
 * makes some abbreviation ambiguous that scripts may be using.
 */
#include "repl/options.h"

#include <strings.h>
#include <unistd.h>

#include "repl/base/setting.h"
#include "repl/commands/commands.h"

static const char USAGE[] =
    "Usage: sheaf [OPTIONS] [DATABASE [SQL...]]\n"
    "       sheaf --test [OPTIONS] PATH...\n"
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
    "  --test            run test scripts; sheaf --test --help says more\n"
    "  --readonly        open DATABASE for reading only\n"
    "  --help            show this and exit\n"
    "  --version         show the version and exit\n"
    "\n"
    "These are as in sqlite3. Long options may have one dash; -csv then has no header.\n"
    "  -list -tabs -line -table -box -column   other formats\n"
    "  -header -noheader -separator TEXT -newline TEXT -nullvalue TEXT\n"
    "  -cmd SQL -init FILE -noinit -batch -interactive -ifexists\n"
    "\n"
    "With no SQL, -c or -f, statements come from standard input.\n"
    "The exit status is 0, 1 if any statement failed, or 2 for wrong usage.\n";

static void
apply_setting(Shell *shell, const char *assignment)
{
    Buffer error = {0};

    if (!setting_assign(shell->db, assignment, strlen(assignment), &error))
        shell_error(shell, "--set: %s", buffer_text(&error));
    buffer_free(&error);
}

static void
bail_everywhere(Shell *shell, const char *unused)
{
    (void)unused;
    shell->bails = shell->bails_at_prompt = true;
}

/* Unlike --csv, sqlite3's -csv has no header unless it is asked for. */
static void
use_csv_without_header(Shell *shell, const char *format)
{
    shell->csv_lacks_header = true;
    command_format(shell, format);
}

/* SQL after the database is sqlite3's way, so it stops at an error and gives a program a list. */
static void
run_trailing_sql(Shell *shell, const char *sql)
{
    if (!shell->has_chosen_format && !isatty(STDOUT_FILENO))
        command_format(shell, "list");
    shell->bails = shell->csv_lacks_header = true;
    script_run_argument(shell, sql);
}

typedef struct ShellOption {
    const char *name;
    OptionStage stage;
    void (*run)(Shell *shell, const char *argument);
    const char *argument; /* NULL if the user gives it */
} ShellOption;

/* An abbreviation means the first option that it fits, so new ones go at the end. */
static const ShellOption OPTIONS[] = {
    {"command", STAGE_SCRIPTS, script_run_argument, NULL},
    {"file", STAGE_SCRIPTS, script_run_file, NULL},
    {"csv", STAGE_MODES, command_format, "csv"},
    {"json", STAGE_MODES, command_format, "json"},
    {"markdown", STAGE_MODES, command_format, "markdown"},
    {"no-header", STAGE_MODES, command_header, "off"},
    {"set", STAGE_SETTINGS, apply_setting, NULL},
    {"bail", STAGE_PARSE, bail_everywhere, ""},
    {"echo", STAGE_PARSE, command_echo, "on"},
    {"check-sqlite", STAGE_PARSE, NULL, ""},
    {"readonly", STAGE_PARSE, NULL, ""},
    {"help", STAGE_PARSE, NULL, ""},
    {"version", STAGE_PARSE, NULL, ""},
    {"list", STAGE_MODES, command_format, "list"},
    {"tabs", STAGE_MODES, command_format, "tabs"},
    {"line", STAGE_MODES, command_format, "line"},
    {"table", STAGE_MODES, command_format, "table"},
    {"box", STAGE_MODES, command_format, "box"},
    {"column", STAGE_MODES, command_format, "column"},
    {"header", STAGE_MODES, command_header, "on"},
    {"noheader", STAGE_MODES, command_header, "off"},
    {"separator", STAGE_MODES, mode_set_separator, NULL},
    {"newline", STAGE_MODES, mode_set_row_end, NULL},
    {"nullvalue", STAGE_MODES, mode_set_null_text, NULL},
    {"cmd", STAGE_MODES, script_run_argument, NULL},
    {"init", STAGE_STARTUP, script_run_file, NULL},
    {"noinit", STAGE_PARSE, NULL, ""},
    {"batch", STAGE_PARSE, NULL, ""},
    {"interactive", STAGE_PARSE, NULL, ""},
    {"ifexists", STAGE_PARSE, NULL, ""},
};

/* The option that is named by `length` bytes, or failing that is abbreviated by them; or NULL. */
static const ShellOption *
option_named(const char *name, size_t length, bool may_abbreviate)
{
    const ShellOption *abbreviated = NULL;

    for (const ShellOption *option = OPTIONS; option < OPTIONS + LENGTH_OF(OPTIONS); option++) {
        if (strncmp(option->name, name, length) != 0)
            continue;
        if (!option->name[length])
            return option;
        if (may_abbreviate && !abbreviated)
            abbreviated = option;
    }
    return abbreviated;
}

/* Sets *value if the word has one attached, as in --set=a=1 and -fscript.sql. */
static const ShellOption *
option_of_word(const char *word, const char **value)
{
    bool has_two_dashes = word[1] == '-';
    const char *name = word + (has_two_dashes ? 2 : 1);
    size_t length = has_two_dashes ? strcspn(name, "=") : strlen(name);
    const ShellOption *option = option_named(name, length, has_two_dashes);

    *value = name[length] ? name + length + 1 : NULL;
    if (option || has_two_dashes || !strchr("cfhV", *name))
        return option;
    *value = name[1] ? name + 1 : NULL;
    return option_named(*name == 'V' ? "v" : name, 1, true);
}

static int
wrong_usage(void)
{
    fputs("Try 'sheaf --help'.\n", stderr);
    return EXIT_USAGE;
}

/* The options that have no action, since they say how to start. */
static int
take_startup_option(const char *name, Invocation *invocation)
{
    if (strcmp(name, "help") == 0) {
        fputs(USAGE, stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "version") == 0) {
        printf("sheaf %s\n", sheaf_libversion());
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "readonly") == 0)
        invocation->open_flags = SHEAF_OPEN_READONLY;
    else if (strcmp(name, "ifexists") == 0)
        invocation->open_flags &= ~SHEAF_OPEN_CREATE;
    else if (strcmp(name, "check-sqlite") == 0)
        invocation->checks_sqlite = true;
    else if (strcmp(name, "noinit") == 0)
        invocation->skips_startup_file = true;
    else
        invocation->is_interactive = strcmp(name, "interactive") == 0;
    return -1;
}

/* Take the option at **words, and its argument, leaving *words at the last word taken. */
static int
take_option(char ***words, Shell *shell, Invocation *invocation)
{
    const char *word = **words, *value;
    const ShellOption *option = option_of_word(word, &value);

    if (strcmp(word, "--record") == 0 || strcmp(word, "--config") == 0) {
        shell_error(shell, "the option %s goes with --test", word);
        return wrong_usage();
    }
    if (!option || (option->argument && value)) {
        shell_error(shell, "the option %s is not supported", word);
        return wrong_usage();
    }
    if (!value)
        value = option->argument ? option->argument : *++*words;
    if (!value) {
        shell_error(shell, "the option %s needs an argument", word);
        return wrong_usage();
    }
    if (!option->run)
        return take_startup_option(option->name, invocation);
    if (option->stage == STAGE_PARSE)
        option->run(shell, value);
    else
        invocation->actions[invocation->nactions++] = (OptionAction){
            option->stage, strcmp(word, "-csv") == 0 ? use_csv_without_header : option->run, value};
    return -1;
}

/* The database or, after it, SQL. A slip that would create a database nobody wants is refused. */
static int
take_operand(const char *word, Shell *shell, Invocation *invocation)
{
    if (!invocation->database) {
        invocation->database = word;
        if (strncasecmp(word, "select ", strlen("select ")) != 0 || access(word, F_OK) == 0)
            return -1;
        shell_error(shell, "that would name a new database file; to run SQL, put -c before it");
        return wrong_usage();
    }
    if (*word && strchr(word + 1, '.') && !strpbrk(word, " \t\n('\";")) {
        shell_error(shell, "only one DATABASE can be opened, and %s is not SQL", word);
        return wrong_usage();
    }
    invocation->actions[invocation->nactions++] =
        (OptionAction){STAGE_SCRIPTS, run_trailing_sql, word};
    return -1;
}

bool
options_ask_for_tests(char **argv)
{
    for (char **word = argv + 1; *word && strcmp(*word, "--") != 0; word++) {
        const char *value = NULL;
        const ShellOption *option =
            **word == '-' && (*word)[1] ? option_of_word(*word, &value) : NULL;

        if (strcmp(*word, "--test") == 0)
            return true;
        if (option && !option->argument && !value && word[1])
            word++; /* the option's argument */
    }
    return false;
}

int
options_parse(int argc, char **argv, Shell *shell, Invocation *invocation)
{
    bool takes_options = true;
    int status = -1;

    *invocation = (Invocation){.actions = must_calloc(argc, sizeof(OptionAction)),
                               .open_flags = SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE,
                               .is_interactive = isatty(STDIN_FILENO)};
    for (char **word = argv + 1; status < 0 && *word; word++) {
        if (!takes_options || **word != '-' || !(*word)[1])
            status = take_operand(*word, shell, invocation);
        else if (strcmp(*word, "--") == 0)
            takes_options = false;
        else
            status = take_option(&word, shell, invocation);
    }
    if (!invocation->database)
        invocation->database = ":memory:";
    return status;
}
