/* Binding calls: which kind of function a name is, and the scalar ones. */
#include "engine/binder/binder.h"

#include "engine/binder/json_subtype.h"
#include "exec/aggregate/functions/aggregate_function.h"
#include "exec/function/function.h"
#include "exec/source/registry.h"
#include "exec/window/window_function.h"

/* A function that the binder expands itself, as one that does not evaluate every argument must be.
 */
typedef struct SpecialForm {
    const char *name;
    uint16_t min_args, max_args;
    Status (*bind)(QueryBlock *block, const AstExpr *syntax, Operand *result);
    bool is_aggregate;
} SpecialForm;

/* *collation becomes that of the first argument which has one. */
static Status
bind_arguments(QueryBlock *block, const AstExpr *syntax, Expr *expr, Operand *result,
               Collation *collation)
{
    bool has_collation = false;

    *collation = COLLATE_BINARY;
    for (uint32_t i = 0; i < syntax->nargs; i++) {
        Operand argument;

        TRY(bind_expr(block, syntax->args[i], &argument));
        operand_inherit_collation(result, &argument);
        if (!has_collation)
            *collation = argument.collation;
        has_collation |= argument.strength != COLLATION_ABSENT;
        expr->args[i] = argument.expr;
    }
    result->expr = expr;
    return STATUS_OK;
}

/*
 * The angle of (-0.0, -1) is -pi, and -0.0 to the power of -1 is -Inf. A function of the program's
 * may do anything, whatever its name.
 */
static bool
tells_zeros_apart(const Expr *call)
{
    const char *name = call->call.function->name;

    if (call->call.function->is_from_host)
        return true;
    if (strcmp(name, "pow") == 0 || strcmp(name, "power") == 0)
        return !expr_is_integer(call->args[1]) || call->args[1]->constant.integer < 0;
    return strcmp(name, "atan2") == 0;
}

static Status
bind_scalar(QueryBlock *block, const ScalarFunction *function, const AstExpr *syntax,
            Operand *result)
{
    Collation collation;
    Expr *expr;

    TRY_ALLOC(expr, expr_new(block->binder->memory, EXPR_FUNCTION, syntax->nargs));
    TRY(bind_arguments(block, syntax, expr, result, &collation));
    expr->call.function = function;
    expr->call.collation = function->uses_collation ? collation : COLLATE_BINARY;
    block->binder->nvolatile += function->is_volatile;
    block->binder->tells_zeros_apart |= tells_zeros_apart(expr);
    return bind_json_scalar_arguments(block, expr);
}

/* An operator that is evaluated as a function. */
Status
bind_function(QueryBlock *block, const char *name, const AstExpr *syntax, Operand *result)
{
    return bind_scalar(block, function_lookup(name), syntax, result);
}

static Status
bind_coalesce(QueryBlock *block, const AstExpr *syntax, Operand *result)
{
    Collation collation;
    Expr *expr;

    TRY_ALLOC(expr, expr_new(block->binder->memory, EXPR_COALESCE, syntax->nargs));
    return bind_arguments(block, syntax, expr, result, &collation);
}

static Status
bind_iif(QueryBlock *block, const AstExpr *syntax, Operand *result)
{
    Collation collation;
    Expr *expr;

    TRY_ALLOC(expr, expr_new(block->binder->memory, EXPR_CASE, syntax->nargs | 1));
    if (syntax->nargs % 2 == 0)
        TRY_ALLOC(expr->args[syntax->nargs], expr_constant(block->binder->memory, value_null()));
    return bind_arguments(block, syntax, expr, result, &collation);
}

static Status
bind_likelihood(QueryBlock *block, const AstExpr *syntax, Operand *result)
{
    const AstExpr *chance = syntax->args[syntax->nargs - 1];
    Operand argument;

    if (syntax->nargs == 2 && (chance->kind != AST_LITERAL || chance->literal.type != TYPE_REAL ||
                               chance->literal.real < 0 || chance->literal.real > 1))
        return BIND_FAIL(block, chance->offset,
                         "second argument to likelihood() must be a constant between 0.0 and 1.0");
    TRY(bind_expr(block, syntax->args[0], &argument));
    operand_inherit_collation(result, &argument);
    result->expr = argument.expr;
    return STATUS_OK;
}

/* The table is loaded as the statement starts. The result is its size in PostgreSQL's pages. */
static Status
bind_prewarm(QueryBlock *block, const AstExpr *syntax, Operand *result)
{
    Binder *binder = block->binder;
    const AstExpr *argument = syntax->args[0];
    AstObjectName name = {.offset = argument->offset};
    const CatalogEntry *entry;
    uint32_t slot;

    if (binder->request == NULL)
        return BIND_FAIL(block, syntax->offset, "pg_prewarm() prohibited in %s", binder->place);
    if (argument->kind != AST_LITERAL || argument->literal.type != TYPE_TEXT)
        return BIND_FAIL(block, argument->offset, "pg_prewarm() takes a table's name in quotes");
    TRY_ALLOC(name.text,
              context_copy_text(binder->memory, argument->literal.bytes, argument->literal.length));
    TRY(catalog_find_relation(binder->request->catalog, name, &entry, binder->err));
    if (entry->definition->kind == OBJECT_VIEW)
        return BIND_FAIL(block, argument->offset, "%s is a view, not a table", name.text);
    if (entry->definition->listed != NULL)
        return BIND_FAIL(block, argument->offset,
                         "%s is in a SQLite file, whose columns are kept as queries read them",
                         name.text);
    TRY(binder_need_table(binder,
                          (TableSlot){entry->definition,
                                      catalog_position(binder->request->catalog, entry),
                                      .prewarm = true},
                          &slot));
    TRY_ALLOC(result->expr,
              expr_constant(binder->memory, value_integer((int64_t)divide_up(
                                                table_size_bytes(entry->data), 8 * KIB))));
    return STATUS_OK;
}

/* count_if(x) is count(*) FILTER (WHERE x). */
static Status
bind_count_if(QueryBlock *block, const AstExpr *syntax, Operand *result)
{
    MemoryContext *memory = block->binder->memory;
    AstExpr *count, *filter = syntax->args[0];
    AstCall *call;

    if (syntax->call->distinct)
        return BIND_FAIL(block, syntax->offset, "count_if() does not take DISTINCT");
    if (syntax->call->filter != NULL) {
        TRY_ALLOC(filter, ast_new_expr(memory, AST_AND, syntax->offset, 2));
        filter->args[0] = syntax->call->filter;
        filter->args[1] = syntax->args[0];
    }
    TRY_NEW(call, memory);
    *call = (AstCall){"count", .is_built_in = true, .filter = filter, .over = syntax->call->over};
    TRY_ALLOC(count, ast_new_expr(memory, AST_CALL, syntax->offset, 0));
    count->call = call;
    return bind_call(block, count, result);
}

static const SpecialForm special_forms[] = {
    {"coalesce", 2, ANY_ARGUMENT_COUNT, .bind = bind_coalesce},
    {"ifnull", 2, 2, .bind = bind_coalesce},
    {"iif", 2, ANY_ARGUMENT_COUNT, .bind = bind_iif},
    {"if", 2, ANY_ARGUMENT_COUNT, .bind = bind_iif},
    {"likely", 1, 1, .bind = bind_likelihood},
    {"unlikely", 1, 1, .bind = bind_likelihood},
    {"likelihood", 2, 2, .bind = bind_likelihood},
    {"count_if", 1, 1, .bind = bind_count_if, .is_aggregate = true},
    {"grouping", 1, ANY_ARGUMENT_COUNT, .bind = bind_grouping, .is_aggregate = true},
    {"pg_prewarm", 1, 1, .bind = bind_prewarm},
};

static const SpecialForm *
special_form_lookup(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(special_forms); i++)
        if (name_equal(special_forms[i].name, name))
            return &special_forms[i];
    return NULL;
}

static const char *
form_name_at(uint32_t index, bool is_aggregate)
{
    for (size_t i = 0; i < LENGTH_OF(special_forms); i++)
        if (special_forms[i].is_aggregate == is_aggregate && index-- == 0)
            return special_forms[i].name;
    return NULL;
}

const char *
special_form_name_at(uint32_t index)
{
    return form_name_at(index, false);
}

const char *
aggregate_form_name_at(uint32_t index)
{
    return form_name_at(index, true);
}

static void
offer_names(Suggestion *suggestion, const char *(*name_at)(uint32_t))
{
    for (uint32_t i = 0; name_at(i) != NULL; i++)
        suggestion_offer(suggestion, name_at(i));
}

static Status
fail_unknown_function(QueryBlock *block, const AstExpr *syntax)
{
    const char *name = syntax->call->name;
    Suggestion suggestion = {.typed = name};

    if (name_starts_with(name, "jsonb"))
        return BIND_FAIL(block, syntax->offset, "JSONB is not supported: use json%s(), on text",
                         name + strlen("jsonb"));
    if (is_single_column_function(name))
        return BIND_FAIL(block, syntax->offset,
                         "%s() must stand in FROM, or alone in a SELECT without FROM",
                         table_function_find(name)->name);
    offer_names(&suggestion, function_name_at);
    offer_names(&suggestion, aggregate_function_name_at);
    offer_names(&suggestion, window_function_name_at);
    offer_names(&suggestion, special_form_name_at);
    offer_names(&suggestion, aggregate_form_name_at);
    return BIND_FAIL(block, syntax->offset, "no such function: %s%s", name,
                     suggestion_hint(&suggestion));
}

Status
check_scalar_syntax(QueryBlock *block, const AstExpr *syntax)
{
    const AstCall *call = syntax->call;

    if (call->over != NULL)
        return BIND_FAIL(block, syntax->offset, "%s() may not be used as a window function",
                         call->name);
    if (call->filter != NULL || call->order_by.count > 0)
        return BIND_FAIL(block, syntax->offset, "%s may not be used with non-aggregate %s()",
                         call->filter != NULL ? "FILTER" : "ORDER BY", call->name);
    return STATUS_OK;
}

/* One that takes exactly so many arguments comes before one that takes any number. */
static const HostFunction *
find_host_function(const HostFunctions *host, const char *name, uint32_t nargs, bool *has_name)
{
    const HostFunction *found = NULL;

    *has_name = false;
    for (const HostFunction *each = host->newest; each != NULL; each = each->older) {
        if (each->kind == HOST_REMOVED || !name_equal(each->scalar.name, name))
            continue;
        *has_name = true;
        if (each->nargs == (int)nargs)
            return each;
        if (each->nargs < 0 && nargs <= MAX_HOST_ARGUMENTS)
            found = each;
    }
    return found;
}

bool
call_is_to_host(const Binder *binder, const AstExpr *syntax)
{
    bool has_name;

    return find_host_function(binder->host, syntax->call->name, syntax->nargs, &has_name) != NULL;
}

static Status
bind_host_call(QueryBlock *block, const HostFunction *function, const AstExpr *syntax,
               Operand *result)
{
    Binder *binder = block->binder;
    const AstCall *call = syntax->call;
    bool is_in_schema = binder->request == NULL || binder->view_schema != NULL;

    if (function->is_direct_only && is_in_schema)
        return BIND_FAIL(block, syntax->offset, "unsafe use of %s()", call->name);
    binder->host->is_any_called = true;
    if (!function->is_thread_safe)
        binder->host->needs_calling_thread = true;
    if (function->kind == HOST_SCALAR || call->over != NULL) {
        TRY(check_scalar_syntax(block, syntax));
        return bind_scalar(block, &function->scalar, syntax, result);
    }
    /* Only the host knows its result for no rows, so a subquery around it may not become a join. */
    binder->nvolatile++;
    return bind_aggregate(block, syntax,
                          (LogicalCall){.aggregate = &function->aggregate.function,
                                        .syntax = call,
                                        .nargs = syntax->nargs},
                          result);
}

Status
bind_call(QueryBlock *block, const AstExpr *syntax, Operand *result)
{
    const char *name = syntax->call->name;
    uint32_t nargs = syntax->nargs;
    LogicalCall call = {aggregate_function_lookup(name), .syntax = syntax->call, .nargs = nargs};
    bool host_has_name;
    const HostFunction *host = find_host_function(block->binder->host, name, nargs, &host_has_name);
    const ScalarFunction *scalar;
    const SpecialForm *form;

    if (host != NULL && !syntax->call->is_built_in)
        return bind_host_call(block, host, syntax, result);
    if (call.aggregate != NULL && aggregate_function_takes(call.aggregate, nargs))
        return (syntax->call->over != NULL ? bind_window : bind_aggregate)(block, syntax, call,
                                                                           result);
    form = special_form_lookup(name);
    if (form != NULL && nargs >= form->min_args && nargs <= form->max_args) {
        if (!form->is_aggregate)
            TRY(check_scalar_syntax(block, syntax));
        return form->bind(block, syntax, result);
    }
    scalar = function_lookup(name);
    if (scalar != NULL && nargs >= scalar->min_args && nargs <= scalar->max_args) {
        TRY(check_scalar_syntax(block, syntax));
        return bind_scalar(block, scalar, syntax, result);
    }
    call.window = window_function_lookup(name);
    if (call.window != NULL && window_function_takes(call.window, nargs))
        return bind_window(block, syntax, call, result);
    if (call.aggregate == NULL && call.window == NULL && form == NULL && scalar == NULL &&
        !host_has_name)
        return fail_unknown_function(block, syntax);
    return BIND_FAIL(block, syntax->offset, "wrong number of arguments to function %s()", name);
}
