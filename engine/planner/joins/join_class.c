/*
 * Classes of equal columns. The binder has spelt every conversion out, so = between two bare
 * columns is transitive, and a comparison of one of them with a constant holds for the other too.
 */
#include "engine/planner/joins/join_graph.h"

#include "engine/logical/condition.h"

/* Copies of a condition are only a gain, so none is made where they would pile up. */
#define MAX_COPIED_ARGS 1000
#define MAX_CONDITIONS_TO_COPY_INTO 32

/* A forest of the columns that equalities name. A column's `position` is its place here. */
typedef struct Forest {
    struct Tree {
        LogicalColumn *column;
        uint32_t parent;
        uint32_t class; /* of a root: its class plus one, or 0 */
    } * trees;
    uint32_t count;
} Forest;

static bool
forest_has(const Forest *forest, const LogicalColumn *column)
{
    return column->position < forest->count && forest->trees[column->position].column == column;
}

static struct Tree *
forest_root(const Forest *forest, const LogicalColumn *column)
{
    struct Tree *trees = forest->trees;
    uint32_t at = column->position;

    for (; trees[at].parent != at; at = trees[at].parent)
        trees[at].parent = trees[trees[at].parent].parent;
    return &trees[at];
}

static Status
forest_unite(MemoryContext *memory, Forest *forest, const Expr *equality)
{
    for (int side = 0; side < 2; side++) {
        LogicalColumn *column = column_of(equality->args[side]);

        if (forest_has(forest, column))
            continue;
        column->position = forest->count;
        TRY_APPEND(forest->trees, forest->count,
                   ((struct Tree){column, .parent = column->position}), memory);
    }
    forest_root(forest, column_of(equality->args[1]))->parent =
        forest_root(forest, column_of(equality->args[0]))->parent;
    return STATUS_OK;
}

static bool
equates_columns(const Expr *condition)
{
    return expr_is_comparison(condition, COMPARE_EQUAL) &&
           expr_is_local_column(condition->args[0]) && expr_is_local_column(condition->args[1]);
}

static JoinLeaf *
leaf_of(const JoinGraph *graph, const LogicalColumn *column)
{
    return &graph->leaves[column->source->mark - graph->first_mark];
}

/* A second column of one leaf is equated with the first right there. */
static Status
class_add(JoinGraph *graph, EquivalenceClass *class, LogicalColumn *column)
{
    MemoryContext *memory = graph->memory;
    ClassMember member = {column, .leaf = expr_sources(&column->expr, graph->first_mark)};

    for (uint32_t i = 0; (class->leaves & member.leaf) != 0 && i < class->nmembers; i++)
        if (class->members[i].leaf == member.leaf)
            return exprs_add(memory, &leaf_of(graph, column)->conditions,
                             expr_compare(memory, COMPARE_EQUAL, &class->members[i].column->expr,
                                          &column->expr));
    class->leaves |= member.leaf;
    TRY_APPEND(class->members, class->nmembers, member, memory);
    return STATUS_OK;
}

static Status
copy_condition(JoinGraph *graph, const Expr *condition, LogicalColumn *from, LogicalColumn *to)
{
    MemoryContext *memory = graph->memory;
    Exprs *conditions = &leaf_of(graph, to)->conditions;

    if (condition->nargs > MAX_COPIED_ARGS || conditions->count >= MAX_CONDITIONS_TO_COPY_INTO)
        return STATUS_OK;
    from->replacement = &to->expr;
    TRY(expr_substitute(memory, &condition));
    from->replacement = NULL;
    for (uint32_t i = 0; i < conditions->count; i++)
        if (expr_equal(conditions->items[i], condition))
            return STATUS_OK;
    return exprs_add(memory, conditions, condition);
}

static Status
spread_from_leaf(JoinGraph *graph, const Forest *forest, const JoinLeaf *leaf)
{
    for (uint32_t i = 0; i < leaf->conditions.count; i++) {
        LogicalColumn *subject = condition_subject(leaf->conditions.items[i]);
        const EquivalenceClass *class;

        if (subject == NULL || !forest_has(forest, subject))
            continue;
        class = &graph->classes[forest_root(forest, subject)->class - 1];
        for (uint32_t j = 0; j < class->nmembers; j++)
            if (leaf_of(graph, class->members[j].column) != leaf)
                TRY(copy_condition(graph, leaf->conditions.items[i], subject,
                                   class->members[j].column));
    }
    return STATUS_OK;
}

/* A row of a dependent leaf is of no use unless its key can equal that of some row on the left. */
static Status
spread_into_dependent(JoinGraph *graph, const JoinLeaf *leaf)
{
    for (uint32_t i = 0; !leaf->join->join.null_aware && i < leaf->join->conditions.count; i++) {
        const Expr *equality = leaf->join->conditions.items[i];
        bool own_is_first =
            equates_columns(equality) && leaf_of(graph, column_of(equality->args[0])) == leaf;
        LogicalColumn *own, *other;
        const JoinLeaf *left;

        if (!equates_columns(equality))
            continue;
        own = column_of(equality->args[!own_is_first]);
        other = column_of(equality->args[own_is_first]);
        left = leaf_of(graph, other);
        for (uint32_t j = 0;
             leaf_of(graph, own) == leaf && left != leaf && j < left->conditions.count; j++)
            if (condition_subject(left->conditions.items[j]) == other)
                TRY(copy_condition(graph, left->conditions.items[j], other, own));
    }
    return STATUS_OK;
}

Status
graph_form_classes(JoinGraph *graph)
{
    MemoryContext *memory = graph->memory;
    Forest forest = {0};
    uint32_t nkept = 0;

    for (uint32_t i = 0; i < graph->nedges; i++) {
        JoinEdge edge = graph->edges[i];

        if (equates_columns(edge.condition) && (edge.leaves & graph->dependent) == 0)
            TRY(forest_unite(memory, &forest, edge.condition));
        else
            graph->edges[nkept++] = edge;
    }
    graph->nedges = nkept;
    for (uint32_t i = 0; i < forest.count; i++) {
        struct Tree *root = forest_root(&forest, forest.trees[i].column);

        if (root->class == 0) {
            TRY_APPEND(graph->classes, graph->nclasses, (EquivalenceClass){0}, memory);
            root->class = graph->nclasses;
        }
        TRY(class_add(graph, &graph->classes[root->class - 1], forest.trees[i].column));
    }
    for (uint32_t i = 0; i < graph->nleaves; i++) {
        if (graph->leaves[i].join == NULL)
            TRY(spread_from_leaf(graph, &forest, &graph->leaves[i]));
    }
    for (LeafSet rest = graph->dependent; rest != 0; rest &= rest - 1)
        TRY(spread_into_dependent(graph, &graph->leaves[first_leaf(rest)]));
    return STATUS_OK;
}
