/* From SQL text to a syntax tree; and the making of trees that nobody typed. */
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

/* A node with room for its operands, or NULL without memory. */
AstExpr *ast_new_expr(MemoryContext *context, AstExprKind kind, int32_t offset, uint32_t nargs);

/* SELECT * FROM source. */
Status ast_select_all(MemoryContext *context, AstSource source, AstSelect **select);
