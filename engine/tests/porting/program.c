/*
 * An ordinary program for SQLite, which prints all that it sees. `make test` builds it as it is and
 * again after renaming, runs each in an empty folder, and expects the same lines from both.
 */
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CREATE_FLAGS (SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)

/* Each line of output starts with its line here, so that a difference can be found. */
#define SHOW(number) printf("%d: %lld\n", __LINE__, (long long)(number))
#define SHOW_TEXT(text) show_text(__LINE__, (const char *)(text))
#define SHOW_AND_FREE(text) show_and_free(__LINE__, text)
#define RUN(db, sql) run(__LINE__, db, sql)

static void
show_text(int line, const char *text)
{
    printf("%d: %s\n", line, text != NULL ? text : "(no text)");
}

static void
show_and_free(int line, char *text)
{
    show_text(line, text);
    sqlite3_free(text);
}

static int
show_row(void *line, int ncolumns, char **values, char **names)
{
    printf("%d:", *(int *)line);
    for (int i = 0; i < ncolumns; i++)
        printf(" %s=%s", names[i], values[i] != NULL ? values[i] : "NULL");
    printf("\n");
    return 0;
}

static void
run(int line, sqlite3 *db, const char *sql)
{
    char *message;
    int code = sqlite3_exec(db, sql, show_row, &line, &message);

    if (code != SQLITE_OK)
        printf("%d: error %d, %d: %s\n", line, code, sqlite3_extended_errcode(db), message);
    sqlite3_free(message);
}

static sqlite3 *
open_or_exit(const char *name, int flags)
{
    sqlite3 *db;

    if (sqlite3_open_v2(name, &db, flags, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s: %s\n", name, sqlite3_errmsg(db));
        exit(1);
    }
    return db;
}

static sqlite3_stmt *
prepare_or_exit(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *stmt;

    if (sqlite3_prepare_v2(db, sql, -1, &stmt, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s: %s\n", sql, sqlite3_errmsg(db));
        exit(1);
    }
    return stmt;
}

static void
constants(void)
{
    // clang-format off
    static const int CODES[] = {
        SQLITE_OK, SQLITE_ERROR, SQLITE_INTERNAL, SQLITE_PERM, SQLITE_ABORT, SQLITE_BUSY,
        SQLITE_LOCKED, SQLITE_NOMEM, SQLITE_READONLY, SQLITE_INTERRUPT, SQLITE_IOERR,
        SQLITE_CORRUPT, SQLITE_NOTFOUND, SQLITE_FULL, SQLITE_CANTOPEN, SQLITE_PROTOCOL,
        SQLITE_SCHEMA, SQLITE_TOOBIG, SQLITE_CONSTRAINT, SQLITE_MISMATCH, SQLITE_MISUSE,
        SQLITE_AUTH, SQLITE_RANGE, SQLITE_NOTADB, SQLITE_ROW, SQLITE_DONE, SQLITE_BUSY_SNAPSHOT,
        SQLITE_CONSTRAINT_CHECK, SQLITE_CONSTRAINT_FOREIGNKEY, SQLITE_CONSTRAINT_NOTNULL,
        SQLITE_CONSTRAINT_PRIMARYKEY, SQLITE_CONSTRAINT_UNIQUE, SQLITE_CONSTRAINT_ROWID,
        SQLITE_CONSTRAINT_DATATYPE, 77, -1,
    };
    static const int FLAGS[] = {
        SQLITE_OPEN_READONLY, SQLITE_OPEN_READWRITE, SQLITE_OPEN_CREATE, SQLITE_OPEN_URI,
        SQLITE_OPEN_MEMORY, SQLITE_OPEN_NOMUTEX, SQLITE_OPEN_FULLMUTEX, SQLITE_OPEN_SHAREDCACHE,
        SQLITE_OPEN_PRIVATECACHE, SQLITE_OPEN_EXRESCODE, SQLITE_PREPARE_PERSISTENT,
        SQLITE_PREPARE_NO_VTAB, SQLITE_UTF8, SQLITE_DETERMINISTIC, SQLITE_DIRECTONLY,
        SQLITE_INNOCUOUS, SQLITE_INTEGER, SQLITE_FLOAT, SQLITE_TEXT, SQLITE_BLOB, SQLITE_NULL,
    };
    // clang-format on

    for (size_t i = 0; i < LENGTH_OF(CODES); i++)
        printf("code %d: %s\n", CODES[i], sqlite3_errstr(CODES[i]));
    for (size_t i = 0; i < LENGTH_OF(FLAGS); i++)
        printf("flag %zu: %#x\n", i, FLAGS[i]);
    SHOW(sqlite3_threadsafe());
    SHOW(sqlite3_libversion_number() / 1000000 == strtol(sqlite3_libversion(), NULL, 10));
    SHOW(sqlite3_libversion_number() / 1000000 == SQLITE_VERSION_NUMBER / 1000000);
}

static void
memory_and_text(void)
{
    char *bytes = sqlite3_malloc(4), small[8];

    memcpy(bytes, "abc", 4);
    bytes = sqlite3_realloc64(sqlite3_realloc(bytes, 100), 100000);
    SHOW_AND_FREE(sqlite3_mprintf("<%z%z>", bytes, sqlite3_mprintf("%c%c", 'd', 'e')));
    SHOW(sqlite3_malloc(0) == NULL && sqlite3_malloc(-1) == NULL && sqlite3_malloc64(0) == NULL);
    SHOW_AND_FREE(sqlite3_mprintf("%q %Q %Q %w [%s]", "it's", "it's", NULL, "a\"b", NULL));
    SHOW_AND_FREE(sqlite3_mprintf("%d %u %x %lld %lu %,d", -1, -1, -1, -(1LL << 40), -1L, 12345));
    SHOW_AND_FREE(sqlite3_mprintf("%5.2f %g %e %-*d| %05d %%", 2.5, 1e20, 0.1, 4, 7, -3));
    SHOW_AND_FREE(sqlite3_mprintf("%.*s|%.2q|%6s", 2, (char[]){'a', 'b'}, "'''", "x"));
    SHOW_AND_FREE(sqlite3_mprintf("%500s|%.600c", "wide", '-'));
    SHOW_AND_FREE(sqlite3_mprintf(""));
    SHOW_TEXT(sqlite3_snprintf(sizeof small, small, "%s %d", "number", 12345));
}

static void
try_to_open(const char *name, int flags)
{
    sqlite3 *db;
    int code = sqlite3_open_v2(name, &db, flags, NULL);

    printf("open %s: %d\n", name, code);
    if (code == SQLITE_OK) {
        const char *path = sqlite3_db_filename(db, "main");

        SHOW_TEXT(path[0] == '/' ? strrchr(path, '/') : path);
        SHOW_TEXT(sqlite3_db_filename(db, "elsewhere"));
        RUN(db, "CREATE TABLE IF NOT EXISTS t(a UNIQUE); DROP TABLE IF EXISTS absent");
        RUN(db, "INSERT INTO t VALUES (1)");
    }
    SHOW(sqlite3_close_v2(db));
}

static void
opening(void)
{
    int uri = CREATE_FLAGS | SQLITE_OPEN_URI;

    try_to_open("file:a%20b.db?mode=rw", uri);
    try_to_open("file:a%20b.db?mode=rwc&own=1#part", uri | SQLITE_OPEN_FULLMUTEX);
    try_to_open("a b.db", uri | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE);
    try_to_open("file:a b.db?cache=private&mode=ro", uri);
    try_to_open("file:a b.db?immutable=1", uri);
    try_to_open("file:a b.db?mode=rw", SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
    try_to_open("file:a b.db?mode=memory", uri);
    try_to_open("a b.db", CREATE_FLAGS | SQLITE_OPEN_MEMORY | SQLITE_OPEN_PRIVATECACHE);
    try_to_open("file::memory:", uri);
    try_to_open("file:a b.db?mode=other", uri);
    try_to_open("file:a b.db?vfs=other", uri);
    try_to_open("file://elsewhere/a.db", uri);
    try_to_open("file:///no such folder/a.db", uri);
}

static void
statements(void)
{
    const char *sql = " SELECT ?, :a, '?', ?4, ?, :a, @b, ?; -- ?\nSELECT 2", *tail;
    sqlite3 *db = open_or_exit(":memory:", CREATE_FLAGS);
    sqlite3_stmt *stmt, *echo = prepare_or_exit(db, "SELECT quote(?)");

    SHOW(sqlite3_prepare_v3(db, sql, -1, SQLITE_PREPARE_PERSISTENT, &stmt, &tail));
    SHOW_TEXT(sqlite3_sql(stmt));
    SHOW_TEXT(tail);
    SHOW(sqlite3_db_handle(stmt) == db);
    SHOW(sqlite3_bind_int64(stmt, 1, -5));
    SHOW(sqlite3_bind_text64(stmt, 2, "it's long", 4, SQLITE_TRANSIENT, SQLITE_UTF8));
    SHOW(sqlite3_bind_blob64(stmt, 4, "\xab\1", 2, SQLITE_STATIC));
    SHOW(sqlite3_bind_blob64(stmt, 5, "", (sqlite3_uint64)1 << 32, SQLITE_STATIC));
    SHOW(sqlite3_bind_double(stmt, 5, 2));
    SHOW_AND_FREE(sqlite3_expanded_sql(stmt));
    SHOW(sqlite3_bind_zeroblob(stmt, 6, 3));
    SHOW(sqlite3_stmt_busy(stmt) + sqlite3_data_count(stmt));
    SHOW(sqlite3_step(stmt));
    SHOW(sqlite3_stmt_busy(stmt));
    for (int i = 0; i <= sqlite3_data_count(stmt); i++) {
        sqlite3_value *copy = sqlite3_value_dup(sqlite3_column_value(stmt, i));

        SHOW(sqlite3_bind_value(echo, 1, sqlite3_column_value(stmt, i)));
        SHOW(sqlite3_step(echo));
        SHOW_TEXT(sqlite3_column_text(echo, 0));
        SHOW(sqlite3_reset(echo));
        SHOW(sqlite3_value_type(copy));
        SHOW(sqlite3_value_bytes(copy));
        sqlite3_value_free(copy);
    }
    SHOW(sqlite3_step(stmt));
    SHOW(sqlite3_stmt_busy(stmt) + sqlite3_data_count(stmt));
    SHOW(sqlite3_step(stmt));
    sqlite3_clear_bindings(stmt);
    SHOW(sqlite3_reset(stmt));
    SHOW_AND_FREE(sqlite3_expanded_sql(stmt));
    SHOW(sqlite3_close(db));
    SHOW(sqlite3_close_v2(db));
    SHOW(sqlite3_finalize(echo));
    SHOW(sqlite3_finalize(stmt));
}

static int
always_stop(void *unused)
{
    (void)unused;
    return 1;
}

static void
errors(void)
{
    sqlite3 *db = open_or_exit(":memory:", CREATE_FLAGS);

    RUN(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, u UNIQUE, n NOT NULL DEFAULT 1 CHECK (n > 0));"
            "CREATE TABLE k(a TEXT PRIMARY KEY, b INT) STRICT;"
            "INSERT INTO t VALUES (1, 1, 1), (2, 2, 2); INSERT INTO k VALUES ('a', 1)");
    for (int is_on = 0; is_on <= 1; is_on++) {
        SHOW(sqlite3_extended_result_codes(db, is_on));
        RUN(db, "INSERT INTO t(id) VALUES (1)");
        RUN(db, "INSERT OR FAIL INTO t(u) VALUES (NULL), (1)");
        RUN(db, "UPDATE t SET n = NULL");
        RUN(db, "INSERT INTO t(n) VALUES (0)");
        RUN(db, "INSERT INTO k VALUES ('a', 2)");
        RUN(db, "INSERT INTO k VALUES ('b', 'x')");
        RUN(db, "INSERT INTO k(rowid, a) VALUES (1, 'b')");
        SHOW(sqlite3_errcode(db));
    }
    SHOW(sqlite3_total_changes(db));
    sqlite3_stmt *stmt = prepare_or_exit(db, "INSERT INTO t(u) VALUES (1)");

    RUN(db, "BEGIN");
    SHOW(sqlite3_step(stmt));
    RUN(db, "ROLLBACK");
    SHOW(sqlite3_finalize(stmt));
    SHOW(sqlite3_errcode(db));
    SHOW_TEXT(sqlite3_errmsg(db));
    sqlite3_progress_handler(db, 0, always_stop, NULL);
    RUN(db, "SELECT count(*) FROM t WHERE n > 0");
    SHOW(sqlite3_close(db));
}

static void
pragmas_and_locks(void)
{
    sqlite3 *db = open_or_exit("locked.db", CREATE_FLAGS);
    sqlite3 *other = open_or_exit("locked.db", CREATE_FLAGS);
    sqlite3 *memory = open_or_exit(":memory:", CREATE_FLAGS);

    RUN(memory, "PRAGMA journal_mode = WAL; PRAGMA wal_checkpoint; PRAGMA journal_mode = OFF");
    RUN(db, "PRAGMA journal_mode; PRAGMA wal_checkpoint; PRAGMA journal_mode = WAL");
    RUN(db, "PRAGMA journal_mode = other; PRAGMA wal_checkpoint(TRUNCATE)");
    RUN(db, "PRAGMA locking_mode; PRAGMA locking_mode = NORMAL; PRAGMA synchronous = NORMAL");
    RUN(db, "PRAGMA mmap_size = 65536; PRAGMA wal_autocheckpoint = 50; PRAGMA threads = 2;"
            "PRAGMA journal_size_limit = -1; PRAGMA analysis_limit = 400; PRAGMA optimize");
    RUN(db, "CREATE TABLE t(a); CREATE INDEX i ON t(a); CREATE VIEW v AS SELECT 1");
    RUN(db, "BEGIN IMMEDIATE");
    RUN(other, "CREATE TABLE IF NOT EXISTS t(b); CREATE TABLE IF NOT EXISTS t AS SELECT 1");
    RUN(other, "CREATE INDEX IF NOT EXISTS i ON t(a); CREATE VIEW IF NOT EXISTS v AS SELECT 2");
    RUN(other, "DROP TABLE IF EXISTS u; DROP INDEX IF EXISTS t; DROP VIEW IF EXISTS u");
    RUN(other, "CREATE TABLE IF NOT EXISTS u(b)");
    RUN(other, "DROP TABLE IF EXISTS t");
    SHOW(sqlite3_close(memory) + sqlite3_close(other) + sqlite3_close(db));
}

static void
as_number(sqlite3_context *context, int nargs, sqlite3_value **args)
{
    (void)nargs;
    sqlite3_value_numeric_type(args[0]);
    sqlite3_result_value(context, args[0]);
}

static void
fail_with(sqlite3_context *context, int nargs, sqlite3_value **args)
{
    if (nargs == 0)
        sqlite3_result_error_toobig(context);
    if (nargs == 2)
        sqlite3_result_error(context, (const char *)sqlite3_value_text(args[1]), -1);
    if (nargs > 0)
        sqlite3_result_error_code(context, sqlite3_value_int(args[0]));
}

/* Runs a query on the connection that calls it. */
static void
evaluate(sqlite3_context *context, int nargs, sqlite3_value **args)
{
    sqlite3 *db = sqlite3_context_db_handle(context);
    sqlite3_stmt *stmt;

    (void)nargs;
    sqlite3_prepare_v2(db, (const char *)sqlite3_value_text(args[0]), -1, &stmt, NULL);
    if (stmt != NULL && sqlite3_step(stmt) == SQLITE_ROW)
        sqlite3_result_value(context, sqlite3_column_value(stmt, 0));
    else
        sqlite3_result_error(context, sqlite3_errmsg(db), -1);
    sqlite3_finalize(stmt);
    sqlite3_exec(db, "SELECT 1", NULL, NULL, NULL);
}

static void
show_destruction(void *name)
{
    printf("destroyed %s\n", (const char *)name);
}

static void
functions(void)
{
    sqlite3 *db = open_or_exit(":memory:", CREATE_FLAGS);
    int pure = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;

    SHOW(sqlite3_create_function_v2(db, "num", 1, pure, "first", fail_with, NULL, NULL,
                                    show_destruction));
    SHOW(sqlite3_create_function_v2(db, "NUM", 1, pure, "second", as_number, NULL, NULL,
                                    show_destruction));
    SHOW(sqlite3_create_function_v2(db, "half", 1, pure, "refused", NULL, as_number, NULL,
                                    show_destruction));
    SHOW(sqlite3_create_function(db, "fail", -1, SQLITE_UTF8, NULL, fail_with, NULL, NULL));
    SHOW(sqlite3_create_function(db, "eval", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, evaluate,
                                 NULL, NULL));
    RUN(db, "SELECT quote(num('12')), quote(num(' 1.0')), quote(num('1x')), quote(num(x'31'))");
    RUN(db, "SELECT num(1, 2)");
    RUN(db, "SELECT fail()");
    RUN(db, "SELECT fail(13)");
    RUN(db, "SELECT fail(2067, 'taken')");
    RUN(db, "CREATE TABLE t(a CHECK (num(a) < 10), b DEFAULT (num('7')))");
    RUN(db, "INSERT INTO t(a) VALUES ('5'); INSERT INTO t(a) SELECT a FROM t; SELECT * FROM t");
    RUN(db, "UPDATE t SET a = '50'");
    RUN(db, "CREATE INDEX i ON t(num(a)); ALTER TABLE t ADD c CHECK (num(b) = 7)");
    RUN(db, "INSERT INTO t(a) VALUES (eval('SELECT count(*) FROM t')); SELECT min(a) FROM t");
    RUN(db, "SELECT eval('SELECT abs(-9223372036854775807 - 1)')");
    RUN(db, "CREATE VIEW v AS SELECT eval('SELECT 1'); SELECT * FROM v");
    RUN(db, "CREATE TEMP VIEW w AS SELECT eval('SELECT 1') one; SELECT * FROM w");
    RUN(db, "CREATE TABLE u(a DEFAULT (eval('SELECT 1'))); INSERT INTO u DEFAULT VALUES");
    SHOW(sqlite3_close(db));
}

/* An aggregate that lists its rows, and counts the lists that it has not freed. */
static void
list_step(sqlite3_context *context, int nargs, sqlite3_value **args)
{
    char **list = sqlite3_aggregate_context(context, sizeof *list);

    *(int *)sqlite3_user_data(context) += *list == NULL;
    *list = sqlite3_mprintf("%z;", *list);
    for (int i = 0; i < nargs; i++) {
        int type = sqlite3_value_type(args[i]);

        *list = sqlite3_mprintf("%z %d:%Q", *list, type, sqlite3_value_text(args[i]));
        if (sqlite3_value_int(args[i]) == 13)
            sqlite3_result_error(context, "unlucky", -1);
    }
}

static void
list_final(sqlite3_context *context)
{
    char **list = sqlite3_aggregate_context(context, 0);

    *(int *)sqlite3_user_data(context) -= list != NULL;
    if (list != NULL)
        sqlite3_result_text(context, *list, -1, sqlite3_free);
    else
        sqlite3_result_int(context, -1);
}

static void
aggregates(void)
{
    sqlite3 *db = open_or_exit(":memory:", CREATE_FLAGS);
    int nlists = 0;

    SHOW(
        sqlite3_create_function(db, "list", -1, SQLITE_UTF8, &nlists, NULL, list_step, list_final));
    RUN(db,
        "CREATE TABLE t(k, v COLLATE NOCASE); INSERT INTO t VALUES (2, NULL), (1, 'b'), (2, 1),"
        "(1, NULL), (2, 1.0), (1, 'B'), (2, x''), (1, x'41'), (3, 'a long text of some bytes')");
    RUN(db, "SELECT list(v), list(k, v), list(), list(*), count(*) FROM t");
    RUN(db, "SELECT k, list(v), list(DISTINCT v) FROM t GROUP BY k");
    RUN(db, "SELECT list(v, 5) FILTER (WHERE k = 2) a, list() FILTER (WHERE k > 2) b,"
            "list(DISTINCT v) FILTER (WHERE k = 1) c, list(v) FILTER (WHERE 0) d FROM t");
    RUN(db, "SELECT list(v) FROM t WHERE k > 5");
    RUN(db, "SELECT k, (SELECT list(v) FROM t u WHERE u.k = t.k + 1) next FROM t");
    RUN(db, "SELECT k, v, list(v) FROM t GROUP BY k HAVING length(list(k)) < 9");
    RUN(db, "SELECT list(k) FROM (SELECT k FROM t ORDER BY k DESC)");
    RUN(db, "SELECT list(k) OVER () FROM t");
    RUN(db, "SELECT list(k * 13), list(v) FROM t");
    SHOW(nlists);
    SHOW(sqlite3_close(db));
}

static void *
insert_rows(void *db)
{
    sqlite3_stmt *stmt = prepare_or_exit(db, "INSERT INTO t VALUES (?)");

    for (int i = 0; i < 1000; i++) {
        sqlite3_bind_text(stmt, 1, "a text that is copied", -1, SQLITE_TRANSIENT);
        sqlite3_step(stmt);
        sqlite3_reset(stmt);
        sqlite3_exec(db, "INSERT INTO t SELECT 1 FROM t LIMIT 1", NULL, NULL, NULL);
    }
    sqlite3_finalize(stmt);
    return NULL;
}

static void
threads(void)
{
    sqlite3 *db = open_or_exit(":memory:", CREATE_FLAGS);
    pthread_t writers[3];

    RUN(db, "CREATE TABLE t(a)");
    for (size_t i = 0; i < LENGTH_OF(writers); i++)
        SHOW(pthread_create(&writers[i], NULL, insert_rows, db));
    for (size_t i = 0; i < LENGTH_OF(writers); i++)
        pthread_join(writers[i], NULL);
    RUN(db, "SELECT count(*), sum(length(a)) FROM t");
    SHOW(sqlite3_close(db));
}

int
main(void)
{
    constants();
    memory_and_text();
    opening();
    statements();
    errors();
    pragmas_and_locks();
    functions();
    aggregates();
    threads();
    return 0;
}
