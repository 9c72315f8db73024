/* Comparing syntax trees, and making those that nobody typed, as for the query of an UPDATE. */
#include "engine/parser/ast.h"

#include "engine/parser/name.h"

static bool
nodes_match(const AstExpr *a, const AstExpr *b)
{
    switch (a->kind) {
    case AST_LITERAL:
        return a->literal.type == b->literal.type &&
               value_compare(a->literal, b->literal, COLLATE_BINARY) == 0;
    case AST_PARAMETER:
        return a->parameter == b->parameter;
    case AST_COLUMN:
        return name_equal(a->column.name, b->column.name);
    case AST_ARITHMETIC:
        return a->arithmetic == b->arithmetic;
    case AST_CASE:
        return a->branches.has_base == b->branches.has_base;
    case AST_CAST:
        return a->affinity == b->affinity;
    case AST_COLLATE:
        return a->collation == b->collation;
    case AST_CALL:
        return name_equal(a->call->name, b->call->name);
    default:
        return !ast_is_subquery(a);
    }
}

bool
ast_exprs_match(const AstExpr *a, const AstExpr *b)
{
    if (a->kind != b->kind || a->nargs != b->nargs || !nodes_match(a, b))
        return false;
    for (uint32_t i = 0; i < a->nargs; i++)
        if (!ast_exprs_match(a->args[i], b->args[i]))
            return false;
    return true;
}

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

Status
ast_select_columns(MemoryContext *context, AstSource source, AstNames names, AstSelect **select)
{
    AstResultColumns columns = {0};

    for (uint32_t i = 0; i < names.count; i++) {
        AstName name = names.items[i];
        AstResultColumn column = {.offset = name.offset};

        TRY_ALLOC(column.source, context_copy_text(context, name.text, strlen(name.text)));
        TRY_ALLOC(column.expr, ast_new_expr(context, AST_COLUMN, name.offset, 0));
        column.expr->column = (AstColumnName){.name = column.source, .quoted = true};
        TRY_APPEND(columns.items, columns.count, column, context);
    }
    TRY(ast_select_all(context, source, select));
    if (columns.count > 0)
        (*select)->terms[0].columns = columns;
    return STATUS_OK;
}

Status
ast_add_result(MemoryContext *context, AstResultColumns *columns, AstExpr *expr)
{
    if (expr == NULL)
        return STATUS_OK;
    AstResultColumn column = {.expr = expr, .source = "", .offset = expr->offset};

    TRY_APPEND(columns->items, columns->count, column, context);
    return STATUS_OK;
}

const char *
object_kind_name(ObjectKind kind)
{
    static const char NAMES[][6] = {"table", "view", "index"};

    return NAMES[kind];
}

bool
collation_find(const char *name, Collation *collation)
{
    static const char NAMES[][7] = {"BINARY", "NOCASE", "RTRIM"};

    for (*collation = COLLATE_BINARY; *collation < LENGTH_OF(NAMES); ++*collation)
        if (name_equal(name, NAMES[*collation]))
            return true;
    return false;
}
