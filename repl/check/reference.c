/* The SQLite connection whose answers count as right; see reference.h. */
#include "repl/check/reference.h"

#define FOLLOWED_RELEASE_NUMBER 3053000
#define STEPS_BETWEEN_LOOKS 1000
#define BUSY_TIMEOUT_MS 5000
#define MAX_ATTACHED 10

static int
must_stop(void *argument)
{
    Reference *reference = argument;

    reference->nsteps += STEPS_BETWEEN_LOOKS;
    return (reference->cancel && *reference->cancel) ||
           (reference->max_steps && reference->nsteps > reference->max_steps);
}

bool
reference_is_old(void)
{
    return sqlite3_libversion_number() < FOLLOWED_RELEASE_NUMBER;
}

/* A URI makes the one file read-only. The flag would do so to all that are attached later. */
static Buffer
read_only_name(const char *path)
{
    Buffer name = {0};

    buffer_put(&name, path ? "file:" : ":memory:");
    for (const char *at = path; at && *at; at++)
        buffer_printf(&name, strchr("%?#", *at) ? "%%%02X" : "%c", *at);
    buffer_put(&name, path ? "?mode=ro" : "");
    return name;
}

/* Like sheaf, SQLite then passes over the objects of a file that are too new for it to parse. */
static bool
tolerate_schema(Reference *reference, const char *path)
{
    return !path || reference_do(reference, "PRAGMA writable_schema = ON");
}

bool
reference_open(Reference *reference, const char *path, const volatile sig_atomic_t *cancel)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
    Buffer name = read_only_name(path);

    *reference = (Reference){.cancel = cancel};

    int code = sqlite3_open_v2(name.bytes, &reference->db, flags, NULL);

    buffer_free(&name);
    if (code != SQLITE_OK)
        return false;
    sqlite3_busy_timeout(reference->db, BUSY_TIMEOUT_MS);
    /* By default sheaf takes no double-quoted name for a string. */
    sqlite3_db_config(reference->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    /* A statement that sheaf refuses is tried here too, and must reach no file. */
    sqlite3_limit(reference->db, SQLITE_LIMIT_ATTACHED, 0);
    series_define(reference, "generate_series", NULL);
    if (reference_is_old())
        upgrade_functions(reference->db);
    return tolerate_schema(reference, path) &&
           reference_do(reference, "PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF");
}

bool
reference_attach(Reference *reference, const char *path, const char *schema)
{
    Buffer name = read_only_name(path);

    sqlite3_limit(reference->db, SQLITE_LIMIT_ATTACHED, MAX_ATTACHED);

    bool is_attached = tolerate_schema(reference, path) &&
                       reference_do(reference, "ATTACH %Q AS %Q", name.bytes, schema);

    sqlite3_limit(reference->db, SQLITE_LIMIT_ATTACHED, 0);
    buffer_free(&name);
    return is_attached;
}

uint64_t
reference_files_version(Reference *reference)
{
    const char *schema;
    uint64_t sum = 0;

    for (int i = 0; (schema = sqlite3_db_name(reference->db, i)); i++) {
        if (sqlite3_db_readonly(reference->db, schema) != 1)
            continue;

        char *sql = sqlite3_mprintf("PRAGMA %Q.data_version", schema);
        Answer version = reference_run(reference, sql ? sql : "", ALL_ROWS);

        sum += 1 + (version.nrows > 0 ? (uint64_t)cell_integer(version.cells[0]) : 0);
        answer_free(&version);
        sqlite3_free(sql);
    }
    return sum;
}

void
reference_close(Reference *reference)
{
    sqlite3_close(reference->db);
}

AnswerCell
reference_cell(sqlite3_stmt *stmt, int column)
{
    AnswerCell cell = {.type = sqlite3_column_type(stmt, column)};

    if (cell.type == SQLITE_INTEGER) {
        cell.integer = sqlite3_column_int64(stmt, column);
    } else if (cell.type == SQLITE_FLOAT) {
        cell.real = sqlite3_column_double(stmt, column);
    } else if (cell.type != SQLITE_NULL) {
        const char *bytes = (const char *)sqlite3_column_text(stmt, column);

        cell.bytes = bytes ? bytes : "";
        cell.length = bytes ? sqlite3_column_bytes(stmt, column) : 0;
    }
    return cell;
}

Answer
reference_run(Reference *reference, const char *sql, size_t max_rows)
{
    Answer answer = {0};
    sqlite3_stmt *stmt;
    int code = sqlite3_prepare_v2(reference->db, sql, -1, &stmt, NULL);

    reference->nsteps = 0;
    sqlite3_progress_handler(reference->db, STEPS_BETWEEN_LOOKS, must_stop, reference);
    answer.ncolumns = sqlite3_column_count(stmt);
    while (stmt && answer.nrows < max_rows && (code = sqlite3_step(stmt)) == SQLITE_ROW) {
        AnswerCell *row = answer_add_row(&answer);

        for (size_t i = 0; i < answer.ncolumns; i++)
            answer_set(&answer, &row[i], reference_cell(stmt, (int)i));
    }
    sqlite3_progress_handler(reference->db, 0, NULL, NULL);
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        answer_fail(&answer, code, sqlite3_errmsg(reference->db));
    answer.nchanges = sqlite3_changes(reference->db);
    sqlite3_finalize(stmt);
    return answer;
}

bool
reference_do(Reference *reference, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);

    bool is_done = sql && sqlite3_exec(reference->db, sql, NULL, NULL, NULL) == SQLITE_OK;

    sqlite3_free(sql);
    return is_done;
}
