/*
 * sheaf: an in-process parallel SQL engine that gives SQLite's answers.
 *
 * The calls have the arguments, result codes and type codes of SQLite's calls of the same name.
 *
 * A connection and its statements are used by one thread at a time. Any thread may call
 * sheaf_connect(), sheaf_progress() and sheaf_interrupt(), and a signal handler the last. Text is
 * UTF-8. The library never prints, exits or installs a signal handler.
 */
#ifndef SHEAF_H
#define SHEAF_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SHEAF_VERSION "0.1.0"
#define SHEAF_API __attribute__((visibility("default")))

typedef struct sheaf sheaf;
typedef struct sheaf_stmt sheaf_stmt;
typedef int64_t sheaf_int64;

/* Result codes */
#define SHEAF_OK 0
#define SHEAF_ERROR 1
#define SHEAF_ABORT 4 /* the callback of sheaf_exec() asked to stop */
#define SHEAF_BUSY 5
#define SHEAF_NOMEM 7 /* memory_limit was met, or the system has no more */
#define SHEAF_READONLY 8
#define SHEAF_INTERRUPT 9 /* sheaf_interrupt() or statement_timeout */
#define SHEAF_IOERR 10
#define SHEAF_CORRUPT 11
#define SHEAF_FULL 13
#define SHEAF_CANTOPEN 14
#define SHEAF_TOOBIG 18
#define SHEAF_CONSTRAINT 19
#define SHEAF_MISMATCH 20
#define SHEAF_MISUSE 21
#define SHEAF_RANGE 25
#define SHEAF_ROW 100
#define SHEAF_DONE 101

/* Type codes */
#define SHEAF_INTEGER 1
#define SHEAF_FLOAT 2
#define SHEAF_TEXT 3
#define SHEAF_BLOB 4
#define SHEAF_NULL 5

/* Flags of sheaf_open_v2() */
#define SHEAF_OPEN_READONLY 1
#define SHEAF_OPEN_READWRITE 2
#define SHEAF_OPEN_CREATE 4

SHEAF_API const char *sheaf_libversion(void);

/*
 * Open a database; NULL, "" and ":memory:" name a new one in memory. A file that is opened twice,
 * by one process or two, has one writer and any number of readers. Unless memory runs out, *db is
 * set even on failure, for sheaf_errmsg() and sheaf_close(). `reserved` must be NULL.
 */
SHEAF_API int sheaf_open(const char *filename, sheaf **db);
SHEAF_API int sheaf_open_v2(const char *filename, sheaf **db, int flags, const char *reserved);

/*
 * Another connection to the same database, for another thread. It shares the tables, the workers
 * and memory_limit, and has its own settings, temporary tables and transaction. Any thread may make
 * this call while `db` is open, and the database lasts until its last connection is closed.
 */
SHEAF_API int sheaf_connect(sheaf *db, sheaf **another);

/* One connection writes at a time. The others wait this long, 0 at first, then get SHEAF_BUSY. */
SHEAF_API int sheaf_busy_timeout(sheaf *db, int milliseconds);

/* SHEAF_BUSY, with the connection left open, while any of its statements is not finalised. */
SHEAF_API int sheaf_close(sheaf *db);

/* Run every statement in `sql`. Release a message in *errmsg with sheaf_free(). */
SHEAF_API int sheaf_exec(sheaf *db, const char *sql,
                         int (*callback)(void *argument, int ncolumns, char **values, char **names),
                         void *argument, char **errmsg);
SHEAF_API void sheaf_free(void *message);

/*
 * Compile the first statement in `sql`, of `nbytes` or, if that is negative, up to its NUL. *stmt
 * is NULL if there are only spaces and comments. *tail, if asked for, is where the next statement
 * starts, after a failure too.
 */
SHEAF_API int sheaf_prepare(sheaf *db, const char *sql, int nbytes, sheaf_stmt **stmt,
                            const char **tail);

/* Whether `sql` ends with a semicolon that is outside any string, name or comment. */
SHEAF_API int sheaf_complete(const char *sql);

/* Parameters are ?, ?N, :name, @name and $name, and count from 1. An unbound one is NULL. */
typedef void (*sheaf_destructor_type)(void *);
#define SHEAF_STATIC ((sheaf_destructor_type)0) /* the bytes outlive the binding */
/* NOLINTNEXTLINE(performance-no-int-to-ptr): the value is SQLite's */
#define SHEAF_TRANSIENT ((sheaf_destructor_type)-1) /* sheaf copies the bytes */

SHEAF_API int sheaf_bind_null(sheaf_stmt *stmt, int index);
SHEAF_API int sheaf_bind_int(sheaf_stmt *stmt, int index, int value);
SHEAF_API int sheaf_bind_int64(sheaf_stmt *stmt, int index, sheaf_int64 value);
SHEAF_API int sheaf_bind_double(sheaf_stmt *stmt, int index, double value);
SHEAF_API int sheaf_bind_text(sheaf_stmt *stmt, int index, const char *text, int nbytes,
                              sheaf_destructor_type destructor);
SHEAF_API int sheaf_bind_blob(sheaf_stmt *stmt, int index, const void *blob, int nbytes,
                              sheaf_destructor_type destructor);
SHEAF_API int sheaf_bind_parameter_count(sheaf_stmt *stmt);
SHEAF_API int sheaf_bind_parameter_index(sheaf_stmt *stmt, const char *name);
SHEAF_API const char *sheaf_bind_parameter_name(sheaf_stmt *stmt, int index);
SHEAF_API int sheaf_clear_bindings(sheaf_stmt *stmt);

/* SHEAF_ROW, SHEAF_DONE or an error. Rows stream, and a failure changes nothing, but under OR FAIL.
 */
SHEAF_API int sheaf_step(sheaf_stmt *stmt);

/* Both stop the statement's workers and return the error, if any, of its last step. */
SHEAF_API int sheaf_reset(sheaf_stmt *stmt);
SHEAF_API int sheaf_finalize(sheaf_stmt *stmt);

/*
 * Bulk loading through an INSERT whose VALUES has only parameters and literals. sheaf_append()
 * queues a copy of the current bindings as a row, and flushes when the queue is full. A flush runs
 * the queued rows as one statement, so if it fails they are all dropped; put BEGIN around a load to
 * make the whole of it atomic. sheaf_finalize() flushes what is left. Both return SHEAF_OK or an
 * error.
 */
SHEAF_API int sheaf_append(sheaf_stmt *insert);
SHEAF_API int sheaf_flush(sheaf_stmt *insert);

/* Columns count from 0. Text and blobs stay valid until the next step, reset or finalize. */
SHEAF_API int sheaf_column_count(sheaf_stmt *stmt);
SHEAF_API const char *sheaf_column_name(sheaf_stmt *stmt, int column);
SHEAF_API const char *sheaf_column_decltype(sheaf_stmt *stmt, int column);
SHEAF_API int sheaf_column_type(sheaf_stmt *stmt, int column);
SHEAF_API int sheaf_column_int(sheaf_stmt *stmt, int column);
SHEAF_API sheaf_int64 sheaf_column_int64(sheaf_stmt *stmt, int column);
SHEAF_API double sheaf_column_double(sheaf_stmt *stmt, int column);
SHEAF_API const unsigned char *sheaf_column_text(sheaf_stmt *stmt, int column);
SHEAF_API const void *sheaf_column_blob(sheaf_stmt *stmt, int column);
SHEAF_API int sheaf_column_bytes(sheaf_stmt *stmt, int column);

/* Whether running the statement changes no table, setting or file. */
SHEAF_API int sheaf_stmt_readonly(sheaf_stmt *stmt);

/* The rows that the last INSERT, UPDATE, DELETE or COPY changed. */
SHEAF_API int sheaf_changes(sheaf *db);
SHEAF_API sheaf_int64 sheaf_changes64(sheaf *db);
SHEAF_API sheaf_int64 sheaf_total_changes64(sheaf *db); /* by all of them since the open */
SHEAF_API sheaf_int64 sheaf_last_insert_rowid(sheaf *db);

/* 0 between BEGIN and its COMMIT or ROLLBACK. */
SHEAF_API int sheaf_get_autocommit(sheaf *db);

/* The last failure. The offset is a byte of the text given to sheaf_prepare(), or -1. */
SHEAF_API int sheaf_errcode(sheaf *db);
SHEAF_API const char *sheaf_errmsg(sheaf *db);
SHEAF_API int sheaf_error_offset(sheaf *db);

/* A warning from the statement that ran last, until the next is prepared or run; or NULL. */
SHEAF_API const char *sheaf_notice(sheaf *db);

/*
 * How far the running statement is through its current pass over rows, from 0 (also: not known) to
 * 1. A statement may make several passes, and starts each from 0. Any thread may call it.
 */
SHEAF_API double sheaf_progress(sheaf *db);

/* Make the running statements fail with SHEAF_INTERRUPT. With none running it does nothing. */
SHEAF_API void sheaf_interrupt(sheaf *db);

/*
 * Have running queries call `callback` about once in `milliseconds`; a result other than 0
 * interrupts them. NULL removes it. SHEAF_BUSY while a statement is running.
 *
 * Callbacks, this one and functions, are called from any of a query's threads, but one at a time
 * for a connection. They must not use that connection.
 */
SHEAF_API int sheaf_progress_handler(sheaf *db, int milliseconds, int (*callback)(void *argument),
                                     void *argument);

/* Scalar functions in C */
typedef struct sheaf_context sheaf_context;
typedef struct sheaf_value sheaf_value;

#define SHEAF_UTF8 1
#define SHEAF_DETERMINISTIC 0x800  /* equal arguments give equal results, so calls may be saved */
#define SHEAF_THREADSAFE 0x1000000 /* several threads may be in the function at once */

/*
 * Define a function for this connection's queries and views, or with a NULL `function` remove it.
 * It hides a built-in one of that name. `nargs` is -1 for any number. `step` and `final` must be
 * NULL: aggregates are not supported. SHEAF_BUSY while a statement is running. The order of the
 * calls, and how many there are, is up to the plan.
 */
SHEAF_API int sheaf_create_function(sheaf *db, const char *name, int nargs, int flags,
                                    void *user_data,
                                    void (*function)(sheaf_context *, int, sheaf_value **),
                                    void (*step)(sheaf_context *, int, sheaf_value **),
                                    void (*final)(sheaf_context *));
SHEAF_API void *sheaf_user_data(sheaf_context *context);

/* Text and blobs stay valid until the function returns. */
SHEAF_API int sheaf_value_type(sheaf_value *value);
SHEAF_API int sheaf_value_int(sheaf_value *value);
SHEAF_API sheaf_int64 sheaf_value_int64(sheaf_value *value);
SHEAF_API double sheaf_value_double(sheaf_value *value);
SHEAF_API const unsigned char *sheaf_value_text(sheaf_value *value);
SHEAF_API const void *sheaf_value_blob(sheaf_value *value);
SHEAF_API int sheaf_value_bytes(sheaf_value *value);

/* The result is NULL until one is set. Bytes are copied, and their destructor runs, at once. */
SHEAF_API void sheaf_result_null(sheaf_context *context);
SHEAF_API void sheaf_result_int(sheaf_context *context, int value);
SHEAF_API void sheaf_result_int64(sheaf_context *context, sheaf_int64 value);
SHEAF_API void sheaf_result_double(sheaf_context *context, double value);
SHEAF_API void sheaf_result_text(sheaf_context *context, const char *text, int nbytes,
                                 sheaf_destructor_type destructor);
SHEAF_API void sheaf_result_blob(sheaf_context *context, const void *blob, int nbytes,
                                 sheaf_destructor_type destructor);
SHEAF_API void sheaf_result_error(sheaf_context *context, const char *message, int nbytes);

/* Apache Arrow's C stream interface; the program has its definition. See docs/arrow.md. */
struct ArrowArrayStream;

/*
 * Start a prepared query and make *stream give its rows. The statement is taken over: it is
 * finalised when the stream is released, or at once on failure. A call on the stream is a use of
 * the connection. The batches and schemas that it gives may outlive both.
 */
SHEAF_API int sheaf_arrow_export(sheaf_stmt *stmt, struct ArrowArrayStream *stream);

/*
 * Store all of a stream's rows, or none, in the table of that unquoted name, which is created if
 * there is none. The stream is always released.
 */
SHEAF_API int sheaf_arrow_import(sheaf *db, const char *table, struct ArrowArrayStream *stream);

#ifdef __cplusplus
}
#endif
#endif
