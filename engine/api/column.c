/* Reading the columns of a statement's current row. */
#include "engine/api/handle.h"

/* A column of the current row as text with a NUL. */
typedef struct ColumnText {
    char *bytes;
    uint32_t length;
    uint32_t capacity;
    uint64_t row_number; /* that it was made for */
    sheaf_value value;   /* for sheaf_column_value() */
} ColumnText;

int
sheaf_column_count(sheaf_stmt *stmt)
{
    return statement_is_valid(stmt) ? (int)stmt->compiled.ncolumns : 0;
}

int
sheaf_data_count(sheaf_stmt *stmt)
{
    return sheaf_stmt_busy(stmt) ? sheaf_column_count(stmt) : 0;
}

static ALWAYS_INLINE bool
has_column(const Statement *statement, int column)
{
    return statement_is_valid(statement) && (uint32_t)column < statement->compiled.ncolumns;
}

const char *
sheaf_column_name(sheaf_stmt *stmt, int column)
{
    return has_column(stmt, column) ? stmt->compiled.columns[column].name : NULL;
}

/* The type of a file's column may still be a guess. False if that is so, and reading it failed. */
static bool
confirm_types(Statement *statement)
{
    Connection *connection = statement->connection;
    int code = SHEAF_OK;

    connection_lock(connection);
    if (statement->compiled.select.awaits_confirmation && !statement->run.is_active) {
        Error *err = connection_enter(connection);

        connection_start_work(connection);
        Status status =
            statement->compiled.has_run
                ? FAIL(err, STATUS_ERROR, "the types are unknown, since the file could not be read")
                : select_confirm_types(statement, err);

        transaction_rest(connection);
        code = connection_leave(connection, status);
    }
    connection_unlock(connection);
    return code == SHEAF_OK;
}

const char *
sheaf_column_decltype(sheaf_stmt *stmt, int column)
{
    if (!has_column(stmt, column) || stmt->compiled.columns[column].declared_type == NULL)
        return NULL;
    return confirm_types(stmt) && has_column(stmt, column)
               ? stmt->compiled.columns[column].declared_type
               : NULL;
}

/* A run that is active is at a row, except while it calls a function of the program's. */
static bool
has_row(const Statement *statement)
{
    return statement->run.is_active && !statement->is_stepping;
}

/* Without such a column, or without a row, it is NULL and the connection says why. */
static Value
column_value(Statement *statement, int column)
{
    if (LIKELY(has_column(statement, column) && has_row(statement)))
        return statement_column(statement, (uint32_t)column);
    if (statement_is_valid(statement))
        connection_fail(statement->connection, STATUS_RANGE, "column index out of range");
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
column_to_text(Statement *statement, int column, Value value, ColumnText **result)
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
static ColumnText *
column_text(Statement *statement, int column, Value value)
{
    ColumnText *text;

    if (value.type == TYPE_NULL)
        return NULL;
    Status status = column_to_text(statement, column, value, &text);

    if (status == STATUS_OK)
        return text;
    statement->last_failure = status;
    connection_fail(statement->connection, status, "");
    error_clear(&statement->last_error);
    return NULL;
}

const unsigned char *
sheaf_column_text(sheaf_stmt *stmt, int column)
{
    ColumnText *text = column_text(stmt, column, column_value(stmt, column));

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
    ColumnText *text = column_text(stmt, column, value);

    return text != NULL ? (int)text->length : 0;
}

sheaf_value *
sheaf_column_value(sheaf_stmt *stmt, int column)
{
    static const sheaf_value NULL_VALUE = {.value.type = TYPE_NULL}; /* no call changes a NULL */
    Value value = column_value(stmt, column);
    ColumnText *text = column_text(stmt, column, value);

    if (text == NULL)
        return (sheaf_value *)&NULL_VALUE;
    text->value = (sheaf_value){.value = value, .text = text->bytes};
    return &text->value;
}
