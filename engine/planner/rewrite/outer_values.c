/* The outer values of a correlated subquery, as a relation. */
#include "engine/planner/rewrite/outer_values.h"

#include "exec/function/function.h"

static bool
can_be_copied(const LogicalNode *node)
{
    bool is_plain = node->kind == NODE_SCAN || node_reads_source(node, SOURCE_REPEATABLE) ||
                    node->kind == NODE_VALUES || node->kind == NODE_STORED ||
                    node->kind == NODE_FILTER || node->kind == NODE_MAP ||
                    node->kind == NODE_JOIN || node->kind == NODE_APPEND;

    if (!is_plain || (node_traits(node) & NOT_REPEATABLE) != 0)
        return false;
    if (node->kind == NODE_STORED) /* With a second reader, an endless recursion would be stored. */
        return node->stored->root->kind != NODE_RECURSION;
    for (uint32_t i = 0; i < node->ninputs; i++)
        if (!can_be_copied(node->inputs[i]))
            return false;
    return true;
}

/* A filter on top need not be copied whole, since more rows do no harm. */
bool
outer_rows_can_be_copied(const LogicalNode *rows)
{
    return can_be_copied(rows->kind == NODE_FILTER ? rows->inputs[0] : rows);
}

/* Copy over the columns' replacements. What cannot be copied, a condition at most, is left out. */
static Status
copy_exprs(MemoryContext *memory, Exprs from, Exprs *to)
{
    for (uint32_t i = 0; i < from.count; i++) {
        const Expr *expr = from.items[i];

        if (expr_traits(expr) & NOT_REPEATABLE)
            continue;
        TRY(expr_substitute(memory, &expr));
        TRY(exprs_add(memory, to, expr));
    }
    return STATUS_OK;
}

/* Each column of the original is left with its copy as `replacement`. */
static Status
copy_tree(MemoryContext *memory, const LogicalNode *node, LogicalNode **result)
{
    LogicalNode *copy;

    TRY_ALLOC(copy, context_copy(memory, node, sizeof *node));
    *result = copy;
    copy->inputs = NULL;
    copy->ninputs = 0;
    copy->conditions = (Exprs){0};
    copy->columns = (Columns){0};
    for (uint32_t i = 0; i < node->ninputs; i++) {
        LogicalNode *input;

        TRY(copy_tree(memory, node->inputs[i], &input));
        TRY(node_add_input(memory, copy, input));
    }
    for (uint32_t i = 0; i < node->columns.count; i++) {
        LogicalColumn *original = node->columns.items[i], *column;

        TRY_ALLOC(column, context_copy(memory, original, sizeof *column));
        column->source = copy;
        column->inputs = (Exprs){0};
        TRY(copy_exprs(memory, original->inputs, &column->inputs));
        TRY(columns_add(memory, &copy->columns, column));
        original->replacement = &column->expr;
    }
    if (node->kind == NODE_STORED)
        TRY_APPEND(node->stored->readers, node->stored->nreaders, copy, memory);
    if (node->kind == NODE_SOURCE) {
        copy->read.arguments = (Exprs){0};
        TRY(copy_exprs(memory, node->read.arguments, &copy->read.arguments));
    }
    return copy_exprs(memory, node->conditions, &copy->conditions);
}

/* 1 and 1.0 are one group, though the subquery may tell them apart. An affinity admits only one. */
static bool
may_mix_numbers(const Expr *expr)
{
    const LogicalColumn *column = expr_is_local_column(expr) ? column_of(expr) : NULL;
    const Definition *table;

    if (column != NULL && column->source->kind == NODE_SOURCE) {
        const SourceColumn *described = &column->source->read.source->columns[column->index];

        return described->affinity <= AFFINITY_BLOB && (described->types & MAY_BE_REAL) != 0;
    }
    if (column == NULL || column->source->kind != NODE_SCAN)
        return true;
    table = column->source->scan.definition;
    return column->index < table->ncolumns &&
           table->columns[column->index].affinity == AFFINITY_BLOB;
}

/* The keys are the outer values, and then the type of each that may mix integers and REALs. */
static Status
list_outer_keys(MemoryContext *memory, const Expr *subquery, Exprs *outside)
{
    for (uint32_t i = 0; i < subquery->nargs; i++)
        TRY(exprs_add(memory, outside, subquery->args[i]));
    for (uint32_t i = 0; i < subquery->nargs; i++) {
        Expr *type;

        if (!may_mix_numbers(subquery->args[i]))
            continue;
        TRY_ALLOC(type, expr_unary(memory, EXPR_FUNCTION, subquery->args[i]));
        type->call.function = function_lookup("typeof");
        TRY(exprs_add(memory, outside, type));
    }
    return STATUS_OK;
}

Status
outer_values_create(MemoryContext *memory, const Expr *subquery, LogicalNode *rows,
                    Exprs conditions, LogicalNode **values, Exprs *outside)
{
    Columns outer = nested_of(subquery)->outer;
    Exprs filter = {0}, keys = {0};
    LogicalNode *copy;

    TRY(list_outer_keys(memory, subquery, outside));
    TRY(copy_tree(memory, rows, &copy));
    TRY(copy_exprs(memory, conditions, &filter));
    TRY(copy_exprs(memory, *outside, &keys));
    tree_forget_replacements(rows);
    TRY_ALLOC(*values, node_above(memory, NODE_AGGREGATE, node_filter(memory, copy, filter)));
    for (uint32_t i = 0; i < keys.count; i++) {
        LogicalColumn *key = i < outer.count ? outer.items[i] : column_new(memory, NULL, "type");

        TRY(columns_add(memory, &(*values)->columns, key));
        TRY(exprs_add(memory, &key->inputs, keys.items[i]));
        key->source = *values;
        key->is_key = true;
        if (keys.items[i]->kind == EXPR_COLUMN)
            key->expr.column.name = keys.items[i]->column.name;
    }
    return STATUS_OK;
}
