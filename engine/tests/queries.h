/* Running SQL in a test, which fails with the statement and its error. */
#pragma once

#include "shm/tests/testing.h"

#include "sheaf.h"

#include <stdio.h>
#include <stdlib.h>

PRINTF_LIKE(2)
static inline void
run(sheaf *db, const char *format, ...)
{
    char sql[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(sql, sizeof sql, format, args);
    va_end(args);
    if (sheaf_exec(db, sql, NULL, NULL, NULL) != SHEAF_OK)
        fail_msg("%s: %s", sql, sheaf_errmsg(db));
}

static inline sheaf_stmt *
prepare(sheaf *db, const char *sql)
{
    sheaf_stmt *stmt;

    if (sheaf_prepare(db, sql, -1, &stmt, NULL) != SHEAF_OK)
        fail_msg("%s: %s", sql, sheaf_errmsg(db));
    return stmt;
}
