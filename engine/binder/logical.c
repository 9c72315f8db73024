/* Making and walking the nodes of the logical tree. */
#include "engine/binder/logical.h"

#include "engine/binder/expression.h"

Status
exprs_add(MemoryContext *memory, Exprs *exprs, const Expr *expr)
{
    if (expr == NULL)
        return STATUS_NO_MEMORY;
    TRY_APPEND(exprs->items, exprs->count, expr, memory);
    return STATUS_OK;
}

Status
columns_add(MemoryContext *memory, Columns *columns, Column *column)
{
    if (column == NULL)
        return STATUS_NO_MEMORY;
    TRY_APPEND(columns->items, columns->count, column, memory);
    return STATUS_OK;
}

Node *
node_leaf(MemoryContext *memory, NodeKind kind)
{
    Node *node = context_alloc_zero(memory, sizeof *node);

    if (node != NULL)
        node->kind = kind;
    return node;
}

Status
node_add_input(MemoryContext *memory, Node *node, Node *input)
{
    if (node == NULL || input == NULL)
        return STATUS_NO_MEMORY;
    TRY_APPEND(node->inputs, node->ninputs, input, memory);
    node->height = MAX(node->height, input->height + 1);
    return STATUS_OK;
}

Node *
node_above(MemoryContext *memory, NodeKind kind, Node *input)
{
    Node *node = node_leaf(memory, kind);

    return node_add_input(memory, node, input) == STATUS_OK ? node : NULL;
}

Node *
node_join(MemoryContext *memory, JoinKind kind, Node *left, Node *right, Exprs conditions)
{
    Node *join = node_above(memory, NODE_JOIN, left);

    if (node_add_input(memory, join, right) != STATUS_OK)
        return NULL;
    join->join.kind = kind;
    join->exprs = conditions;
    return join;
}

Node *
node_filter(MemoryContext *memory, Node *input, Exprs conditions)
{
    Node *filter;

    if (conditions.count == 0)
        return input;
    filter = node_above(memory, NODE_FILTER, input);
    if (filter != NULL)
        filter->exprs = conditions;
    return filter;
}

Column *
column_new(MemoryContext *memory, Node *source, const char *name)
{
    Column *column = context_alloc_zero(memory, sizeof *column);

    if (column == NULL)
        return NULL;
    column->expr.kind = EXPR_COLUMN;
    column->expr.column.name = name;
    column->source = source;
    if (source == NULL)
        return column;
    column->index = source->columns.count;
    return columns_add(memory, &source->columns, column) == STATUS_OK ? column : NULL;
}

Column *
column_computed(MemoryContext *memory, Node *source, const char *name, const Expr *input)
{
    Column *column = source != NULL ? column_new(memory, source, name) : NULL;

    if (column == NULL || exprs_add(memory, &column->inputs, input) != STATUS_OK)
        return NULL;
    return column;
}

void
node_mark(Node *node, uint32_t mark)
{
    node->mark = mark;
    for (uint32_t i = 0; i < node->ninputs; i++)
        node_mark(node->inputs[i], mark);
}

uint32_t
node_traits(const Node *node)
{
    uint32_t traits = exprs_traits(node->exprs);

    for (uint32_t i = 0; i < node->columns.count; i++)
        traits |= exprs_traits(node->columns.items[i]->inputs);
    return traits;
}

uint32_t
tree_traits(const Node *node)
{
    uint32_t traits = node_traits(node);

    for (uint32_t i = 0; i < node->ninputs; i++)
        traits |= tree_traits(node->inputs[i]);
    return traits;
}

void
tree_forget_replacements(const Node *node)
{
    for (uint32_t i = 0; i < node->columns.count; i++)
        node->columns.items[i]->replacement = NULL;
    for (uint32_t i = 0; i < node->ninputs; i++)
        tree_forget_replacements(node->inputs[i]);
}

bool
orders_alike(AstOrder a, AstOrder b)
{
    if (a.count != b.count)
        return false;
    for (uint32_t i = 0; i < a.count; i++)
        if (a.items[i].descending != b.items[i].descending ||
            a.items[i].nulls_first != b.items[i].nulls_first)
            return false;
    return true;
}

static bool
frames_alike(const AstWindow *a, const AstWindow *b)
{
    return a == b || (a != NULL && b != NULL && a->unit == b->unit &&
                      a->start.kind == b->start.kind && a->end.kind == b->end.kind &&
                      a->exclude == b->exclude && a->states_exclusion == b->states_exclusion);
}

bool
calls_alike(const Call *a, const Call *b)
{
    return a->aggregate == b->aggregate && a->window == b->window && a->collation == b->collation &&
           a->syntax->distinct == b->syntax->distinct &&
           orders_alike(a->syntax->order_by, b->syntax->order_by) &&
           frames_alike(a->frame, b->frame);
}
