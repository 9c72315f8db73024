/*
 * PRAGMA. Those that describe the schema are queries on the functions of engine/views/pragmas.c.
 * Those that only tune SQLite's storage are accepted and do nothing. All others are refused by
 * name, since ignoring one could change an answer.
 */
#include "engine/statement/schema.h"
#include "engine/views/views.h"

#include <stdlib.h>

typedef enum PragmaKind {
    PRAGMA_INTEGRITY_CHECK,
    PRAGMA_USER_VERSION,
    PRAGMA_BUSY_TIMEOUT,
    PRAGMA_THREADS,
    PRAGMA_FIXED,        /* has one value here, and may be set to that */
    PRAGMA_UNREAD,       /* the same, but SQLite does not show it */
    PRAGMA_JOURNAL_MODE, /* may be set to any of SQLite's modes, and then shows it */
    PRAGMA_LOCKING_MODE, /* may be set to anything, and answers that it is unchanged */
    PRAGMA_CHECKPOINT,   /* answers that no log is left to copy */
    PRAGMA_HINT,         /* may be set to anything, and has no value to show */
    PRAGMA_ECHOED_HINT,  /* the same, but setting it gives a row with the number */
    PRAGMA_ACTION,       /* asks for upkeep that is never due */
} PragmaKind;

static const struct Pragma {
    char name[26];
    char value[7];
    uint8_t kind;
} PRAGMAS[] = {
    {"integrity_check", "ok", PRAGMA_INTEGRITY_CHECK},
    {"quick_check", "ok", PRAGMA_INTEGRITY_CHECK},
    {"user_version", "", PRAGMA_USER_VERSION},
    {"busy_timeout", "", PRAGMA_BUSY_TIMEOUT},
    {"threads", "", PRAGMA_THREADS},
    {"foreign_keys", "0", PRAGMA_FIXED},
    {"case_sensitive_like", "0", PRAGMA_UNREAD},
    {"ignore_check_constraints", "0", PRAGMA_FIXED},
    {"legacy_alter_table", "0", PRAGMA_FIXED},
    {"query_only", "0", PRAGMA_FIXED},
    {"reverse_unordered_selects", "0", PRAGMA_FIXED},
    {"encoding", "UTF-8", PRAGMA_FIXED},
    {"journal_mode", "", PRAGMA_JOURNAL_MODE},
    {"analysis_limit", "", PRAGMA_ECHOED_HINT},
    {"auto_vacuum", "", PRAGMA_HINT},
    {"automatic_index", "", PRAGMA_HINT},
    {"cache_size", "", PRAGMA_HINT},
    {"cache_spill", "", PRAGMA_HINT},
    {"defer_foreign_keys", "", PRAGMA_HINT},
    {"journal_size_limit", "", PRAGMA_ECHOED_HINT},
    {"locking_mode", "", PRAGMA_LOCKING_MODE},
    {"mmap_size", "", PRAGMA_ECHOED_HINT},
    {"page_size", "", PRAGMA_HINT},
    {"recursive_triggers", "", PRAGMA_HINT},
    {"synchronous", "", PRAGMA_HINT},
    {"temp_store", "", PRAGMA_HINT},
    {"trusted_schema", "", PRAGMA_HINT},
    {"wal_autocheckpoint", "", PRAGMA_ECHOED_HINT},
    {"writable_schema", "", PRAGMA_HINT},
    {"incremental_vacuum", "", PRAGMA_ACTION},
    {"optimize", "", PRAGMA_ACTION},
    {"shrink_memory", "", PRAGMA_ACTION},
    {"wal_checkpoint", "", PRAGMA_CHECKPOINT},
};

static const struct Pragma *
find_pragma(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(PRAGMAS); i++)
        if (name_equal(PRAGMAS[i].name, name))
            return &PRAGMAS[i];
    return NULL;
}

bool
pragma_writes(const AstSetting *pragma)
{
    return pragma->value.text != NULL && name_equal(pragma->name.text, "user_version");
}

/* The name of a PRAGMA that reads the header of the SQLite file which it is aimed at; or NULL. */
static const char *
find_header_field(const Statement *statement)
{
    static const char FIELDS[][15] = {"application_id", "auto_vacuum",    "encoding",
                                      "freelist_count", "journal_mode",   "page_count",
                                      "page_size",      "schema_version", "user_version"};
    const AstSetting *syntax = &statement->syntax->setting;
    const Attachment *attachment = connection_find(statement->connection, syntax->schema);

    /* Setting the journal mode answers with the mode that the file keeps. */
    if (attachment == NULL || attachment->schema->format == NULL ||
        (syntax->value.text != NULL && !name_equal(syntax->name.text, "journal_mode")))
        return NULL;
    for (size_t i = 0; i < LENGTH_OF(FIELDS); i++)
        if (name_equal(FIELDS[i], syntax->name.text))
            return FIELDS[i];
    return NULL;
}

/* Emit a SQLite file's own answer, without the row that is just `omitted`. */
static Status
pass_on_answer(Statement *statement, const char *schema, const char *name, const char *omitted,
               Error *err)
{
    DatabaseAnswer answer;

    TRY(attachment_read_pragma(connection_find(statement->connection, schema), name, NULL,
                               statement->run.query.memory, &answer, err));
    for (uint32_t i = 0; i < answer.nrows; i++) {
        const Value *row = answer.values + (size_t)i * answer.ncolumns;

        if (omitted == NULL || strcmp(row->bytes, omitted) != 0)
            TRY(run_emit(statement, row));
    }
    return STATUS_OK;
}

static bool
is_same_value(const char *typed, const char *value)
{
    if (name_equal(typed, "off") || name_equal(typed, "no") || name_equal(typed, "false"))
        typed = "0";
    return name_equal(name_equal(typed, "utf8") ? "UTF-8" : typed, value);
}

/* SELECT * FROM pragma_name('value', 'schema'). */
static Status
plan_as_query(Statement *statement, const Catalog *catalog, Error *err)
{
    const AstSetting *syntax = &statement->syntax->setting;
    const char *arguments[] = {syntax->value.text, syntax->schema};
    MemoryContext *memory = statement->compiled.memory;
    AstSource call = {AST_SOURCE_FUNCTION, .offset = syntax->name.offset};
    AstSelect *select;

    TRY_ALLOC(call.name.text, context_printf(memory, "pragma_%s", syntax->name.text));
    for (size_t i = 0; i < LENGTH_OF(arguments); i++) {
        AstExpr *literal;

        TRY_ALLOC(literal, ast_new_expr(memory, AST_LITERAL, call.offset, 0));
        literal->literal = value_from_string(arguments[i]);
        TRY_APPEND(call.args.items, call.args.count, literal, memory);
    }
    TRY(ast_select_all(memory, call, &select));
    TRY(statement_plan_query(statement, catalog, select, false, err));
    return select_name_columns(&statement->compiled);
}

static Status
check_supported(const struct Pragma *pragma, const AstSetting *syntax, Error *err)
{
    AstName name = syntax->name, value = syntax->value;
    uint32_t setting;
    Error not_found;

    if (pragma == NULL && setting_find(name.text, &setting, &not_found) == STATUS_OK)
        return FAIL_AT(err, name.offset, "PRAGMA %s is not supported: use SET %s, or SHOW",
                       name.text, name.text);
    if (pragma == NULL)
        return FAIL_AT(err, name.offset, "PRAGMA %s is not supported", name.text);
    if (pragma->kind == PRAGMA_USER_VERSION && schema_is_temp(syntax->schema))
        return FAIL_AT(err, name.offset, "PRAGMA temp.user_version is not supported");
    if ((pragma->kind == PRAGMA_HINT || pragma->kind == PRAGMA_ECHOED_HINT) && value.text == NULL)
        return FAIL_AT(err, name.offset, "reading PRAGMA %s is not supported", name.text);
    if ((pragma->kind == PRAGMA_FIXED || pragma->kind == PRAGMA_UNREAD) && value.text != NULL &&
        !is_same_value(value.text, pragma->value))
        return FAIL_AT(err, value.offset, "PRAGMA %s = %s is not supported: it is always %s",
                       name.text, value.text, pragma->value);
    return STATUS_OK;
}

/* With spaces between them. */
static const char *
column_names(const struct Pragma *pragma, bool is_set)
{
    switch (pragma->kind) {
    case PRAGMA_BUSY_TIMEOUT:
        return "timeout";
    case PRAGMA_CHECKPOINT:
        return "busy log checkpointed";
    case PRAGMA_ACTION:
    case PRAGMA_UNREAD:
    case PRAGMA_HINT:
        return "";
    case PRAGMA_USER_VERSION:
    case PRAGMA_FIXED:
        return is_set ? "" : pragma->name;
    default:
        return pragma->name;
    }
}

Status
pragma_compile(Statement *statement, const Catalog *catalog, Error *err)
{
    const AstSetting *syntax = &statement->syntax->setting;
    const struct Pragma *pragma = find_pragma(syntax->name.text);

    TRY(connection_check_schema(statement->connection, syntax->schema, err));
    if (pragma_has_function(syntax->name.text))
        return plan_as_query(statement, catalog, err);
    if (find_header_field(statement) != NULL)
        return statement_name_columns(statement, find_header_field(statement));
    TRY(check_supported(pragma, syntax, err));
    return statement_name_columns(statement, column_names(pragma, syntax->value.text != NULL));
}

/* A row for each column that cannot be read back from its file. SQLite checks its own files. */
static Status
list_damage(Statement *statement, const char *check, Error *err)
{
    Run *run = &statement->run;

    for (uint32_t i = 0; i < run->snapshot->nparts; i++)
        if (run->snapshot->parts[i].listing != NULL)
            TRY(pass_on_answer(statement, run->snapshot->parts[i].schema, check, "ok", err));
    for (uint32_t i = 0; i < run->snapshot->nentries; i++) {
        const Table *data = run->snapshot->entries[i].data;

        if (data == NULL || table_store(data) == NULL)
            continue;
        for (uint32_t column = 0; column < table_column_count(data); column++) {
            TRY(query_check(&run->query, err));
            Status status = store_check_column(data, column);
            Error damage;

            if (status != STATUS_CORRUPT && status != STATUS_IO_ERROR) {
                TRY(status);
                continue;
            }
            connection_explain_fault(statement->connection, &damage);
            Value line = value_from_string(damage.message);

            TRY(run_emit(statement, &line));
        }
    }
    return STATUS_OK;
}

/* As SQLite reads it: decimal or hexadecimal, and 0 unless it fits in 32 bits. */
static int32_t
pragma_number(const char *text)
{
    long long number =
        text == NULL ? 0 : strtoll(text, NULL, name_starts_with(text, "0x") ? 16 : 10);

    return number == (int32_t)number ? (int32_t)number : 0;
}

/* Programs check that they got the mode they asked for. In memory SQLite has only the first two. */
static const char *
journal_mode(Connection *connection, const char *wanted)
{
    static const char MODES[][9] = {"memory", "off", "delete", "persist", "truncate", "wal"};
    bool is_file = connection->database->main->store != NULL;

    if (wanted != NULL)
        for (size_t i = 0; i < (is_file ? LENGTH_OF(MODES) : 2); i++)
            if (name_equal(wanted, MODES[i]))
                connection->journal_mode = MODES[i];
    if (connection->journal_mode == NULL)
        return is_file ? "delete" : "memory";
    return connection->journal_mode;
}

/* SQLite counts the pages of the log, or gives -1 if there is no log. */
static Status
report_checkpoint(Statement *statement)
{
    Value npages =
        value_integer(name_equal(journal_mode(statement->connection, NULL), "wal") ? 0 : -1);

    return run_emit(statement, (Value[]){value_integer(0), npages, npages});
}

/*
 * SQLite too counts the threads beside the caller's, and answers with the number that it took. So
 * one that is negative, or that `restricted` forbids, is no error but leaves the old one.
 */
static Value
limit_threads(Settings *settings, const char *wanted)
{
    Error refusal;
    NumberText room;
    Value count = value_integer(MIN(pragma_number(wanted), MAX_PARTICIPANTS - 1));

    if (wanted != NULL)
        (void)settings_set(settings, SETTING_MAX_WORKERS, value_to_text(count, &room).bytes,
                           &refusal);
    return value_integer(settings->exec.max_workers);
}

/* Set it if there is a value, and find what it shows. */
static Status
apply_pragma(Statement *statement, const struct Pragma *pragma, Value *shown, Error *err)
{
    const AstSetting *syntax = &statement->syntax->setting;
    Connection *connection = statement->connection;
    const char *wanted = syntax->value.text;
    int32_t number = pragma_number(wanted);
    Run *run = &statement->run;

    switch (pragma->kind) {
    case PRAGMA_USER_VERSION:
        if (wanted != NULL)
            catalog_part(run->changed, syntax->schema)->user_version = number;
        *shown = value_integer(catalog_part(run->snapshot, syntax->schema)->user_version);
        break;
    case PRAGMA_BUSY_TIMEOUT:
        if (number > (int64_t)connection->busy_timeout_ms)
            TRY(settings_check_unrestricted(&connection->settings, "raise busy_timeout", err));
        if (wanted != NULL)
            sheaf_busy_timeout(connection, number);
        *shown = value_integer(connection->busy_timeout_ms);
        break;
    case PRAGMA_THREADS:
        *shown = limit_threads(&connection->settings, wanted);
        break;
    case PRAGMA_JOURNAL_MODE:
        *shown = value_from_string(journal_mode(connection, wanted));
        break;
    case PRAGMA_LOCKING_MODE:
        /* No other process can open a database in memory. */
        *shown = value_from_string(
            wanted != NULL && connection->database->main->path[0] == '\0' ? "exclusive" : "normal");
        break;
    case PRAGMA_ECHOED_HINT:
        *shown = value_integer(value_to_integer(value_from_string(wanted)));
        break;
    default:
        *shown =
            strcmp(pragma->value, "0") == 0 ? value_integer(0) : value_from_string(pragma->value);
    }
    return STATUS_OK;
}

Status
pragma_run(Statement *statement, Error *err)
{
    const AstSetting *syntax = &statement->syntax->setting;
    const struct Pragma *pragma = find_pragma(syntax->name.text);
    Value shown;

    if (find_header_field(statement) != NULL)
        return pass_on_answer(statement, syntax->schema, find_header_field(statement), NULL, err);
    if (pragma_has_function(syntax->name.text))
        return select_run(statement, err);
    if (pragma->kind == PRAGMA_CHECKPOINT)
        return report_checkpoint(statement);
    if (pragma->kind == PRAGMA_INTEGRITY_CHECK)
        TRY(list_damage(statement, pragma->name, err));
    if (statement->run.ncells > 0)
        return STATUS_OK;
    TRY(apply_pragma(statement, pragma, &shown, err));
    return run_emit(statement, &shown);
}
