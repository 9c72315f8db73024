/* The list of commands, and the help that is made from it. */
#include "repl/base/lexeme.h"
#include "repl/commands/commands.h"

typedef struct Command {
    const char *names; /* separated by spaces; the first is the one that the help leads with */
    const char *arguments;
    const char *summary;
    void (*run)(Shell *shell, const char *arguments);
} Command;

static void command_help(Shell *shell, const char *arguments);

static void
command_quit(Shell *shell, const char *arguments)
{
    (void)arguments;
    statement_finish_checks(shell);
    shell->must_quit = true;
}

static const Command COMMANDS[] = {
    {"\\? .help", "", "show this help", command_help},
    {"\\h", "[STATEMENT]", "show the syntax of SQL", command_syntax},
    {"\\q \\quit .quit .exit", "", "quit", command_quit},
    {"\\timing .timer", "[on|off]", "show how long each statement takes", command_timing},
    {"\\check", "[on|off]", "run each statement in SQLite too, and compare", command_check},
    {"\\memory", "", "draw the memory contexts and the main region", command_memory},
    {"\\sweep", "SETTING VALUES", "time the last query at each of a,b,c or 1MB..1GB",
     command_sweep},
    {"\\dt .tables", "[PATTERN]", "list the tables and views", command_tables},
    {"\\di .indexes", "[PATTERN]", "list the indexes of tables", command_indexes},
    {"\\d \\d+", "[TABLE]", "list a table's columns", command_describe},
    {"\\schema .schema", "[PATTERN]", "show the CREATE statements", command_schema},
    {"\\dump .dump", "[PATTERN]", "write the database as SQL", command_dump},
    {"\\import .import", "FILE TABLE", "load a CSV file, into a new table if need be",
     command_import},
    {"\\copy", "...", "COPY, without a semicolon", command_copy},
    {"\\e", "[FILE]", "edit the last statement, or a file, and run it", command_edit},
    {"\\i .read", "FILE", "run a script", command_include},
    {"\\o .output", "[FILE]", "send results to a file, or back to the screen", command_output},
    {"\\format .mode", "NAME", "table, expanded, csv, json or markdown", command_format},
    {"\\x", "[on|off]", "print a line for each value", command_expanded},
    {"\\header .headers", "[on|off]", "print the column names", command_header},
    {"\\rows", "N|all", "how many rows of a table the prompt shows", command_rows},
};

static void
command_help(Shell *shell, const char *arguments)
{
    Buffer text = {0};

    (void)arguments;
    buffer_put(&text,
               "SQL ends with a semicolon. Ctrl-C cancels a statement or clears the line.\n"
               "SHOW ALL; lists the settings, and SET name = value; changes one.\n"
               "DESCRIBE and SUMMARIZE show the columns of a table, a 'file' or a query.\n\n");
    for (size_t i = 0; i < LENGTH_OF(COMMANDS); i++) {
        const Command *command = &COMMANDS[i];
        int length = (int)strcspn(command->names, " ");
        const char *habit = strchr(command->names, '.');

        buffer_printf(&text, "  %.*s %-*s %s", length, command->names, 22 - length,
                      command->arguments, command->summary);
        if (habit && habit != command->names)
            buffer_printf(&text, " (%.*s)", (int)strcspn(habit, " "), habit);
        buffer_put(&text, "\n");
    }
    shell_write(shell, &text);
}

bool
command_take_word(const char **arguments, Buffer *word)
{
    const char *start = *arguments + strspn(*arguments, " \t");
    const char *end = start + strcspn(start, " \t");

    buffer_truncate(word, 0);
    if (*start == '\'' || *start == '"') {
        Lexeme quoted = lexeme_first(start);

        lexeme_unquote(quoted, word);
        end = lexeme_end(quoted);
    } else {
        buffer_append(word, start, end - start);
    }
    *arguments = end + strspn(end, " \t");
    return end > start;
}

const char *
command_names(size_t index)
{
    return index < LENGTH_OF(COMMANDS) ? COMMANDS[index].names : NULL;
}

bool
command_ask(Shell *shell, const char *sql, Answer *answer)
{
    *answer = answer_of(shell->db, sql, NULL);
    if (answer->error)
        shell_error(shell, "%s", answer->error);
    return !answer->error;
}

void
command_run(Shell *shell, const char *line)
{
    size_t length = strlen(line);
    char *copy = must_copy(line, length - (line[length - 1] == ';')); /* typed out of habit */
    Lexeme name = {.kind = LEXEME_WORD, .text = copy, .length = strcspn(copy, " \t")};
    size_t i = 0;

    while (i < LENGTH_OF(COMMANDS) && !lexeme_is(name, COMMANDS[i].names))
        i++;
    if (i < LENGTH_OF(COMMANDS))
        COMMANDS[i].run(shell, lexeme_end(name) + strspn(lexeme_end(name), " \t"));
    else
        shell_error(shell, "unknown command %.*s; \\? lists the commands", (int)name.length, copy);
    free(copy);
}
