/*
 * Equivalence classes of columns, and the conditions that follow from them. The binder has made
 * every conversion explicit, so = between two bare columns is transitive, and a comparison of one
 * of them with a constant holds for the other too: from a.k = b.k AND a.k < 5 follows b.k < 5.
 */
#include "engine/planner/joins/join_graph.h"

#include "engine/logical/condition.h"

/* Copies of a condition are only a gain, so none is made where they would pile up. */
#define MAX_COPIED_ARGS 1000
#define MAX_CONDITIONS_TO_COPY_INTO 32

typedef struct ForestEntry {
    LogicalColumn *column;
    uint32_t parent;
    uint32_t class; /* at a root, the index of its class plus one; 0 until it has one */
} ForestEntry;

/* A union-find forest of the columns that equalities name. A column's `position` is its entry. */
typedef struct Forest {
    ForestEntry *entries;
    uint32_t count;
} Forest;

static bool
forest_has(const Forest *forest, const LogicalColumn *column)
{
    return column->position < forest->count && forest->entries[column->position].column == column;
}

static ForestEntry *
forest_root(const Forest *forest, const LogicalColumn *column)
{
    ForestEntry *entries = forest->entries;
    uint32_t at = column->position;

    for (; entries[at].parent != at; at = entries[at].parent)
        entries[at].parent = entries[entries[at].parent].parent;
    return &entries[at];
}

static Status
forest_unite(MemoryContext *memory, Forest *forest, const Expr *equality)
{
    for (int side = 0; side < 2; side++) {
        LogicalColumn *column = column_of(equality->args[side]);

        if (forest_has(forest, column))
            continue;
        column->position = forest->count;
        TRY_APPEND(forest->entries, forest->count,
                   ((ForestEntry){column, .parent = column->position}), memory);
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

/* A second column from the same leaf is no member: it is equated with the first inside the leaf. */
static Status
class_add(JoinGraph *graph, EquivalenceClass *class, LogicalColumn *column)
{
    MemoryContext *memory = graph->memory;
    ClassMember member = {column, .leaf = expr_sources(&column->expr, graph->first_mark)};

    for (uint32_t i = 0; i < class->nmembers; i++)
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
    if (exprs_find(*conditions, condition) != NO_COLUMN)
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
    if (leaf->join->join.null_aware)
        return STATUS_OK;
    for (uint32_t i = 0; i < leaf->join->conditions.count; i++) {
        const Expr *equality = leaf->join->conditions.items[i];
        OrientedComparison key;
        const JoinLeaf *left;

        if (!equates_columns(equality))
            continue;
        key = comparison_seen_from(equality, leaf_of(graph, column_of(equality->args[0])) != leaf);
        left = leaf_of(graph, column_of(key.other));
        if (leaf_of(graph, column_of(key.own)) != leaf || left == leaf)
            continue;
        for (uint32_t j = 0; j < left->conditions.count; j++)
            if (condition_subject(left->conditions.items[j]) == column_of(key.other))
                TRY(copy_condition(graph, left->conditions.items[j], column_of(key.other),
                                   column_of(key.own)));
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
        ForestEntry *root = forest_root(&forest, forest.entries[i].column);

        if (root->class == 0) {
            TRY_APPEND(graph->classes, graph->nclasses, (EquivalenceClass){0}, memory);
            root->class = graph->nclasses;
        }
        TRY(class_add(graph, &graph->classes[root->class - 1], forest.entries[i].column));
    }
    for (uint32_t i = 0; i < graph->nleaves; i++) {
        if (graph->leaves[i].join == NULL)
            TRY(spread_from_leaf(graph, &forest, &graph->leaves[i]));
    }
    for (LeafSet rest = graph->dependent; rest != 0; rest &= rest - 1)
        TRY(spread_into_dependent(graph, &graph->leaves[first_leaf(rest)]));
    return STATUS_OK;
}
