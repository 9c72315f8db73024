/*
 * What is particular to a table function with the trait SOURCE_SINGLE_COLUMN, as generate_series()
 * has. It gives numbers in one column, `value`. As in PostgreSQL, it may stand alone in a select
 * list, and its column answers to the alias (names.c). As in SQLite, bounds on it are numbers.
 */
#include "engine/binder/binder.h"

#include "exec/source/registry.h"

bool
is_single_column_function(const char *name)
{
    const SourceMethods *methods = table_function_find(name);

    return methods != NULL && (methods->traits & SOURCE_SINGLE_COLUMN) != 0;
}

static bool
selects_function(const AstTerm *term)
{
    const AstExpr *expr = term->columns.items[0].expr;

    return term->from.count == 0 && term->columns.count == 1 && expr != NULL &&
           expr->kind == AST_CALL && is_single_column_function(expr->call->name) &&
           expr->call->over == NULL && expr->call->filter == NULL;
}

/* SELECT generate_series(1, 9) is SELECT value AS generate_series FROM generate_series(1, 9). */
Status
move_function_to_from(MemoryContext *memory, const AstTerm **term)
{
    struct {
        AstTerm term;
        AstSource source;
        AstResultColumn column;
        AstExpr value;
    } * moved;
    const AstExpr *call = (*term)->columns.items[0].expr;

    if (!selects_function(*term))
        return STATUS_OK;
    TRY_NEW(moved, memory);
    moved->value = (AstExpr){AST_COLUMN, call->offset, .column.name = "value"};
    moved->source = (AstSource){AST_SOURCE_FUNCTION,
                                call->offset,
                                {.text = call->call->name},
                                .args = {call->args, call->nargs}};
    moved->column = (*term)->columns.items[0];
    moved->column.expr = &moved->value;
    if (moved->column.alias == NULL)
        moved->column.alias = table_function_find(call->call->name)->name;
    moved->term = **term;
    moved->term.from = (AstSources){&moved->source, 1};
    moved->term.columns.items = &moved->column;
    *term = &moved->term;
    return STATUS_OK;
}

/* Whether it is the bare column of a series whose rows no outer join pads with NULLs. */
static bool
is_function_column(QueryBlock *block, AstSources from, const AstExpr *syntax)
{
    const FromField *field =
        syntax->kind == AST_COLUMN ? block_find_field(block, &syntax->column) : NULL;

    if (field == NULL || !field->is_single_column ||
        from.items[field->source].kind != AST_SOURCE_FUNCTION)
        return false;
    for (uint32_t i = field->source + 1; i < from.count; i++)
        if (keeps_right_rows(from.items[i].join))
            return false;
    return from.items[field->source].join == AST_JOIN_INNER;
}

static bool
is_constant(const AstExpr *syntax)
{
    for (uint32_t i = 0; i < syntax->nargs; i++)
        if (!is_constant(syntax->args[i]))
            return false;
    return syntax->kind != AST_COLUMN && !ast_is_subquery(syntax);
}

static bool
is_bound(const AstExpr *syntax)
{
    return syntax->kind == AST_EQUAL || syntax->kind == AST_BETWEEN ||
           syntax->kind == AST_IN_LIST ||
           (syntax->kind >= AST_LESS && syntax->kind <= AST_GREATER_EQUAL);
}

/* Which operand of the condition is a series' column that only constants bound; or -1. */
static int
bounded_operand(QueryBlock *block, AstSources from, const AstExpr *condition)
{
    if (!is_bound(condition))
        return -1;

    bool may_be_flipped = condition->kind != AST_BETWEEN && condition->kind != AST_IN_LIST;
    int at = may_be_flipped && is_constant(condition->args[0]);

    for (uint32_t i = 0; i < condition->nargs; i++)
        if ((int)i != at && !is_constant(condition->args[i]))
            return -1;
    return is_function_column(block, from, condition->args[at]) ? at : -1;
}

/*
 * The column has no affinity, yet in SQLite WHERE value <= '3' holds for three rows: its planner
 * hands the bounds in WHERE to the series, which reads them as numbers.
 */
Status
read_bounds_as_numbers(QueryBlock *block, AstSources from, const AstExpr **where)
{
    MemoryContext *memory = block->binder->memory;
    const AstExpr *condition = *where;
    int column = bounded_operand(block, from, condition);
    AstExpr *copy;

    if (column < 0 && condition->kind != AST_AND)
        return STATUS_OK;
    TRY_ALLOC(copy, ast_new_expr(memory, condition->kind, condition->offset, condition->nargs));
    for (uint32_t i = 0; i < condition->nargs; i++) {
        const AstExpr *operand = condition->args[i];
        AstExpr *cast;

        if (condition->kind == AST_AND) {
            TRY(read_bounds_as_numbers(block, from, &operand));
        } else if ((int)i != column &&
                   (operand->kind != AST_LITERAL || value_has_bytes(operand->literal))) {
            TRY_ALLOC(cast, ast_new_expr(memory, AST_CAST, operand->offset, 1));
            cast->affinity = AFFINITY_NUMERIC;
            cast->args[0] = condition->args[i];
            operand = cast;
        }
        copy->args[i] = (AstExpr *)operand;
    }
    *where = copy;
    return STATUS_OK;
}
