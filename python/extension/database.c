/* A connection of the engine: its lock, its errors and notices, and the end of all that it owns. */
#include "python/extension/extension.h"

#include <time.h>

#define SIGNAL_CHECK_NS 20000000
#define INTERRUPT_CHECK_MS 10
#define NS_A_SECOND 1000000000

static bool
is_inherited(const Database *self)
{
    return self->nforks != nforks;
}

/* ---- Ending what is no longer wanted ---- */

/* With the lock, and without the GIL. */
static void
handle_stop(Handle *handle)
{
    sheaf_reset(handle->statement);
    if (handle->stream.release != NULL)
        handle->stream.release(&handle->stream);
}

static void
close_handle(Handle *handle)
{
    sheaf_stmt *statement = handle->statement;
    PyThreadState *thread = PyEval_SaveThread();

    handle_stop(handle);
    sheaf_finalize(statement);
    PyEval_RestoreThread(thread);
    handle->statement = NULL;
    handle->has_row = false;
}

/* An interrupt fails every new statement for as long as one that it met is left running. */
static void
stop_interrupted_handles(Database *self)
{
    for (Handle *handle = self->handles; handle != NULL; handle = handle->next) {
        if (!handle->has_row && handle->stream.release == NULL)
            continue;
        PyThreadState *thread = PyEval_SaveThread();

        handle_stop(handle);
        PyEval_RestoreThread(thread);
        handle->was_interrupted = true;
    }
}

static void
free_abandoned_handles(Database *self)
{
    for (Handle **link = &self->handles, *handle; (handle = *link) != NULL;) {
        if (handle->is_abandoned) {
            *link = handle->next;
            close_handle(handle);
            PyMem_Free(handle);
        } else {
            link = &handle->next;
        }
    }
}

/* Freeing an object can run any code, which may add a callback. So each search starts afresh. */
static void
free_dropped_callbacks(Database *self)
{
    for (Callback **link = &self->callbacks, *callback; (callback = *link) != NULL;) {
        if (callback->is_dropped) {
            *link = callback->next;
            Py_DECREF(callback->object);
            PyMem_Free(callback);
            link = &self->callbacks;
        } else {
            link = &callback->next;
        }
    }
}

/* By the outermost holder of the lock, so no statement is in the middle of a step. */
static void
sweep(Database *self)
{
    while (self->needs_sweep) {
        PyObject *exception = take_exception();

        self->needs_sweep = false;
        if (atomic_exchange(&self->was_interrupted, false))
            stop_interrupted_handles(self);
        free_abandoned_handles(self);
        free_dropped_callbacks(self);
        if (exception != NULL)
            raise_again(exception);
    }
}

void
database_abandon(Database *self, Handle *handle)
{
    handle->is_abandoned = true;
    self->needs_sweep = true;
    if (!is_inherited(self) && self->depth == 0 && pthread_mutex_trylock(&self->lock) == 0) {
        self->depth++;
        database_leave(self, NULL);
    }
}

/* A signal handler may call it. */
void
database_interrupt(Database *self)
{
    sheaf_interrupt(self->connection);
    self->was_interrupted = true;
    self->needs_sweep = true;
}

/* The engine forgets an interrupt that comes just before a statement starts, and so is reminded. */
static int
was_interrupted(void *self)
{
    return ((Database *)self)->was_interrupted;
}

/* ---- A call ---- */

static bool
check_is_open(const Database *self)
{
    if (self->connection == NULL)
        raise_misuse("Cannot operate on a closed database.");
    else if (is_inherited(self))
        raise_misuse("the connection was opened before fork(): open another in this process");
    return self->connection != NULL && !is_inherited(self);
}

static bool
lock(Database *self)
{
    int failure = pthread_mutex_trylock(&self->lock);

    while (failure != 0) {
        struct timespec until;

        if (PyErr_CheckSignals() < 0)
            return false;
        PyThreadState *thread = PyEval_SaveThread();

        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + SIGNAL_CHECK_NS) / NS_A_SECOND;
        until.tv_nsec = (until.tv_nsec + SIGNAL_CHECK_NS) % NS_A_SECOND;
        failure = pthread_mutex_timedlock(&self->lock, &until);
        PyEval_RestoreThread(thread);
    }
    self->depth++;
    return true;
}

bool
database_enter(Database *self)
{
    if (!check_is_open(self) || !lock(self))
        return false;
    if (self->depth == 1)
        sweep(self);

    /* Another thread may have closed it while this one waited. */
    if (check_is_open(self))
        return true;
    database_leave(self, NULL);
    return false;
}

PyObject *
database_leave(Database *self, PyObject *result)
{
    if (self->depth == 1)
        sweep(self);
    self->depth--;
    pthread_mutex_unlock(&self->lock);
    return result;
}

bool
database_check(Database *self, int code)
{
    PyObject *raised = self->raised;

    self->raised = NULL;
    if (code == SHEAF_OK || code == SHEAF_ROW || code == SHEAF_DONE) {
        Py_XDECREF(raised); /* the engine tried a call early, and did not need its result */
        return true;
    }

    /* After Ctrl-C, KeyboardInterrupt goes before whatever a worker has raised on being stopped. */
    if ((code == SHEAF_INTERRUPT || self->was_interrupted) && PyErr_CheckSignals() < 0)
        Py_XDECREF(raised);
    else if (raised != NULL)
        raise_again(raised);
    else
        raise_error(code, sheaf_errmsg(self->connection), sheaf_error_offset(self->connection));
    return false;
}

bool
database_tell_notice(Database *self)
{
    const char *notice = sheaf_notice(self->connection);
    PyObject *result;

    if (notice == NULL ||
        (self->last_notice != NULL && strcmp(PyBytes_AsString(self->last_notice), notice) == 0))
        return true;
    Py_XDECREF(self->last_notice);
    self->last_notice = PyBytes_FromString(notice);
    if (self->last_notice == NULL)
        return false;
    result = PyObject_CallFunction(
        self->on_notice, "N", PyUnicode_DecodeUTF8(notice, (Py_ssize_t)strlen(notice), "replace"));
    Py_XDECREF(result);
    return result != NULL;
}

/* ---- The type ---- */

static PyObject *
database_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    int flags =
        SHEAF_OPEN_READWRITE | SHEAF_OPEN_CREATE | SHEAF_OPEN_NOMUTEX | SHEAF_OPEN_EXRESCODE;
    int is_uri, timeout_ms, code;
    pthread_mutexattr_t recursive;
    PyObject *on_notice;
    const char *path;
    Database *self;

    if (!PyArg_ParseTuple(args, "ypiO", &path, &is_uri, &timeout_ms, &on_notice))
        return NULL;
    self = (Database *)PyType_GenericAlloc(type, 0);
    if (self == NULL)
        return NULL;
    self->nforks = nforks;
    self->on_notice = Py_NewRef(on_notice);
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&self->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);

    PyThreadState *thread = PyEval_SaveThread();

    code = sheaf_open_v2(path, &self->connection, flags | (is_uri ? SHEAF_OPEN_URI : 0), NULL);
    PyEval_RestoreThread(thread);
    if (!database_check(self, code) || !database_tell_notice(self)) {
        Py_DECREF(&self->base);
        return NULL;
    }
    sheaf_busy_timeout(self->connection, timeout_ms);
    sheaf_progress_handler(self->connection, INTERRUPT_CHECK_MS, was_interrupted, self);
    return &self->base;
}

/* In a child of fork(), the engine's calls do nothing, and the parent's memory stays as it is. */
static void
close_connection(Database *self)
{
    sheaf *connection = self->connection;

    self->connection = NULL;
    if (is_inherited(self))
        return;
    for (Handle *handle = self->handles; handle != NULL; handle = handle->next)
        close_handle(handle);

    PyThreadState *thread = PyEval_SaveThread();

    sheaf_close(connection);
    PyEval_RestoreThread(thread);
}

static PyObject *
database_close(Database *self, PyObject *Py_UNUSED(args))
{
    if (self->connection == NULL || is_inherited(self)) {
        self->connection = NULL;
        Py_RETURN_NONE;
    }
    if (!lock(self))
        return NULL;
    if (self->depth > 1)
        return database_leave(self, raise_misuse("a query's function cannot close its database"));
    close_connection(self);
    return database_leave(self, Py_NewRef(Py_None));
}

/* Each statement has a reference to its database, so all are abandoned by now. */
static void
database_dealloc(Database *self)
{
    PyObject_GC_UnTrack(self);
    close_connection(self);
    if (!is_inherited(self)) {
        sweep(self);
        pthread_mutex_destroy(&self->lock);
    }
    Py_XDECREF(self->raised);
    Py_XDECREF(self->on_notice);
    Py_XDECREF(self->last_notice);
    free_object(self);
}

/* A user's function may refer to its connection. Such a cycle is broken at a Python object. */
static int
database_traverse(Database *self, visitproc visit, void *arg)
{
    for (const Callback *callback = self->callbacks; callback != NULL; callback = callback->next)
        Py_VISIT(callback->object);
    Py_VISIT(self->raised);
    Py_VISIT(self->on_notice);
    Py_VISIT(Py_TYPE(&self->base));
    return 0;
}

static PyObject *
create_statement(Database *self, Handle *handle)
{
    Statement *statement = (Statement *)PyType_GenericAlloc(statement_type, 0);

    if (statement == NULL) {
        database_abandon(self, handle);
        return NULL;
    }
    statement->database = (Database *)Py_NewRef(&self->base);
    statement->handle = handle;
    return &statement->base;
}

static PyObject *
database_prepare(Database *self, PyObject *args)
{
    Py_ssize_t length, start;
    const char *sql, *tail;
    PyObject *statement;
    Handle *handle;
    Wait wait;
    int code;

    if (!PyArg_ParseTuple(args, "y#n", &sql, &length, &start) || !database_enter(self))
        return NULL;
    handle = PyMem_Calloc(1, sizeof *handle);
    if (handle == NULL)
        return database_leave(self, PyErr_NoMemory());
    handle->next = self->handles;
    self->handles = handle;
    wait_begin(&wait, self);
    code = sheaf_prepare(self->connection, sql + Py_MIN((size_t)start, (size_t)length), -1,
                         &handle->statement, &tail);
    wait_end(&wait);
    if (!database_check(self, code) || handle->statement == NULL) {
        database_abandon(self, handle);
        statement = code == SHEAF_OK ? Py_NewRef(Py_None) : NULL;
    } else {
        statement = create_statement(self, handle);
    }
    return database_leave(self, Py_BuildValue("Nn", statement, (Py_ssize_t)(tail - sql)));
}

static PyObject *
database_interrupt_method(Database *self, PyObject *Py_UNUSED(args))
{
    if (!check_is_open(self))
        return NULL;
    database_interrupt(self);
    Py_RETURN_NONE;
}

static PyObject *
database_check_open(Database *self, PyObject *Py_UNUSED(args))
{
    return check_is_open(self) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *
database_in_transaction(Database *self, PyObject *Py_UNUSED(args))
{
    if (!database_enter(self))
        return NULL;
    return database_leave(self, PyBool_FromLong(!sheaf_get_autocommit(self->connection)));
}

static PyObject *
database_total_changes(Database *self, PyObject *Py_UNUSED(args))
{
    if (!database_enter(self))
        return NULL;
    return database_leave(self, PyLong_FromLongLong(sheaf_total_changes64(self->connection)));
}

static PyMethodDef methods[] = {
    {"prepare", (PyCFunction)database_prepare, METH_VARARGS, NULL},
    {"define", (PyCFunction)database_define, METH_VARARGS, NULL},
    {"register", (PyCFunction)database_register, METH_VARARGS, NULL},
    {"interrupt", (PyCFunction)database_interrupt_method, METH_NOARGS, NULL},
    {"check_open", (PyCFunction)database_check_open, METH_NOARGS, NULL},
    {"in_transaction", (PyCFunction)database_in_transaction, METH_NOARGS, NULL},
    {"total_changes", (PyCFunction)database_total_changes, METH_NOARGS, NULL},
    {"close", (PyCFunction)database_close, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, database_new},
    {Py_tp_dealloc, database_dealloc},
    {Py_tp_traverse, database_traverse},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec database_spec = {"sheaf._engine.Database", sizeof(Database), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};
