/* The one check that every call of sheaf.h makes of the handle that it was given. */
#pragma once

#include "engine/api/value.h"
#include "engine/statement/statement.h"

#define INHERITED_MESSAGE "the connection was opened before fork(): open another in this process"

/* A call on an invalid handle touches nothing, and gives SHEAF_MISUSE or an empty answer. */
static ALWAYS_INLINE bool
connection_is_valid(const Connection *connection)
{
    return connection != NULL && !database_is_inherited(connection->database);
}

static ALWAYS_INLINE bool
statement_is_valid(const Statement *statement)
{
    return statement != NULL && connection_is_valid(statement->connection);
}
