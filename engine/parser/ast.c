/* Making syntax trees that nobody typed, as UPDATE and COPY do for their queries. */
#include "engine/parser/ast.h"

AstExpr *
ast_new_expr(MemoryContext *context, AstExprKind kind, int32_t offset, uint32_t nargs)
{
    AstExpr *expr = context_alloc(context, sizeof *expr + nargs * sizeof *expr->args);

    if (expr != NULL)
        *expr = (AstExpr){kind, offset, .height = 1, .nargs = nargs, .args = (void *)(expr + 1)};
    return expr;
}

Status
ast_select_all(MemoryContext *context, AstSource source, AstSelect **select)
{
    struct {
        AstSelect select;
        AstTerm term;
        AstResultColumn star;
        AstSource source;
    } * all;

    TRY_NEW(all, context);
    all->source = source;
    all->star.offset = source.offset;
    all->term =
        (AstTerm){.offset = source.offset, .columns = {&all->star, 1}, .from = {&all->source, 1}};
    all->select = (AstSelect){source.offset, AST_SELECT_HEIGHT, .terms = &all->term, .nterms = 1};
    *select = &all->select;
    return STATUS_OK;
}

const char *
object_kind_name(ObjectKind kind)
{
    static const char NAMES[][6] = {"table", "view", "index"};

    return NAMES[kind];
}
