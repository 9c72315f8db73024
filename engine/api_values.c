/* The calls of sheaf.h that pass values: parameters in, and columns out. */
#include "engine/statement/statement.h"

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

    if (statement != NULL) {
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
    if (stmt == NULL)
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
    return stmt != NULL ? (int)stmt->nparameters : 0;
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

int
sheaf_column_count(sheaf_stmt *stmt)
{
    return stmt != NULL ? (int)stmt->compiled.ncolumns : 0;
}

static bool
has_column(const Statement *statement, int column)
{
    return statement != NULL && (uint32_t)column < statement->compiled.ncolumns;
}

const char *
sheaf_column_name(sheaf_stmt *stmt, int column)
{
    return has_column(stmt, column) ? stmt->compiled.columns[column].name : NULL;
}

const char *
sheaf_column_decltype(sheaf_stmt *stmt, int column)
{
    return has_column(stmt, column) ? stmt->compiled.columns[column].declared_type : NULL;
}

/* Without such a column, or without a row, it is NULL and the connection says why. */
static Value
column_value(Statement *statement, int column)
{
    if (LIKELY(has_column(statement, column) && statement->run.is_active))
        return statement_column(statement, (uint32_t)column);
    if (statement != NULL)
        connection_leave(statement->connection, FAIL(&statement->connection->error, STATUS_RANGE,
                                                     "column index out of range"));
    return value_null();
}

int
sheaf_column_type(sheaf_stmt *stmt, int column)
{
    return (int)column_value(stmt, column).type;
}

int
sheaf_column_int(sheaf_stmt *stmt, int column)
{
    return (int)sheaf_column_int64(stmt, column);
}

sheaf_int64
sheaf_column_int64(sheaf_stmt *stmt, int column)
{
    return value_to_integer(column_value(stmt, column));
}

double
sheaf_column_double(sheaf_stmt *stmt, int column)
{
    return value_to_real(column_value(stmt, column));
}

/* Text in a vector has no NUL, so each column has a buffer that its rows reuse. */
static Status
column_to_text(Statement *statement, int column, Value value, const ColumnText **result)
{
    Run *run = &statement->run;
    NumberText room;

    if (run->text_memory == NULL)
        TRY_ALLOC(run->text_memory, context_create(run->query.memory, CONTEXT_ASET, "row text"));
    if (run->texts == NULL)
        TRY_NEW_ARRAY(run->texts, statement->compiled.ncolumns, run->text_memory);
    ColumnText *text = &run->texts[column];

    *result = text;
    if (text->row_number == run->row_number)
        return STATUS_OK;
    value = value_to_text(value, &room);
    if (value.length >= text->capacity) {
        uint32_t capacity = value.length + MIN(value.length, KIB) + sizeof room;
        char *bytes;

        TRY_NEW_DIRTY(bytes, capacity, run->text_memory);
        context_free(run->text_memory, text->bytes, text->capacity);
        text->bytes = bytes;
        text->capacity = capacity;
    }
    memcpy(text->bytes, value.bytes, value.length);
    text->bytes[value.length] = '\0';
    text->length = value.length;
    text->row_number = run->row_number;
    return STATUS_OK;
}

/* NULL for a NULL, and when memory runs out; then the next step fails too. */
static const ColumnText *
column_text(Statement *statement, int column, Value value)
{
    const ColumnText *text;

    if (value.type == TYPE_NULL)
        return NULL;
    Status status = column_to_text(statement, column, value, &text);

    if (status == STATUS_OK)
        return text;
    statement->last_failure = status;
    connection_leave(statement->connection, status);
    return NULL;
}

const unsigned char *
sheaf_column_text(sheaf_stmt *stmt, int column)
{
    const ColumnText *text = column_text(stmt, column, column_value(stmt, column));

    return text != NULL ? (const unsigned char *)text->bytes : NULL;
}

const void *
sheaf_column_blob(sheaf_stmt *stmt, int column)
{
    Value value = column_value(stmt, column);

    if (value_has_bytes(value))
        return value.length > 0 ? value.bytes : NULL;
    return sheaf_column_text(stmt, column);
}

int
sheaf_column_bytes(sheaf_stmt *stmt, int column)
{
    Value value = column_value(stmt, column);

    if (value_has_bytes(value))
        return (int)value.length;
    const ColumnText *text = column_text(stmt, column, value);

    return text != NULL ? (int)text->length : 0;
}
