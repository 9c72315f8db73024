/* Reading a sheaf_value, and setting the result of a function. */
#include "engine/api/value.h"

#include "engine/connection.h"

int
sheaf_value_type(sheaf_value *value)
{
    return (int)value->value.type;
}

int
sheaf_value_numeric_type(sheaf_value *value)
{
    Value number;

    if (value->value.type == TYPE_TEXT &&
        number_parse(value->value.bytes, value->value.length, &number) &&
        sheaf_value_text(value) != NULL)
        value->value = number;
    return sheaf_value_type(value);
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

        value->text = context_copy_text(value->context->call.memory, text.bytes, text.length);
        if (value->text == NULL)
            sheaf_result_error_nomem(value->context);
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

    if (value_has_bytes(value->value))
        return (int)value->value.length;
    if (value->text != NULL)
        return (int)strlen(value->text);
    return value->value.type == TYPE_NULL ? 0 : (int)value_to_text(value->value, &room).length;
}

/* The copy is one allocation, with its text behind it. */
sheaf_value *
sheaf_value_dup(const sheaf_value *value)
{
    NumberText room;

    if (value == NULL)
        return NULL;
    bool is_null = value->value.type == TYPE_NULL;
    Value text = is_null ? value_text("", 0) : value_to_text(value->value, &room);
    sheaf_value *copy = sheaf_malloc64(sizeof *copy + text.length + 1);

    if (copy == NULL)
        return NULL;
    char *bytes = memcpy(copy + 1, text.bytes, text.length);

    bytes[text.length] = '\0';
    *copy = (sheaf_value){.value = value->value, .text = is_null ? NULL : bytes};
    if (value_has_bytes(copy->value))
        copy->value.bytes = bytes;
    return copy;
}

void
sheaf_value_free(sheaf_value *value)
{
    sheaf_free(value);
}

void
sheaf_result_null(sheaf_context *context)
{
    context->result = value_null();
}

void
sheaf_result_int(sheaf_context *context, int value)
{
    sheaf_result_int64(context, value);
}

void
sheaf_result_int64(sheaf_context *context, sheaf_int64 value)
{
    context->result = value_integer(value);
}

void
sheaf_result_double(sheaf_context *context, double value)
{
    context->result = value_real(value);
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
        context->status = function_allocate(&context->call, type, length, &copy, &context->result);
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
sheaf_result_value(sheaf_context *context, sheaf_value *value)
{
    Value given = value->value;

    if (value_has_bytes(given))
        return_bytes(context, given.type, given.bytes, given.length, SHEAF_STATIC);
    else
        context->result = given;
}

/* Once memory has run out, that is the cause, whatever the function makes of it. */
void
sheaf_result_error(sheaf_context *context, const char *message, int nbytes)
{
    if (context->status != STATUS_NO_MEMORY)
        context->status =
            FAIL(context->call.err, STATUS_ERROR, "%.*s", message != NULL ? nbytes : -1,
                 message != NULL ? message : "error in a user function");
}

/* sheaf_step() returns the code, so it must not be one that means success. */
void
sheaf_result_error_code(sheaf_context *context, int code)
{
    bool is_failure = primary_code(code) != SHEAF_OK && primary_code(code) < SHEAF_ROW;

    if (code == SHEAF_OK)
        return;
    if (context->status == STATUS_OK)
        sheaf_result_error(context, sheaf_errstr(code), -1);
    context->status = is_failure ? (Status)code : STATUS_ERROR;
}

void
sheaf_result_error_nomem(sheaf_context *context)
{
    sheaf_result_error_code(context, SHEAF_NOMEM);
}

void
sheaf_result_error_toobig(sheaf_context *context)
{
    sheaf_result_error_code(context, SHEAF_TOOBIG);
}
