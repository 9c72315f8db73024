/* What to write in place of the habits of PostgreSQL and DuckDB that SQLite's dialect lacks. */
#pragma once

#include "engine/parser/tokenizer.h"
#include "shm/base/status.h"

/* If the error points at such a habit in `sql`, add the advice to its message. */
void advice_add(SqlText sql, Error *err);
