/* The outer values of a correlated subquery, as a relation. */
#include "engine/planner/rewrite/outer_values.h"

#include "engine/logical/condition.h"
#include "engine/logical/whole_numbers.h"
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

static bool
needs_angle(const OuterQuery *query, const Expr *value)
{
    return query->tells_zeros_apart && expr_may_be_real(value);
}

/*
 * Add the outer values, spelt as in `values`, and then the type of each that may mix numbers: 1 and
 * 1.0 are one group, though the subquery may tell them apart. So are 0.0 and -0.0, whose angles
 * differ.
 */
static Status
list_keys(const OuterQuery *query, const Expr *subquery, const Expr *const *values, Exprs *keys)
{
    MemoryContext *memory = query->memory;
    uint32_t count = nested_of(subquery)->outer.count;

    for (uint32_t i = 0; i < count; i++)
        TRY(exprs_add(memory, keys, values[i]));
    for (uint32_t i = 0; i < count; i++) {
        const Expr *args[] = {values[i], NULL};

        if (expr_may_mix_numbers(subquery->args[i]))
            TRY(exprs_add(memory, keys,
                          expr_call(memory, function_lookup("typeof"), (Exprs){args, 1})));
        if (needs_angle(query, subquery->args[i])) {
            TRY_ALLOC(args[1], expr_constant(memory, value_integer(-1)));
            TRY(exprs_add(memory, keys,
                          expr_call(memory, function_lookup("atan2"), (Exprs){args, 2})));
        }
    }
    return STATUS_OK;
}

Status
outer_values_create(const OuterQuery *query, const Expr *subquery, LogicalNode **values,
                    Exprs *keys)
{
    MemoryContext *memory = query->memory;
    Columns outer = nested_of(subquery)->outer;
    Exprs names = {0}, outside = {0}, filter = {0}, copied = {0};
    LogicalNode *copy;

    for (uint32_t i = 0; i < outer.count; i++)
        TRY(exprs_add(memory, &names, &outer.items[i]->expr));
    TRY(list_keys(query, subquery, names.items, keys));
    TRY(list_keys(query, subquery, subquery->args, &outside));
    TRY(copy_tree(memory, query->rows, &copy));
    TRY(copy_exprs(memory, query->conditions, &filter));
    TRY(copy_exprs(memory, outside, &copied));
    tree_forget_replacements(query->rows);
    TRY_ALLOC(*values, node_above(memory, NODE_AGGREGATE, node_filter(memory, copy, filter)));
    for (uint32_t i = 0; i < copied.count; i++) {
        const Expr *value = copied.items[i];
        const char *name = value->kind == EXPR_COLUMN ? value->column.name : "type";
        LogicalColumn *key;

        TRY_ALLOC(key, column_computed(memory, *values, name, value));
        key->is_key = true;
        TRY_ALLOC(keys->items[i], expr_compare(memory, COMPARE_IS, keys->items[i], &key->expr));
    }
    return STATUS_OK;
}

/* Grouping makes 0.0 of -0.0, and its angle brings the sign back. */
static const Expr *
with_sign_of_zero(MemoryContext *memory, const Expr *value, const Expr *angle)
{
    const Expr *zero = expr_constant(memory, value_real(-0.0));

    return expr_choice(memory,
                       expr_binary(memory, EXPR_AND,
                                   expr_compare(memory, COMPARE_EQUAL, value, zero),
                                   expr_compare(memory, COMPARE_LESS, angle, zero)),
                       zero, value);
}

Status
outer_values_spell(const OuterQuery *query, const Expr *subquery, Exprs keys, Exprs *values)
{
    uint32_t count = nested_of(subquery)->outer.count, next = count;

    for (uint32_t i = 0; i < count; i++) {
        const Expr *value = keys.items[i]->args[KEY_INNER];

        next += expr_may_mix_numbers(subquery->args[i]);
        if (needs_angle(query, subquery->args[i]))
            value = with_sign_of_zero(query->memory, value, keys.items[next++]->args[KEY_INNER]);
        TRY(exprs_add(query->memory, values, value));
    }
    return STATUS_OK;
}
