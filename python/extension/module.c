/* The module, and its exceptions. Their classes are the Python package's. */
#include "python/extension/extension.h"

PyTypeObject *statement_type;
PyObject *make_error, *adapt_value;

PyObject *
raise_again(PyObject *exception)
{
    PyErr_Restore(Py_NewRef((PyObject *)Py_TYPE(exception)), exception,
                  PyException_GetTraceback(exception));
    return NULL;
}

PyObject *
raise_error(int code, const char *message, int offset)
{
    PyObject *error = PyObject_CallFunction(make_error, "iyi", code, message, offset);

    if (error != NULL)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *
raise_misuse(const char *message)
{
    return raise_error(SHEAF_MISUSE, message, -1);
}

PyObject *
take_exception(void)
{
    PyObject *type, *exception, *traceback;

    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback != NULL)
        PyException_SetTraceback(exception, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

void
free_object(void *object)
{
    PyObject *type = (PyObject *)Py_TYPE((PyObject *)object);

    PyObject_GC_Del(object);
    Py_DECREF(type);
}

static PyObject *
set_hooks(PyObject *Py_UNUSED(module), PyObject *args)
{
    if (!PyArg_ParseTuple(args, "OO", &make_error, &adapt_value))
        return NULL;
    Py_INCREF(make_error);
    Py_INCREF(adapt_value);
    Py_RETURN_NONE;
}

static PyObject *
is_complete(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *sql;

    return PyArg_ParseTuple(args, "s", &sql) ? PyBool_FromLong(sheaf_complete(sql)) : NULL;
}

static PyMethodDef functions[] = {
    {"set_hooks", set_hooks, METH_VARARGS, NULL},
    {"is_complete", is_complete, METH_VARARGS, NULL},
    {"hold", arrow_hold, METH_O, NULL},
    {"check_producer", arrow_check_producer, METH_NOARGS, NULL},
    {"shut_out_workers", shut_out_workers, METH_NOARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__engine(void);

PyMODINIT_FUNC
PyInit__engine(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sheaf._engine", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition), *database_type;

    if (module == NULL)
        return NULL;
    database_type = PyType_FromSpec(&database_spec);
    statement_type = (PyTypeObject *)PyType_FromSpec(&statement_spec);
    if (database_type == NULL || statement_type == NULL || !signals_init() ||
        PyModule_AddObjectRef(module, "Database", database_type) < 0 ||
        PyModule_AddType(module, statement_type) < 0 ||
        PyModule_AddStringConstant(module, "version", sheaf_libversion()) < 0)
        Py_CLEAR(module);
    Py_XDECREF(database_type);
    return module;
}
