/* A statement's text, as it was given and with its parameters filled in. */
#include "engine/api/handle.h"
#include "exec/function/printf.h"

#include <stdlib.h>

const char *
sheaf_sql(sheaf_stmt *stmt)
{
    return statement_is_valid(stmt) ? stmt->sql : NULL;
}

/* From 1, as the parser numbered it: a bare ? gets one more than the highest before it. */
static uint32_t
parameter_number(const Statement *statement, Token token, uint32_t highest)
{
    const char *name = statement->sql + token.start;
    size_t length = (size_t)(token.end - token.start);

    if (name[0] == '?')
        return length == 1 ? highest + 1 : (uint32_t)strtoul(name + 1, NULL, 10);
    for (uint32_t i = 0; i < statement->nparameters; i++) {
        const char *known = statement->parameter_names[i];

        if (known != NULL && strncmp(known, name, length) == 0 && known[length] == '\0')
            return i + 1;
    }
    return 0;
}

static void
append_literal(Builder *out, Value value)
{
    if (value.type != TYPE_BLOB) {
        printf_append(out,
                      value.type == TYPE_INTEGER ? "%d"
                      : value.type == TYPE_REAL  ? "%!.15g"
                                                 : "%Q",
                      &value, 1);
        return;
    }
    builder_append_word(out, "x'");
    for (uint32_t i = 0; i < value.length; i++) {
        Value byte = value_integer((uint8_t)value.bytes[i]);

        printf_append(out, "%02x", &byte, 1);
    }
    builder_append_byte(out, '\'');
}

char *
sheaf_expanded_sql(sheaf_stmt *stmt)
{
    if (!statement_is_valid(stmt))
        return NULL;
    SqlText sql = {stmt->sql, SQL_MAX_BYTES};
    uint32_t highest = 0;
    int32_t ncopied = 0;
    Builder out;

    builder_init(&out, NULL);
    connection_lock(stmt->connection);
    for (Token token = token_next(sql, 0); token.kind != TOKEN_END;
         token = token_next(sql, token.end)) {
        uint32_t number =
            token.kind == TOKEN_PARAMETER ? parameter_number(stmt, token, highest) : 0;

        if (number == 0 || number > stmt->nparameters)
            continue;
        highest = MAX(highest, number);
        builder_append(&out, sql.bytes + ncopied, (size_t)(token.start - ncopied));
        append_literal(&out, stmt->bindings[number - 1].value);
        ncopied = token.end;
    }
    builder_append_word(&out, sql.bytes + ncopied);
    connection_unlock(stmt->connection);
    return builder_hand_over(&out);
}
