/* What the Tab key offers, chosen by the words before the cursor. */
#include <ctype.h>
#include <strings.h>

#include "repl/base/lexeme.h"
#include "repl/commands/commands.h"
#include "repl/completion.h"

#include <readline/readline.h>

static const char KEYWORDS[] =
    "ALTER ANALYZE AND ASC BEGIN BETWEEN CASE CAST COLLATE COMMIT COPY CREATE CROSS DEFAULT DELETE "
    "DELIMITER DESC DESCRIBE DISTINCT DROP ELSE END EXCEPT EXISTS EXPLAIN FILTER FROM FULL GLOB "
    "GROUP HAVING HEADER INDEX INNER INSERT INTEGER INTERSECT INTO JOIN LEFT LIKE LIMIT NOT NULL "
    "OFFSET ORDER OVER PARTITION PRIMARY REAL RECURSIVE RESET RIGHT ROLLBACK SELECT SET SHOW "
    "SUMMARIZE TABLE TEXT THEN UNION UNIQUE UPDATE USING VACUUM VALUES VIEW WHEN WHERE WINDOW WITH";

static const char BUILT_IN_SOURCES[] =
    "generate_series read_csv sqlite_schema sheaf_counters sheaf_dsm_segments "
    "sheaf_memory_contexts sheaf_settings sheaf_tables";

/* Readline's callbacks take no argument of ours. */
static struct {
    sheaf *db;
    const char *prefix;
    Buffer offers; /* each ends in a NUL */
    size_t next;
} completion;

static void
offer(const char *name, size_t length)
{
    if (length < strlen(completion.prefix) ||
        strncasecmp(name, completion.prefix, strlen(completion.prefix)) != 0)
        return;
    buffer_append(&completion.offers, name, length);
    buffer_append(&completion.offers, "", 1);
}

static void
offer_words(const char *words)
{
    while (*(words += strspn(words, ", "))) {
        size_t length = strcspn(words, ", ");

        offer(words, length);
        words += length;
    }
}

/* A name that needs quotes is left out: it could hold anything, and goes to the terminal. */
static void
offer_name(const char *name)
{
    if (lexeme_first(name).kind == LEXEME_WORD && lexeme_first(name).length == strlen(name))
        offer(name, strlen(name));
}

/* In the case that the user is typing in. */
static void
offer_keywords(void)
{
    size_t start = completion.offers.length;

    offer_words(KEYWORDS);
    for (size_t i = start;
         islower((unsigned char)*completion.prefix) && i < completion.offers.length; i++)
        completion.offers.bytes[i] = (char)tolower(completion.offers.bytes[i]);
}

static void
offer_columns(AnswerCell table)
{
    Buffer sql = {0};
    sheaf_stmt *stmt;

    buffer_put(&sql, "SELECT * FROM ");
    buffer_quote(&sql, '"', cell_text(table), table.length);
    sheaf_prepare(completion.db, sql.bytes, -1, &stmt, NULL);
    for (int i = 0; stmt && i < sheaf_column_count(stmt); i++)
        offer_name(sheaf_column_name(stmt, i));
    sheaf_finalize(stmt);
    buffer_free(&sql);
}

/* Columns come from the tables that the line names; if it names none yet, from all. */
static void
offer_schema(bool offers_columns)
{
    Answer tables =
        answer_of(completion.db, "SELECT name FROM " ALL_OBJECTS " WHERE type <> 'index'", NULL);
    bool names_any = false;

    for (int pass = 0; pass < 2 && !names_any; pass++) {
        for (size_t i = 0; i < tables.nrows; i++) {
            const char *name = cell_text(tables.cells[i]);
            bool is_named = lexeme_find(lexeme_first(rl_line_buffer), name).kind != LEXEME_END;

            names_any |= is_named;
            offer_name(name);
            if (offers_columns && (is_named || pass > 0))
                offer_columns(tables.cells[i]);
        }
    }
    answer_free(&tables);
}

/* The names of all settings, or if `setting` is one of them, the words that it accepts. */
static void
offer_settings(const Lexeme *setting)
{
    Answer settings = answer_of(completion.db, "SELECT name, accepts FROM sheaf_settings", NULL);

    for (size_t i = 0; i < settings.nrows; i++) {
        const char *name = cell_text(answer_row(&settings, i)[0]);
        const char *accepts = cell_text(answer_row(&settings, i)[1]);
        size_t nspaces = 0, ncommas = 0;

        for (const char *at = accepts; *at; at++) {
            nspaces += *at == ' ';
            ncommas += *at == ',';
        }
        if (!setting)
            offer_name(name);
        else if (lexeme_is(*setting, name))
            offer_words(nspaces == ncommas ? accepts : strstr(accepts, "auto") ? "auto" : "");
    }
    answer_free(&settings);
}

/* The words of the statement or command that the cursor is in, up to the word being typed. */
typedef struct Context {
    Lexeme first, second, last;
    int nwords;
    bool is_command;
} Context;

static Context
read_context(const char *before)
{
    Context context = {0};

    for (Lexeme at = lexeme_first(before); at.kind != LEXEME_END; at = lexeme_next(at)) {
        if (lexeme_is(at, ";") || (context.nwords == 0 && lexeme_is(at, "\\ ."))) {
            context = (Context){.is_command = !lexeme_is(at, ";")};
            continue;
        }
        if (context.nwords < 2)
            *(context.nwords ? &context.second : &context.first) = at;
        context.nwords++;
        context.last = at;
    }
    return context;
}

/* Whether it is a file's name that is being typed, which readline completes itself. */
static bool
wants_file(Context context)
{
    Lexeme last = context.last;

    if (last.kind == LEXEME_STRING && (last.length == 1 || lexeme_end(last)[-1] != '\''))
        return true;
    return context.is_command && lexeme_is(context.first, "i o e read output import") &&
           *lexeme_end(context.first) == ' ';
}

/* A dot breaks words, so after one the prefix is without it; a backslash does not. */
static void
offer_commands(bool follows_dot)
{
    for (size_t i = 0; command_names(i); i++) {
        if (!follows_dot)
            offer_words(command_names(i));
        for (const char *dot = command_names(i); follows_dot && (dot = strchr(dot, '.')); dot++)
            offer(dot + 1, strcspn(dot + 1, " "));
    }
}

static void
make_offers(Context context)
{
    if (context.nwords == 0 && (context.is_command || *completion.prefix == '\\')) {
        offer_commands(context.is_command);
    } else if (lexeme_is(context.first, context.is_command ? "sweep" : "SET SHOW RESET")) {
        offer_settings(context.nwords == 1 ? NULL : &context.second);
    } else if (context.is_command && lexeme_is(context.first, "format mode")) {
        offer_words("table expanded csv tabs list json markdown");
    } else if (context.is_command &&
               lexeme_is(context.first, "timing timer check x header headers bail echo")) {
        offer_words("on off");
    } else if (context.is_command ||
               lexeme_is(context.last,
                         "FROM JOIN INTO UPDATE TABLE VIEW COPY DESCRIBE SUMMARIZE")) {
        offer_schema(false);
        offer_words(*completion.prefix ? BUILT_IN_SOURCES : "");
    } else {
        if (!lexeme_is(context.last, ".") && (*completion.prefix || context.nwords == 0))
            offer_keywords();
        offer_schema(true);
    }
}

static char *
next_offer(const char *prefix, int nreturned)
{
    (void)prefix, (void)nreturned;
    if (completion.next >= completion.offers.length)
        return NULL;

    const char *offered = completion.offers.bytes + completion.next;

    completion.next += strlen(offered) + 1;
    return must_copy(offered, strlen(offered));
}

static char **
complete(const char *prefix, int start, int end)
{
    char *before = must_copy(rl_line_buffer, start);
    Context context = read_context(before);
    char **matches = NULL;

    (void)end;
    completion.prefix = prefix;
    completion.next = 0;
    rl_attempted_completion_over = !wants_file(context);
    if (rl_attempted_completion_over) {
        make_offers(context);
        matches = rl_completion_matches(prefix, next_offer);
    }
    buffer_free(&completion.offers);
    free(before);
    return matches;
}

/* A dot parts a table from its column, but not a file's name from its ending. */
static char *
choose_word_breaks(void)
{
    static char FILE_BREAKS[] = " \t\n'\"";
    static char SQL_BREAKS[] = " \t\n'\"().,;=<>+-*/%|";
    char *before = must_copy(rl_line_buffer, rl_point);
    bool is_file = wants_file(read_context(before));

    free(before);
    return is_file ? FILE_BREAKS : SQL_BREAKS;
}

void
completion_start(sheaf *db)
{
    completion.db = db;
    rl_attempted_completion_function = complete;
    rl_completion_word_break_hook = choose_word_breaks;
    rl_completer_quote_characters = "'";
    rl_variable_bind("completion-ignore-case", "on");
}
