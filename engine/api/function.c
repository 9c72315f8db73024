/*
 * Defining and calling the program's own functions and aggregates.
 *
 * A statement that calls one which is not marked thread-safe gets no workers. So, as in SQLite, the
 * program's code runs only inside sheaf_step(), on the thread that called it.
 */
#include "engine/api/handle.h"

#define KNOWN_FLAGS \
    (SHEAF_UTF8 | SHEAF_DETERMINISTIC | SHEAF_DIRECTONLY | SHEAF_INNOCUOUS | SHEAF_THREADSAFE)

typedef void (*RowCode)(sheaf_context *, int, sheaf_value **);

typedef struct UserCode {
    void *user_data;
    RowCode function, step;
    void (*final)(sheaf_context *);
    void (*destroy)(void *user_data);
} UserCode;

/* It lasts until the connection closes, because a plan may point to it until its next step. */
typedef struct UserFunction {
    HostFunction host;
    Connection *connection;
    UserCode code;
} UserFunction;

/* The context has its own Error, since the function's calls of the API clear the usual one. */
static void
call_begin(sheaf_context *context, const UserFunction *function, MemoryContext *memory, Error *own)
{
    error_clear(own);
    *context = (sheaf_context){function, {.memory = memory, .err = own}, .result = value_null()};
}

static Status
call_report(const sheaf_context *context, Error *err)
{
    if (context->status != STATUS_OK)
        *err = *context->call.err;
    return context->status;
}

static Status
call_with_row(RowCode code, sheaf_context *context, const Value *row, uint32_t nargs, Error *err)
{
    sheaf_value values[MAX_HOST_ARGUMENTS];
    sheaf_value *args[MAX_HOST_ARGUMENTS];

    for (uint32_t i = 0; i < nargs; i++) {
        values[i] = (sheaf_value){.value = row[i], .context = context};
        args[i] = &values[i];
    }
    code(context, (int)nargs, args);
    return call_report(context, err);
}

static Status
call_scalar(FunctionCall *call, Value *result)
{
    const UserFunction *function = (const UserFunction *)call->function;
    sheaf_context context;
    Error own;

    call_begin(&context, function, call->memory, &own);
    TRY(call_with_row(function->code.function, &context, call->args, call->nargs, call->err));
    *result = context.result;
    return STATUS_OK;
}

static Status
step_through_group(sheaf_context *context, HostRows *rows, Error *err)
{
    Value row[MAX_HOST_ARGUMENTS];
    uint32_t nargs;
    bool has_row;

    for (;;) {
        TRY(host_rows_next(rows, row, &nargs, &has_row));
        if (!has_row)
            return STATUS_OK;
        TRY(call_with_row(context->function->code.step, context, row, nargs, err));
        context_reset(context->call.memory);
    }
}

/* `final` is called after a failure too, so that it can release what the steps have taken. */
static Status
run_aggregate(const AggregateContext *group, HostRows *rows, Value *result)
{
    const char *aggregate = (const char *)group->call->function;
    const UserFunction *function =
        (const UserFunction *)(aggregate - offsetof(UserFunction, host.aggregate));
    MemoryContext *state_memory, *row_memory;
    sheaf_context context;
    Error own;

    TRY_ALLOC(state_memory, context_create(group->memory, CONTEXT_BUMP, "host state"));
    TRY_ALLOC(row_memory, context_create(state_memory, CONTEXT_BUMP, "host row"));
    call_begin(&context, function, row_memory, &own);
    context.aggregate_memory = state_memory;
    Status status = step_through_group(&context, rows, group->err);

    context.call.memory = group->memory;
    context.result = value_null();
    function->code.final(&context);
    context_delete(state_memory);
    *result = context.result;
    return status != STATUS_OK ? status : call_report(&context, group->err);
}

void *
sheaf_aggregate_context(sheaf_context *context, int nbytes)
{
    const size_t alignment = _Alignof(max_align_t);

    if (context->aggregate_state != NULL || nbytes <= 0 || context->aggregate_memory == NULL)
        return context->aggregate_state;
    char *state = context_alloc_zero(context->aggregate_memory, (size_t)nbytes + alignment);

    if (state == NULL)
        sheaf_result_error_nomem(context);
    else
        context->aggregate_state = state + (alignment - (uintptr_t)state % alignment);
    return context->aggregate_state;
}

void *
sheaf_user_data(sheaf_context *context)
{
    return context->function->code.user_data;
}

sheaf *
sheaf_context_db_handle(sheaf_context *context)
{
    return context->function->connection;
}

static void
destroy_user_data(const UserCode *code)
{
    if (code->destroy != NULL)
        code->destroy(code->user_data);
}

static void
destroy_at_close(void *function)
{
    destroy_user_data(&((UserFunction *)function)->code);
}

static Status
find_or_add(Connection *connection, const char *name, int nargs, UserFunction **found)
{
    UserFunction *function;

    for (HostFunction *host = connection->callbacks.functions; host != NULL; host = host->older) {
        *found = (UserFunction *)host;
        if (host->nargs == nargs && name_equal(host->scalar.name, name))
            return STATUS_OK;
    }
    TRY_NEW(function, connection->memory);
    TRY_ALLOC(name, context_copy_text(connection->memory, name, strlen(name)));
    TRY(context_defer(connection->memory, destroy_at_close, function));
    function->connection = connection;
    function->host = (HostFunction){
        .scalar = {name, .result_types = MAY_BE_ANY, .call = call_scalar, .is_from_host = true,
                   .takes_null = true},
        .aggregate = {host_aggregate_function(name), run_aggregate},
        .older = connection->callbacks.functions,
        .nargs = nargs,
    };
    connection->callbacks.functions = &function->host;
    *found = function;
    return STATUS_OK;
}

static Status
define_function(Connection *connection, const char *name, int nargs, int flags,
                const UserCode *code, Error *err)
{
    bool is_scalar = code->function != NULL, is_aggregate = code->step != NULL;
    UserFunction *function;

    if (name == NULL || nargs < -1 || nargs > MAX_HOST_ARGUMENTS || (flags & ~KNOWN_FLAGS) != 0)
        return FAIL(err, STATUS_MISUSE,
                    "a function needs a name, known flags and -1 to %d arguments",
                    MAX_HOST_ARGUMENTS);
    if (is_aggregate != (code->final != NULL) || (is_aggregate && is_scalar))
        return FAIL(err, STATUS_MISUSE, "give either `function`, or both `step` and `final`");
    TRY(callbacks_check_idle(connection, err));
    TRY(find_or_add(connection, name, nargs, &function));
    destroy_user_data(&function->code);
    function->code = *code;
    function->host.kind = is_scalar ? HOST_SCALAR : is_aggregate ? HOST_AGGREGATE : HOST_REMOVED;
    function->host.scalar.is_volatile = (flags & SHEAF_DETERMINISTIC) == 0;
    function->host.is_thread_safe = is_scalar && (flags & SHEAF_THREADSAFE) != 0;
    function->host.is_direct_only = (flags & SHEAF_DIRECTONLY) != 0;
    connection->settings.planner_version++;
    return STATUS_OK;
}

int
sheaf_create_function_v2(sheaf *db, const char *name, int nargs, int flags, void *user_data,
                         RowCode function, RowCode step, void (*final)(sheaf_context *),
                         void (*destroy)(void *))
{
    UserCode code = {user_data, function, step, final, destroy};
    int result = SHEAF_MISUSE;

    if (connection_is_valid(db))
        result = connection_leave(
            db, define_function(db, name, nargs, flags, &code, connection_enter(db)));
    if (result != SHEAF_OK)
        destroy_user_data(&code);
    return result;
}

int
sheaf_create_function(sheaf *db, const char *name, int nargs, int flags, void *user_data,
                      RowCode function, RowCode step, void (*final)(sheaf_context *))
{
    return sheaf_create_function_v2(db, name, nargs, flags, user_data, function, step, final, NULL);
}
