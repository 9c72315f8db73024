/* What the Tab key offers, chosen by the words before the cursor. */
#include <ctype.h>
#include <glob.h>
#include <sqlite3.h>
#include <strings.h>
#include <sys/stat.h>

#include "repl/base/display.h"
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
    "sqlite_schema sheaf_counters sheaf_dsm_segments sheaf_functions "
    "sheaf_memory_contexts sheaf_memory_reservations sheaf_settings sheaf_tables";

/* Readline's callbacks take no argument of ours. */
static struct {
    const Shell *shell;
    const Buffer *earlier_lines;
    Buffer statement; /* those and the current line, also beyond the cursor */
    const char *prefix;
    Buffer offers; /* each ends in a NUL */
    size_t next;
} completion;

static bool
has_prefix(const char *name, size_t length)
{
    return length >= strlen(completion.prefix) &&
           strncasecmp(name, completion.prefix, strlen(completion.prefix)) == 0;
}

static void
offer(const char *name, size_t length)
{
    if (!has_prefix(name, length))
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

/* Most keywords may be names too, and only the parser knows which. */
static bool
needs_quotes(const char *name)
{
    Lexeme word = lexeme_first(name);
    Buffer sql = {0};
    sheaf_stmt *stmt;

    if (word.kind != LEXEME_WORD || word.length != strlen(name) || *name == '$')
        return true;
    if (!sqlite3_keyword_check(name, (int)word.length))
        return false;
    buffer_printf(&sql, "SELECT %s FROM (SELECT 1 AS %s)", name, name);
    sheaf_prepare(completion.shell->db, sql.bytes, -1, &stmt, NULL);
    buffer_free(&sql);
    sheaf_finalize(stmt);
    return stmt == NULL;
}

/* Readline writes an offer to the terminal as it is, so a name with a control character is left
 * out. */
static void
offer_name(const char *name)
{
    Buffer *offers = &completion.offers;
    Buffer safe = {0};

    display_append(&safe, name, strlen(name));

    bool is_offered = safe.length == strlen(name) && has_prefix(name, strlen(name));

    buffer_free(&safe);
    if (!is_offered)
        return;
    if (rl_completion_quote_character == '"') /* readline closes the quote that was typed */
        buffer_put_replaced(offers, name, "\"", "\"\"");
    else if (needs_quotes(name))
        buffer_quote(offers, '"', name, strlen(name));
    else
        buffer_put(offers, name);
    buffer_append(offers, "", 1);
}

/* A function comes with its parenthesis. Those like current_date are written without one. */
static void
offer_functions(bool are_for_from)
{
    Answer functions =
        answer_of(completion.shell->db,
                  "SELECT name || iif(name GLOB 'current_*', '', '('), kind = 'table' "
                  "FROM sheaf_functions WHERE name NOT IN ('like', 'glob')",
                  NULL);

    for (size_t i = 0; i < functions.nrows; i++) {
        const AnswerCell *row = answer_row(&functions, i);

        if (cell_integer(row[1]) == are_for_from)
            offer(row[0].bytes, row[0].length);
    }
    answer_free(&functions);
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

/* `source` is what would stand in FROM. With a LIMIT, only the start of a large file is read. */
static void
offer_columns(const char *source, size_t length)
{
    Buffer sql = {0};
    sheaf_stmt *stmt;

    buffer_printf(&sql, "SELECT * FROM %.*s LIMIT 1", (int)length, source);
    sheaf_prepare(completion.shell->db, sql.bytes, -1, &stmt, NULL);
    for (int i = 0; stmt && i < sheaf_column_count(stmt); i++)
        offer_name(sheaf_column_name(stmt, i));
    sheaf_finalize(stmt);
    buffer_free(&sql);
}

/* A look into a pipe would wait, and take rows away from the query. */
static bool
names_regular_files(Lexeme string)
{
    Buffer pattern = {0};
    glob_t found = {0};
    struct stat facts;

    lexeme_unquote(string, &pattern);

    bool are_regular = glob(buffer_text(&pattern), GLOB_TILDE, NULL, &found) == 0;

    for (size_t i = 0; are_regular && i < found.gl_pathc; i++)
        are_regular = stat(found.gl_pathv[i], &facts) == 0 && S_ISREG(facts.st_mode);
    globfree(&found);
    buffer_free(&pattern);
    return are_regular;
}

/* The columns of each 'file' and read_x('file', ...) in the SQL. False if it has none. */
static bool
offer_columns_of_files(const char *sql)
{
    bool has_any = false;

    for (Lexeme at = lexeme_first(sql); at.kind != LEXEME_END; at = lexeme_next(at)) {
        Lexeme first = lexeme_next(at), open = lexeme_next(first);
        bool is_call =
            strncasecmp(first.text, "read_", strlen("read_")) == 0 && lexeme_is(open, "(");
        Lexeme path = is_call ? lexeme_next(open) : first;

        if (lexeme_is(at, "FROM JOIN ,") && path.kind == LEXEME_STRING &&
            names_regular_files(path)) {
            offer_columns(first.text,
                          lexeme_end(is_call ? lexeme_closing(open) : path) - first.text);
            has_any = true;
        }
    }
    return has_any;
}

static bool
statement_names(const char *table)
{
    Buffer name = {0};
    bool is_named = false;

    for (Lexeme at = lexeme_first(completion.statement.bytes); at.kind != LEXEME_END && !is_named;
         at = lexeme_next(at)) {
        buffer_truncate(&name, 0);
        lexeme_unquote(at, &name);
        is_named = at.kind != LEXEME_STRING && strcasecmp(buffer_text(&name), table) == 0;
    }
    buffer_free(&name);
    return is_named;
}

static Answer
list_tables(void)
{
    return answer_of(completion.shell->db, "SELECT name FROM " ALL_OBJECTS " WHERE type <> 'index'",
                     NULL);
}

static void
offer_tables(void)
{
    Answer tables = list_tables();

    for (size_t i = 0; i < tables.nrows; i++)
        offer_name(cell_text(tables.cells[i]));
    answer_free(&tables);
}

/* The columns of all tables, or of those that the statement names. False if there is none such. */
static bool
offer_columns_of_tables(bool takes_all)
{
    Answer tables = list_tables();
    Buffer quoted = {0};
    bool has_any = false;

    for (size_t i = 0; i < tables.nrows; i++) {
        const AnswerCell *name = &tables.cells[i];

        if (!takes_all && !statement_names(cell_text(*name)))
            continue;
        buffer_truncate(&quoted, 0);
        buffer_quote(&quoted, '"', cell_text(*name), name->length);
        offer_columns(quoted.bytes, quoted.length);
        has_any = true;
    }
    answer_free(&tables);
    buffer_free(&quoted);
    return has_any;
}

/* Columns are typed before their FROM. Until then all tables count, and the last query's files. */
static void
offer_columns_in_sight(void)
{
    bool names_table = offer_columns_of_tables(false);
    bool names_file = offer_columns_of_files(completion.statement.bytes);

    if (names_table || names_file)
        return;
    offer_columns_of_tables(true);
    offer_columns_of_files(buffer_text(&completion.shell->last_query));
}

/* The names of all settings, or if `setting` is one of them, the words that it accepts. */
static void
offer_settings(const Lexeme *setting)
{
    Answer settings =
        answer_of(completion.shell->db, "SELECT name, accepts FROM sheaf_settings", NULL);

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

/* What has been typed of the statement before this place in the current line. */
static Buffer
text_before(int position)
{
    Buffer text = {0};

    /* A command in the middle of a statement stands by itself. */
    if (completion.earlier_lines->length > 0 && rl_line_buffer[0] != '\\')
        buffer_printf(&text, "%s\n", completion.earlier_lines->bytes);
    buffer_append(&text, rl_line_buffer, position);
    return text;
}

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
    return context.is_command &&
           lexeme_is(context.first, "i o e c connect read output once open import") &&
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
    bool is_quoted = rl_completion_quote_character == '"';

    if (context.nwords == 0 && (context.is_command || *completion.prefix == '\\')) {
        offer_commands(context.is_command);
    } else if (lexeme_is(context.first, context.is_command ? "sweep" : "SET SHOW RESET")) {
        offer_settings(context.nwords == 1 ? NULL : &context.second);
    } else if (context.is_command && lexeme_is(context.first, "format mode")) {
        offer_words("table expanded csv tabs list json markdown");
    } else if (context.is_command &&
               lexeme_is(context.first, "timing timer check x pager header headers bail echo")) {
        offer_words(lexeme_is(context.first, "x pager") ? "on off auto" : "on off");
    } else if (context.is_command ||
               lexeme_is(context.last,
                         "FROM JOIN INTO UPDATE TABLE VIEW COPY DESCRIBE SUMMARIZE")) {
        offer_tables();
        if (*completion.prefix && !is_quoted) {
            offer_words(BUILT_IN_SOURCES);
            offer_functions(true);
        }
    } else {
        bool must_be_name = is_quoted || lexeme_is(context.last, ".");

        if (!must_be_name && (*completion.prefix || context.nwords == 0))
            offer_keywords();
        if (!must_be_name && *completion.prefix && context.nwords > 0)
            offer_functions(false);
        if (context.nwords > 0) {
            offer_tables();
            offer_columns_in_sight();
        }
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
    Buffer before = text_before(start);
    char **matches = NULL;

    (void)end;
    completion.statement = text_before(rl_end);
    completion.prefix = prefix;
    completion.next = 0;
    rl_attempted_completion_over = !wants_file(read_context(before.bytes));
    if (rl_attempted_completion_over) {
        if (rl_completion_quote_character == '"') /* which is part of the name */
            buffer_truncate(&before, before.length - 1);
        make_offers(read_context(before.bytes));
        matches = rl_completion_matches(prefix, next_offer);
        rl_completion_suppress_append = matches && strchr(matches[0], '(') && *matches[0] != '"';
    }
    buffer_free(&completion.offers);
    buffer_free(&completion.statement);
    buffer_free(&before);
    return matches;
}

/* A dot parts a table from its column, but not a file's name from its ending. */
static char *
choose_word_breaks(void)
{
    static char FILE_BREAKS[] = " \t\n'\"";
    static char SQL_BREAKS[] = " \t\n'\"().,;=<>+-*/%|";
    Buffer before = text_before(rl_point);
    bool is_file = wants_file(read_context(before.bytes));

    buffer_free(&before);
    return is_file ? FILE_BREAKS : SQL_BREAKS;
}

void
completion_start(const Shell *shell, const Buffer *earlier_lines)
{
    completion.shell = shell;
    completion.earlier_lines = earlier_lines;
    rl_attempted_completion_function = complete;
    rl_completion_word_break_hook = choose_word_breaks;
    rl_completer_quote_characters = "'\"";
    rl_variable_bind("completion-ignore-case", "on");
}
