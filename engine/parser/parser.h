/* From SQL text to a syntax tree. */
#pragma once

#include "engine/parser/ast.h"
#include "engine/parser/tokenizer.h"
#include "shm/context.h"

/*
 * Parse the first statement of `sql` into `context`. *statement is NULL if there is none. *end is
 * where the next one starts, after a failure too. The work does not depend on what follows.
 */
Status parse_sql(MemoryContext *context, SqlText sql, AstStatement **statement, int32_t *end,
                 Error *err);
