/* Binding a statement's parameters. */
#include "engine/api/handle.h"

static Status
check_bindable(const Statement *statement, Error *err)
{
    if (statement->run.is_active)
        return FAIL(err, STATUS_MISUSE, "a running statement must be reset before it is bound");
    return STATUS_OK;
}

/* A value without bytes stands for zeroes. */
static const char *
copy_bytes(MemoryContext *memory, Value value)
{
    if (value.bytes == NULL)
        return context_alloc_zero(memory, value.length + 1);
    return context_copy_text(memory, value.bytes, value.length);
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
        TRY_ALLOC(value->bytes, copy_bytes(statement->connection->memory, *value));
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

/* A length that is too long stays so, to be refused. */
static int
bind_bytes(Statement *statement, int index, ValueType type, const void *bytes, uint64_t length,
           sheaf_destructor_type destructor)
{
    Value value = {.type = type, .length = (uint32_t)MIN(length, UINT32_MAX), .bytes = bytes};

    return bytes != NULL ? bind(statement, index, value, destructor)
                         : sheaf_bind_null(statement, index);
}

int
sheaf_bind_text(sheaf_stmt *stmt, int index, const char *text, int nbytes,
                sheaf_destructor_type destructor)
{
    size_t length =
        nbytes < 0 && text != NULL ? strnlen(text, VALUE_MAX_BYTES + 1) : (size_t)nbytes;

    return bind_bytes(stmt, index, TYPE_TEXT, text, length, destructor);
}

int
sheaf_bind_text64(sheaf_stmt *stmt, int index, const char *text, sheaf_uint64 nbytes,
                  sheaf_destructor_type destructor, unsigned char encoding)
{
    if (nbytes == (sheaf_uint64)-1 && text != NULL)
        nbytes = strlen(text);
    if (encoding != SHEAF_UTF8)
        stmt = NULL; /* which is misuse, and runs the destructor */
    return bind_bytes(stmt, index, TYPE_TEXT, text, nbytes, destructor);
}

int
sheaf_bind_blob(sheaf_stmt *stmt, int index, const void *blob, int nbytes,
                sheaf_destructor_type destructor)
{
    return bind_bytes(stmt, index, TYPE_BLOB, blob, (uint32_t)nbytes, destructor);
}

int
sheaf_bind_blob64(sheaf_stmt *stmt, int index, const void *blob, sheaf_uint64 nbytes,
                  sheaf_destructor_type destructor)
{
    return bind_bytes(stmt, index, TYPE_BLOB, blob, nbytes, destructor);
}

int
sheaf_bind_zeroblob(sheaf_stmt *stmt, int index, int nbytes)
{
    return bind(stmt, index, value_blob(NULL, (uint32_t)MAX(nbytes, 0)), SHEAF_TRANSIENT);
}

int
sheaf_bind_value(sheaf_stmt *stmt, int index, const sheaf_value *value)
{
    return bind(stmt, index, value->value,
                value_has_bytes(value->value) ? SHEAF_TRANSIENT : SHEAF_STATIC);
}

/* A run still reads its parameters, so they go when it ends. The call is misuse all the same. */
int
sheaf_clear_bindings(sheaf_stmt *stmt)
{
    int code = SHEAF_OK;

    if (!statement_is_valid(stmt))
        return SHEAF_MISUSE;
    connection_lock(stmt->connection);
    if (stmt->run.is_active) {
        stmt->run.clears_bindings = true;
        code = connection_leave(stmt->connection,
                                check_bindable(stmt, connection_enter(stmt->connection)));
    } else {
        statement_clear_bindings(stmt);
    }
    connection_unlock(stmt->connection);
    return code;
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
    if (name == NULL)
        return 0;
    for (int index = 1; index <= sheaf_bind_parameter_count(stmt); index++) {
        const char *candidate = sheaf_bind_parameter_name(stmt, index);

        if (candidate != NULL && strcmp(candidate, name) == 0)
            return index;
    }
    return 0;
}
