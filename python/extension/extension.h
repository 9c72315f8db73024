/*
 * sheaf._engine: what the Python package cannot do in Python. It uses only the stable ABI.
 *
 * Every call of the engine that can wait runs without the GIL, since the engine's workers and other
 * threads may need it to finish. So a Database has a lock of its own, which nobody waits for while
 * holding the GIL. It is recursive, because a user's function may run a query.
 *
 * The garbage collector can drop a statement on any thread, even on a worker that the lock's holder
 * is waiting for. A statement is therefore only marked, and whoever next holds the lock ends it. In
 * the same way the engine only marks a Python object that it has finished with.
 *
 * Unless its comment says otherwise, a field is guarded by the GIL.
 */
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "engine/arrow/abi.h"
#include "engine/sheaf.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* A statement, or the Arrow stream that has taken it over. It belongs to its Database's list. */
typedef struct Handle {
    struct Handle *next;
    sheaf_stmt *statement;
    ArrowArrayStream stream;
    bool has_row;         /* which is yet to be fetched */
    bool was_interrupted; /* between two fetches */
    bool is_abandoned;
} Handle;

/* A Python object that the engine calls: a function, an aggregate's class or a frame's producer. */
typedef struct Callback {
    struct Callback *next;
    struct Database *database;
    PyObject *object;
    void *pointer;   /* what the object holds, if it is a capsule */
    bool is_dropped; /* guarded by the lock */
} Callback;

typedef struct Database {
    PyObject base;
    sheaf *connection; /* NULL once it is closed */
    unsigned nforks;   /* that the process had been through when it was opened */

    pthread_mutex_t lock;
    int depth; /* of the calls that hold the lock */

    Handle *handles;
    Callback *callbacks;
    atomic_bool needs_sweep, was_interrupted;

    PyObject *raised; /* by a callback, during the call at hand */
    PyObject *on_notice, *last_notice;
} Database;

typedef struct Statement {
    PyObject base;
    Database *database;
    Handle *handle;
    bool is_in_use;
    PyObject *error;   /* which follows the rows that were last given, or ended the stream */
    PyObject *message; /* of that error, as bytes for the stream's consumer */
    long long nchanges, last_rowid;
} Statement;

/* ---- module.c ---- */

extern PyTypeObject *statement_type;

/* Functions of the Python package: see _engine.pyi. */
extern PyObject *make_error, *adapt_value;

/* These set the Python exception, and return NULL. */
PyObject *raise_error(int code, const char *message, int offset);
PyObject *raise_misuse(const char *message);
PyObject *raise_again(PyObject *exception); /* takes the reference */

/* Clear the Python exception and return it, with its traceback. */
PyObject *take_exception(void);

void free_object(void *object);

/* ---- signals.c ---- */

extern unsigned nforks;

/* A stretch without the GIL, during which Ctrl-C interrupts the database. */
typedef struct Wait {
    struct Wait *outer;
    Database *database;
    PyThreadState *thread;
    bool is_watched;
} Wait;

bool signals_init(void);
void wait_begin(Wait *wait, Database *database);
void wait_end(Wait *wait);

/* Around a call of Python by one of the engine's workers. False once Python is about to exit. */
bool worker_enter_python(void);
void worker_leave_python(void);
PyObject *shut_out_workers(PyObject *module, PyObject *args);

/* ---- database.c ---- */

extern PyType_Spec database_spec;

/* Take the lock. False, with an exception, if the database is closed or inherited. */
bool database_enter(Database *self);

/* Unlock, and return `result`. */
PyObject *database_leave(Database *self, PyObject *result);

/* Whether the engine's call succeeded. If not, its cause is raised. */
bool database_check(Database *self, int code);

/* Pass on the engine's notice, if it is new. That can raise, as warnings can. */
bool database_tell_notice(Database *self);

void database_interrupt(Database *self);
void database_abandon(Database *self, Handle *handle);

/* ---- statement.c ---- */

extern PyType_Spec statement_spec;

bool statement_enter(Statement *self);
PyObject *statement_leave(Statement *self, PyObject *result);
bool statement_bind(Statement *self, PyObject *values);

/* ---- values.c ---- */

typedef struct Cell {
    int type, nbytes;
    union {
        sheaf_int64 integer;
        double real;
        const char *bytes;
    };
} Cell;

/* Returns the object that owns the cell's bytes, or NULL. */
PyObject *cell_from_object(PyObject *object, Cell *cell);

/* `text_factory` is called with a text's bytes, unless it is None. */
PyObject *cell_to_object(const Cell *cell, PyObject *text_factory);

/* ---- callbacks.c ---- */

Callback *callback_create(Database *database, PyObject *object);
void callback_drop(void *callback);

/* Keep the Python exception, to be raised when the engine's call has failed. */
void callback_keep_exception(const Callback *callback);
PyObject *database_define(Database *self, PyObject *args);

/* ---- arrow.c ---- */

PyObject *statement_export(Statement *self, PyObject *values);
PyObject *database_register(Database *self, PyObject *args);
PyObject *arrow_hold(PyObject *module, PyObject *capsule);
PyObject *arrow_check_producer(PyObject *module, PyObject *args);
