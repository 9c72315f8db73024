/* Arrow streams out and in, as the capsules of `__arrow_c_stream__`. */
#include "python/extension/extension.h"

#define STREAM_CAPSULE "arrow_array_stream"
#define BATCHES_CAPSULE "sheaf._engine.batches"

/*
 * ---- Out ----
 *
 * The consumer gets a stream around the engine's, since it may call from any thread, with or
 * without the GIL, and after the database has been closed. The stream has a reference to its
 * Statement.
 */

/* The consumer can take only a message. The package raises the exception itself if it can. */
static int
keep_stream_error(Statement *self)
{
    PyObject *text;

    Py_XDECREF(self->error);
    Py_XDECREF(self->message);
    self->error = take_exception();
    text = PyObject_Repr(self->error);
    self->message = text != NULL ? PyUnicode_AsUTF8String(text) : NULL;
    Py_XDECREF(text);
    PyErr_Clear();
    return EIO;
}

/* One of `schema` and `batch` is NULL. */
static bool
read_engine_stream(Statement *self, ArrowSchema *schema, ArrowArray *batch)
{
    ArrowArrayStream *stream = &self->handle->stream;
    Database *database = self->database;
    Wait wait;
    int failure;

    /* The consumer's loop runs no Python code, which would see a Ctrl-C between two batches. */
    if (PyErr_CheckSignals() < 0 || !statement_enter(self))
        return false;
    wait_begin(&wait, database);
    failure = batch != NULL ? stream->get_next(stream, batch) : stream->get_schema(stream, schema);
    wait_end(&wait);

    int code = failure != 0 ? sheaf_extended_errcode(database->connection) : SHEAF_OK;
    bool is_read = database_check(database, code);

    if (is_read && batch != NULL && !database_tell_notice(database)) {
        if (batch->release != NULL)
            batch->release(batch);
        is_read = false;
    }
    statement_leave(self, NULL);
    return is_read;
}

static int
read_stream(ArrowArrayStream *stream, ArrowSchema *schema, ArrowArray *batch)
{
    Statement *self = stream->private_data;
    int failure = EIO;

    if (!Py_IsInitialized())
        return failure;
    PyGILState_STATE gil = PyGILState_Ensure();

    if (self->error == NULL)
        failure = read_engine_stream(self, schema, batch) ? 0 : keep_stream_error(self);
    PyGILState_Release(gil);
    return failure;
}

static int
get_schema(ArrowArrayStream *stream, ArrowSchema *schema)
{
    return read_stream(stream, schema, NULL);
}

static int
get_next(ArrowArrayStream *stream, ArrowArray *batch)
{
    return read_stream(stream, NULL, batch);
}

static const char *
get_last_error(ArrowArrayStream *stream)
{
    const Statement *self = stream->private_data;

    if (!Py_IsInitialized())
        return NULL;
    PyGILState_STATE gil = PyGILState_Ensure();
    const char *message = self->message != NULL ? PyBytes_AsString(self->message) : NULL;

    PyGILState_Release(gil);
    return message;
}

static void
release_stream(ArrowArrayStream *stream)
{
    stream->release = NULL;
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE gil = PyGILState_Ensure();

    Py_DECREF((PyObject *)stream->private_data);
    PyGILState_Release(gil);
}

static void
free_stream_capsule(PyObject *capsule)
{
    ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);

    if (stream->release != NULL)
        stream->release(stream);
    PyMem_Free(stream);
}

static PyObject *
create_stream_capsule(Statement *self)
{
    ArrowArrayStream *stream = PyMem_Malloc(sizeof *stream);
    PyObject *capsule = stream != NULL ? PyCapsule_New(stream, STREAM_CAPSULE, free_stream_capsule)
                                       : PyErr_NoMemory();

    if (capsule == NULL)
        PyMem_Free(stream);
    else
        *stream = (ArrowArrayStream){get_schema, get_next, get_last_error, release_stream,
                                     Py_NewRef(&self->base)};
    return capsule;
}

PyObject *
statement_export(Statement *self, PyObject *values)
{
    Database *database = self->database;
    Handle *handle = self->handle;
    sheaf_stmt *statement;
    Wait wait;
    int code;

    if (!statement_enter(self))
        return NULL;
    if (!statement_bind(self, values))
        return statement_leave(self, NULL);
    Py_CLEAR(database->last_notice);
    statement = handle->statement;
    handle->statement = NULL;
    wait_begin(&wait, database);
    code = sheaf_arrow_export_v2(statement, &handle->stream, SHEAF_ARROW_DECLARED_TYPES);
    wait_end(&wait);
    if (!database_check(database, code) || !database_tell_notice(database))
        return statement_leave(self, NULL);
    return statement_leave(self, create_stream_capsule(self));
}

/*
 * ---- In, from a stream that may be readable only once ----
 *
 * Its batches are held, and lent to each query. The engine changes nothing in what it is given.
 */

typedef struct Batches {
    ArrowSchema schema;
    ArrowArray *arrays;
    size_t count;
    long long nrows;
} Batches;

typedef struct Loan {
    const Batches *batches;
    size_t next;
} Loan;

static void
return_schema(ArrowSchema *schema)
{
    schema->release = NULL;
}

static void
return_batch(ArrowArray *batch)
{
    batch->release = NULL;
}

static int
lend_schema(ArrowArrayStream *stream, ArrowSchema *schema)
{
    *schema = ((const Loan *)stream->private_data)->batches->schema;
    schema->release = return_schema;
    return 0;
}

static int
lend_batch(ArrowArrayStream *stream, ArrowArray *batch)
{
    Loan *loan = stream->private_data;

    batch->release = NULL;
    if (loan->next < loan->batches->count) {
        *batch = loan->batches->arrays[loan->next++];
        batch->release = return_batch;
    }
    return 0;
}

static void
end_loan(ArrowArrayStream *stream)
{
    free(stream->private_data);
    stream->release = NULL;
}

static int
produce_loan(void *callback, int Py_UNUSED(nwanted), const int *Py_UNUSED(wanted),
             ArrowArrayStream *stream)
{
    Loan *loan = malloc(sizeof *loan);

    if (loan == NULL)
        return ENOMEM;
    *loan = (Loan){((const Callback *)callback)->pointer, 0};
    *stream = (ArrowArrayStream){lend_schema, lend_batch, NULL, end_loan, loan};
    return 0;
}

static void
free_batches(PyObject *capsule)
{
    Batches *batches = PyCapsule_GetPointer(capsule, BATCHES_CAPSULE);

    for (size_t i = 0; i < batches->count; i++)
        batches->arrays[i].release(&batches->arrays[i]);
    if (batches->schema.release != NULL)
        batches->schema.release(&batches->schema);
    PyMem_Free(batches->arrays);
    PyMem_Free(batches);
}

static ArrowArrayStream *
stream_of_capsule(PyObject *capsule)
{
    ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);

    if (stream != NULL && stream->release == NULL)
        return (ArrowArrayStream *)raise_misuse("the Arrow stream has been read already");
    return stream;
}

static bool
check_stream(ArrowArrayStream *stream, int failure)
{
    const char *message = failure != 0 ? stream->get_last_error(stream) : NULL;

    if (failure != 0)
        raise_error(SHEAF_ERROR, message != NULL ? message : "the Arrow stream failed", -1);
    return failure == 0;
}

static bool
take_batches(ArrowArrayStream *stream, Batches *batches)
{
    if (!check_stream(stream, stream->get_schema(stream, &batches->schema)))
        return false;
    while (PyErr_CheckSignals() == 0) {
        ArrowArray *arrays = PyMem_Realloc(batches->arrays, (batches->count + 1) * sizeof *arrays);

        if (arrays == NULL) {
            PyErr_NoMemory();
            return false;
        }
        batches->arrays = arrays;

        PyThreadState *thread = PyEval_SaveThread();
        int failure = stream->get_next(stream, &arrays[batches->count]);

        PyEval_RestoreThread(thread);
        if (failure != 0 || arrays[batches->count].release == NULL)
            return check_stream(stream, failure);
        batches->nrows += arrays[batches->count++].length;
    }
    return false;
}

PyObject *
arrow_hold(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    ArrowArrayStream *stream = stream_of_capsule(capsule);
    Batches *batches;
    PyObject *held;

    if (stream == NULL)
        return NULL;
    batches = PyMem_Calloc(1, sizeof *batches);
    if (batches == NULL)
        return PyErr_NoMemory();
    held = PyCapsule_New(batches, BATCHES_CAPSULE, free_batches);
    if (held == NULL) {
        PyMem_Free(batches);
        return NULL;
    }
    if (take_batches(stream, batches))
        return Py_BuildValue("NL", held, batches->nrows);

    /* A batch's release may run Python code, which must not find an exception set. */
    PyObject *cause = take_exception();

    Py_DECREF(held);
    return raise_again(cause);
}

/* ---- In, from a Python function of the wanted columns ---- */

/* The database for which this thread is running a producer, or NULL. */
static _Thread_local Database *producing_for;

/* A slow producer calls it now and then, since Python raises no KeyboardInterrupt on a worker. */
PyObject *
arrow_check_producer(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    if (PyErr_CheckSignals() < 0)
        return NULL;
    if (producing_for != NULL && producing_for->was_interrupted)
        return raise_error(SHEAF_INTERRUPT, "interrupted", -1);
    Py_RETURN_NONE;
}

static PyObject *
call_producer(PyObject *producer, int nwanted, const int *wanted)
{
    PyObject *columns = wanted != NULL ? PyList_New(nwanted) : Py_NewRef(Py_None);

    for (int i = 0; columns != NULL && wanted != NULL && i < nwanted; i++) {
        PyObject *number = PyLong_FromLong(wanted[i]);

        if (number == NULL || PyList_SetItem(columns, i, number) < 0)
            Py_CLEAR(columns);
    }
    return PyObject_CallFunction(producer, "(N)", columns);
}

/* This may be on one of the engine's workers. */
static int
produce_by_call(void *argument, int nwanted, const int *wanted, ArrowArrayStream *stream)
{
    const Callback *callback = argument;
    bool is_worker = PyGILState_GetThisThreadState() == NULL;

    if (!Py_IsInitialized() || (is_worker && !worker_enter_python()))
        return EIO;
    PyGILState_STATE gil = PyGILState_Ensure();
    Database *outer = producing_for;

    producing_for = callback->database;
    PyObject *capsule = call_producer(callback->object, nwanted, wanted);
    ArrowArrayStream *made = capsule != NULL ? stream_of_capsule(capsule) : NULL;

    producing_for = outer;
    if (made == NULL) {
        callback_keep_exception(callback);
    } else {
        *stream = *made;
        made->release = NULL;
    }
    Py_XDECREF(capsule);
    PyGILState_Release(gil);
    if (is_worker)
        worker_leave_python();
    return made != NULL ? 0 : EIO;
}

PyObject *
database_register(Database *self, PyObject *args)
{
    int (*produce)(void *, int, const int *, ArrowArrayStream *) = NULL;
    Callback *callback;
    PyObject *producer;
    const char *name;
    long long nrows;
    Wait wait;
    int code;

    if (!PyArg_ParseTuple(args, "sOL", &name, &producer, &nrows) || !database_enter(self))
        return NULL;
    callback = callback_create(self, producer);
    if (callback == NULL)
        return database_leave(self, NULL);
    if (PyCapsule_IsValid(producer, BATCHES_CAPSULE)) {
        callback->pointer = PyCapsule_GetPointer(producer, BATCHES_CAPSULE);
        produce = produce_loan;
    } else if (producer != Py_None) {
        produce = produce_by_call;
    }
    wait_begin(&wait, self);
    code = sheaf_arrow_register(self->connection, name, nrows, produce, callback, callback_drop);
    wait_end(&wait);
    return database_leave(self, database_check(self, code) ? Py_NewRef(Py_None) : NULL);
}
