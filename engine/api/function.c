/* The program's own scalar functions. */
#include "exec/function/function.h"
#include "engine/api/handle.h"

#define MAX_USER_ARGUMENTS 127
#define KNOWN_FLAGS (SHEAF_UTF8 | SHEAF_DETERMINISTIC | SHEAF_THREADSAFE)

typedef void (*UserCode)(sheaf_context *, int, sheaf_value **);

/* It lasts until the connection closes, since a plan that is not yet known stale may point to it.
 */
typedef struct UserFunction {
    ScalarFunction scalar; /* first, so that a call finds the rest */
    struct UserFunction *older;
    int nargs;
    UserCode code; /* NULL if it was removed */
    void *user_data;
    pthread_mutex_t *lock; /* NULL if it is thread-safe */
} UserFunction;

struct sheaf_context {
    const FunctionCall *call;
    Value *result;
    Status status; /* the first failure */
};

struct sheaf_value {
    sheaf_context *context;
    Value value;
    const char *text; /* with a NUL, once it was asked for */
};

static Status
call_user_function(FunctionCall *call, Value *result)
{
    const UserFunction *function = (const UserFunction *)call->function;
    sheaf_context context = {call, result, STATUS_OK};
    sheaf_value values[MAX_USER_ARGUMENTS];
    sheaf_value *args[MAX_USER_ARGUMENTS];

    for (uint32_t i = 0; i < call->nargs; i++) {
        values[i] = (sheaf_value){&context, call->args[i], NULL};
        args[i] = &values[i];
    }
    if (function->lock != NULL)
        pthread_mutex_lock(function->lock);
    function->code(&context, (int)call->nargs, args);
    if (function->lock != NULL)
        pthread_mutex_unlock(function->lock);
    return context.status;
}

static UserFunction *
find_exactly(const Callbacks *callbacks, const char *name, int nargs)
{
    UserFunction *function = callbacks->functions;

    while (function != NULL &&
           (function->nargs != nargs || !name_equal(function->scalar.name, name)))
        function = function->older;
    return function;
}

const ScalarFunction *
callbacks_find_function(void *argument, const char *name, uint32_t nargs)
{
    const Callbacks *callbacks = &((Connection *)argument)->callbacks;
    const UserFunction *function = find_exactly(callbacks, name, (int)nargs);

    if ((function == NULL || function->code == NULL) && nargs <= MAX_USER_ARGUMENTS)
        function = find_exactly(callbacks, name, -1);
    return function != NULL && function->code != NULL ? &function->scalar : NULL;
}

Status
callbacks_check_idle(const Connection *connection, Error *err)
{
    if (connection->nrunning > 0)
        return FAIL(err, STATUS_BUSY, "a callback cannot change while a statement is running");
    return STATUS_OK;
}

static Status
define_function(Connection *connection, const char *name, int nargs, int flags, void *user_data,
                UserCode code, Error *err)
{
    Callbacks *callbacks = &connection->callbacks;

    if (name == NULL || nargs < -1 || nargs > MAX_USER_ARGUMENTS || (flags & ~KNOWN_FLAGS) != 0)
        return FAIL(err, STATUS_MISUSE,
                    "a function needs a name, known flags and -1 to %d arguments",
                    MAX_USER_ARGUMENTS);
    TRY(callbacks_check_idle(connection, err));
    UserFunction *function = find_exactly(callbacks, name, nargs);

    if (function == NULL) {
        TRY_NEW(function, connection->memory);
        function->scalar = (ScalarFunction){
            .min_args = (uint16_t)MAX(nargs, 0),
            .max_args = nargs >= 0 ? (uint16_t)nargs : MAX_USER_ARGUMENTS,
            .result_types = MAY_BE_ANY,
            .call = call_user_function,
            .takes_null = true,
        };
        TRY_ALLOC(function->scalar.name, context_copy_text(connection->memory, name, strlen(name)));
        function->nargs = nargs;
        function->older = callbacks->functions;
        callbacks->functions = function;
    }
    function->scalar.is_volatile = (flags & SHEAF_DETERMINISTIC) == 0;
    function->code = code;
    function->user_data = user_data;
    function->lock = flags & SHEAF_THREADSAFE ? NULL : &callbacks->lock;
    connection->settings.planner_version++;
    return STATUS_OK;
}

int
sheaf_create_function(sheaf *db, const char *name, int nargs, int flags, void *user_data,
                      UserCode function, UserCode step, void (*final)(sheaf_context *))
{
    if (!connection_is_valid(db))
        return SHEAF_MISUSE;
    Error *err = connection_enter(db);

    if (step != NULL || final != NULL)
        return connection_leave(
            db, FAIL(err, STATUS_ERROR, "user-defined aggregates are not supported"));
    return connection_leave(db, define_function(db, name, nargs, flags, user_data, function, err));
}

void *
sheaf_user_data(sheaf_context *context)
{
    return ((const UserFunction *)context->call->function)->user_data;
}

int
sheaf_value_type(sheaf_value *value)
{
    return (int)value->value.type;
}

int
sheaf_value_int(sheaf_value *value)
{
    return (int)sheaf_value_int64(value);
}

sheaf_int64
sheaf_value_int64(sheaf_value *value)
{
    return value_to_integer(value->value);
}

double
sheaf_value_double(sheaf_value *value)
{
    return value_to_real(value->value);
}

const unsigned char *
sheaf_value_text(sheaf_value *value)
{
    if (value->text == NULL && value->value.type != TYPE_NULL) {
        NumberText room;
        Value text = value_to_text(value->value, &room);

        value->text = context_copy_text(value->context->call->memory, text.bytes, text.length);
        if (value->text == NULL && value->context->status == STATUS_OK)
            value->context->status = STATUS_NO_MEMORY;
    }
    return (const unsigned char *)value->text;
}

const void *
sheaf_value_blob(sheaf_value *value)
{
    if (value_has_bytes(value->value))
        return value->value.length > 0 ? value->value.bytes : NULL;
    return sheaf_value_text(value);
}

int
sheaf_value_bytes(sheaf_value *value)
{
    NumberText room;

    return value->value.type == TYPE_NULL ? 0 : (int)value_to_text(value->value, &room).length;
}

void
sheaf_result_null(sheaf_context *context)
{
    *context->result = value_null();
}

void
sheaf_result_int(sheaf_context *context, int value)
{
    sheaf_result_int64(context, value);
}

void
sheaf_result_int64(sheaf_context *context, sheaf_int64 value)
{
    *context->result = value_integer(value);
}

void
sheaf_result_double(sheaf_context *context, double value)
{
    *context->result = value_real(value);
}

static void
return_bytes(sheaf_context *context, ValueType type, const void *bytes, size_t length,
             sheaf_destructor_type destructor)
{
    char *copy;

    sheaf_result_null(context);
    if (bytes == NULL)
        return;
    if (context->status == STATUS_OK) {
        context->status = function_allocate(context->call, type, length, &copy, context->result);
        if (context->status == STATUS_OK)
            memcpy(copy, bytes, length);
    }
    if (destructor != SHEAF_STATIC && destructor != SHEAF_TRANSIENT)
        destructor((void *)bytes);
}

void
sheaf_result_text(sheaf_context *context, const char *text, int nbytes,
                  sheaf_destructor_type destructor)
{
    size_t length = nbytes < 0 && text != NULL ? strlen(text) : (size_t)nbytes;

    return_bytes(context, TYPE_TEXT, text, length, destructor);
}

void
sheaf_result_blob(sheaf_context *context, const void *blob, int nbytes,
                  sheaf_destructor_type destructor)
{
    return_bytes(context, TYPE_BLOB, blob, (size_t)nbytes, destructor);
}

void
sheaf_result_error(sheaf_context *context, const char *message, int nbytes)
{
    if (context->status == STATUS_OK)
        context->status =
            FAIL(context->call->err, STATUS_ERROR, "%.*s", message != NULL ? nbytes : -1,
                 message != NULL ? message : "error in a user function");
}
