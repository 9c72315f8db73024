/* What counts as a failure of a random statement, for sql-fuzz and sql-soak alike. */
#pragma once

#include "repl/check/oracle.h"

/* SQLite leaves a statement unchecked after this many. */
#define MAX_SQLITE_STEPS 3000000

typedef enum Ruling {
    RULING_AGREED,
    RULING_REFUSED, /* by both engines */
    RULING_UNCHECKED,
    RULING_FAILED, /* and the report says how */
    NRULINGS,
} Ruling;

Ruling judge_answer(Oracle *oracle, const char *sql, const Answer *ours, Buffer *report);
