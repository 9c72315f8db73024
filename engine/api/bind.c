/* Binding a statement's parameters. */
#include "engine/api/handle.h"

static void
binding_release(Statement *statement, Binding *binding)
{
    void *bytes = (void *)binding->value.bytes;

    if (binding->destructor == SHEAF_TRANSIENT)
        context_free(statement->connection->memory, bytes, binding->value.length + 1);
    else if (binding->destructor != SHEAF_STATIC)
        binding->destructor(bytes);
    *binding = (Binding){value_null(), SHEAF_STATIC};
}

static Status
check_bindable(const Statement *statement, Error *err)
{
    if (statement->run.is_active)
        return FAIL(err, STATUS_MISUSE, "a running statement must be reset before it is bound");
    return STATUS_OK;
}

static Status
bind_checked(Statement *statement, int index, Binding binding, bool copy, Error *err)
{
    Value *value = &binding.value;

    TRY(check_bindable(statement, err));
    if (index < 1 || (uint32_t)index > statement->nparameters)
        return FAIL(err, STATUS_RANGE, "parameter index %d is out of range", index);
    if (value->length > VALUE_MAX_BYTES)
        return FAIL(err, STATUS_TOO_BIG, "string or blob too big");
    if (copy)
        TRY_ALLOC(value->bytes,
                  context_copy_text(statement->connection->memory, value->bytes, value->length));
    binding_release(statement, &statement->bindings[index - 1]);
    statement->bindings[index - 1] = binding;
    return STATUS_OK;
}

/* As in SQLite, the caller's destructor runs even if the call fails. */
static int
bind(Statement *statement, int index, Value value, sheaf_destructor_type destructor)
{
    bool copy = destructor == SHEAF_TRANSIENT;
    int code = SHEAF_MISUSE;

    if (statement_is_valid(statement)) {
        Error *err = connection_enter(statement->connection);

        code = connection_leave(
            statement->connection,
            bind_checked(statement, index, (Binding){value, destructor}, copy, err));
    }
    if (code != SHEAF_OK && !copy && destructor != SHEAF_STATIC)
        destructor((void *)value.bytes);
    return code;
}

int
sheaf_bind_null(sheaf_stmt *stmt, int index)
{
    return bind(stmt, index, value_null(), SHEAF_STATIC);
}

int
sheaf_bind_int(sheaf_stmt *stmt, int index, int value)
{
    return sheaf_bind_int64(stmt, index, value);
}

int
sheaf_bind_int64(sheaf_stmt *stmt, int index, sheaf_int64 value)
{
    return bind(stmt, index, value_integer(value), SHEAF_STATIC);
}

int
sheaf_bind_double(sheaf_stmt *stmt, int index, double value)
{
    return bind(stmt, index, value_real(value), SHEAF_STATIC);
}

int
sheaf_bind_text(sheaf_stmt *stmt, int index, const char *text, int nbytes,
                sheaf_destructor_type destructor)
{
    if (text == NULL)
        return sheaf_bind_null(stmt, index);
    size_t length = nbytes >= 0 ? (size_t)nbytes : strnlen(text, VALUE_MAX_BYTES + 1);

    return bind(stmt, index, value_text(text, (uint32_t)length), destructor);
}

int
sheaf_bind_blob(sheaf_stmt *stmt, int index, const void *blob, int nbytes,
                sheaf_destructor_type destructor)
{
    if (blob == NULL)
        return sheaf_bind_null(stmt, index);
    return bind(stmt, index, value_blob(blob, (uint32_t)nbytes), destructor);
}

int
sheaf_clear_bindings(sheaf_stmt *stmt)
{
    if (!statement_is_valid(stmt))
        return SHEAF_MISUSE;
    if (stmt->run.is_active)
        return connection_leave(stmt->connection,
                                check_bindable(stmt, connection_enter(stmt->connection)));
    for (uint32_t i = 0; i < stmt->nparameters; i++)
        binding_release(stmt, &stmt->bindings[i]);
    return SHEAF_OK;
}

int
sheaf_bind_parameter_count(sheaf_stmt *stmt)
{
    return statement_is_valid(stmt) ? (int)stmt->nparameters : 0;
}

const char *
sheaf_bind_parameter_name(sheaf_stmt *stmt, int index)
{
    if (index < 1 || index > sheaf_bind_parameter_count(stmt) || stmt->parameter_names == NULL)
        return NULL;
    return stmt->parameter_names[index - 1];
}

int
sheaf_bind_parameter_index(sheaf_stmt *stmt, const char *name)
{
    for (int index = 1; name != NULL && index <= sheaf_bind_parameter_count(stmt); index++) {
        const char *candidate = sheaf_bind_parameter_name(stmt, index);

        if (candidate != NULL && strcmp(candidate, name) == 0)
            return index;
    }
    return 0;
}
