/*
 * Carrying conditions down the tree, as far as they keep their meaning. What cannot pass a node
 * becomes a filter above it.
 */
#include "engine/planner/rewrite/optimiser.h"

#include "engine/logical/condition.h"
#include "engine/planner/estimate/estimate.h"
#include "engine/planner/joins/join_graph.h"
#include "exec/window/window_function.h"

#include <math.h>

/*
 * Without a bound, x + x through fifty nested subqueries would double a condition fifty times. It
 * is for all that pass a node together, since each of a thousand views may add one.
 */
#define MAX_RESTATED_SIZE 256

/* Above a limit there is one thread, so work moves there only if most of it then falls away. */
#define MAX_DEFERRING_SHARE 0.1

/* How a condition over a node's output is restated over one of its inputs. */
typedef struct Restatement {
    const LogicalNode *node;
    uint32_t input;
    size_t size; /* of the condition so far */
    size_t room; /* that the conditions before it have left */
    bool has_grown;
    bool is_blocked;
} Restatement;

static bool
is_partition_key(const LogicalNode *window, const Expr *column)
{
    for (uint32_t i = 0; i < window->window.partition.count; i++)
        if (window->window.partition.items[i] == column)
            return true;
    return false;
}

static Status
restate_column(void *state, const Expr *expr, const Expr **replacement)
{
    Restatement *passage = state;
    const LogicalNode *node = passage->node;
    const LogicalColumn *column;

    if (!expr_is_local_column(expr))
        return STATUS_OK;
    column = column_of(expr);
    if (node->kind == NODE_WINDOW) {
        passage->is_blocked |= !is_partition_key(node, expr);
    } else if (column->source == node && node->kind == NODE_AGGREGATE && !column->is_key) {
        passage->is_blocked = true;
    } else if (column->source == node && !passage->is_blocked) {
        *replacement = column->inputs.items[passage->input];
        passage->size += expr_size(*replacement) - 1;
        passage->has_grown |= (*replacement)->nargs > 0;
        passage->is_blocked = (expr_traits(*replacement) & NOT_REPEATABLE) != 0 ||
                              ((*replacement)->nargs > 0 && passage->size > passage->room);
    }
    return STATUS_OK;
}

static bool
may_try_to_pass(const LogicalNode *node, const Expr *condition)
{
    uint32_t traits = expr_traits(condition);

    switch (node->kind) {
    case NODE_MAP:
    case NODE_SORT:
    case NODE_WINDOW:
        return (traits & HAS_VOLATILE) == 0;
    case NODE_AGGREGATE: /* without keys it makes a row out of none */
        return (traits & HAS_VOLATILE) == 0 && (traits & HAS_LOCAL_COLUMN) != 0;
    case NODE_APPEND:
        return (traits & NOT_REPEATABLE) == 0;
    default:
        return false;
    }
}

/* What stays above is the same for every input. */
static Status
push_into_input(Optimiser *optimiser, LogicalNode *node, uint32_t input, Exprs conditions,
                Exprs *staying)
{
    MemoryContext *memory = optimiser->memory;
    size_t room = MAX_RESTATED_SIZE;
    Exprs passing = {0};

    for (uint32_t i = 0; i < conditions.count; i++) {
        const Expr *condition = conditions.items[i];
        Restatement passage = {node, input, expr_size(condition), room,
                               .is_blocked = !may_try_to_pass(node, condition)};

        if (!passage.is_blocked)
            TRY(expr_rewrite(memory, &condition, restate_column, &passage));
        if (!passage.is_blocked && passage.has_grown)
            room -= MIN(room, passage.size);
        if (!passage.is_blocked)
            TRY(conditions_add(memory, &passing, condition));
        else if (input == 0)
            TRY(exprs_add(memory, staying, conditions.items[i]));
    }
    return push_down(optimiser, &node->inputs[input], passing);
}

/* The highest number that `column` can be under the condition; 0 if it sets no such bound. */
static uint64_t
upper_bound(const Expr *condition, const LogicalColumn *column)
{
    bool is_flipped;
    Comparison kind;
    const Expr *bound;

    if (condition->kind != EXPR_COMPARE || condition_subject(condition) != column)
        return 0;
    is_flipped = condition->args[0] != &column->expr;
    kind = condition->comparison;
    bound = condition->args[!is_flipped];
    if (bound->kind != EXPR_CONSTANT || bound->constant.type != TYPE_INTEGER ||
        bound->constant.integer < 1)
        return 0;
    if (kind == COMPARE_EQUAL || kind == (is_flipped ? COMPARE_GREATER_EQUAL : COMPARE_LESS_EQUAL))
        return (uint64_t)bound->constant.integer;
    return kind == (is_flipped ? COMPARE_GREATER : COMPARE_LESS)
               ? (uint64_t)bound->constant.integer - 1
               : 0;
}

/* A window that only ranks rows can drop early those which the filter above it would. */
static void
bound_ranks(LogicalNode *window, Exprs conditions)
{
    const LogicalColumn *column = window->columns.items[0];
    const WindowFunction *function = column->call->window;

    if (window->columns.count > 1 || function == NULL ||
        window_function_kind(function) > WINDOW_RANK)
        return;
    for (uint32_t i = 0; window->window.max_rank == 0 && i < conditions.count; i++)
        window->window.max_rank = upper_bound(conditions.items[i], column);
}

static bool
names_column(Exprs exprs, const LogicalColumn *column)
{
    for (uint32_t i = 0; i < exprs.count; i++)
        if (exprs.items[i] == &column->expr ||
            names_column((Exprs){exprs.items[i]->args, exprs.items[i]->nargs}, column))
            return true;
    return false;
}

/* Under ORDER BY with a small LIMIT, results that are no key are computed for the winners alone. */
static Status
defer_past_limit(MemoryContext *memory, LogicalNode **limit)
{
    LogicalNode *sort = (*limit)->inputs[0],
                *map = sort->kind == NODE_SORT ? sort->inputs[0] : NULL, *late;
    Columns columns;

    if (map == NULL || map->kind != NODE_MAP || (*limit)->rows > sort->rows * MAX_DEFERRING_SHARE)
        return STATUS_OK;
    TRY_ALLOC(late, node_above(memory, NODE_MAP, *limit));
    late->rows = (*limit)->rows;
    *limit = late;
    columns = map->columns;
    map->columns = (Columns){0};
    for (uint32_t i = 0; i < columns.count; i++) {
        LogicalColumn *column = columns.items[i];

        column->source = names_column(sort->sort.order.keys, column) ? map : late;
        TRY(columns_add(memory, &column->source->columns, column));
    }
    return STATUS_OK;
}

/* Filter a tree that is optimised already. */
static Status
add_filter(Optimiser *optimiser, LogicalNode **node, Exprs conditions)
{
    double rows = (*node)->rows;

    if (conditions.count == 0)
        return STATUS_OK;
    TRY(estimate_conditions(optimiser->memory, *node, conditions, &rows));
    if ((*node)->kind == NODE_SCAN)
        (*node)->conditions = conditions;
    else
        TRY_ALLOC(*node, node_filter(optimiser->memory, *node, conditions));
    (*node)->rows = rows;
    return STATUS_OK;
}

/* Nothing passes into the sides of a full join, since each keeps its rows regardless. */
static Status
optimise_full_join(Optimiser *optimiser, LogicalNode **node, Exprs conditions)
{
    LogicalNode *join = *node;
    double matches;

    TRY(conditions_split(optimiser->memory, join->conditions, &join->conditions));
    TRY(push_down(optimiser, &join->inputs[0], (Exprs){0}));
    TRY(push_down(optimiser, &join->inputs[1], (Exprs){0}));
    matches = join->inputs[0]->rows * join->inputs[1]->rows;
    for (uint32_t i = 0; i < join->conditions.count; i++)
        matches *= estimate_selectivity(join->conditions.items[i]);
    join->rows =
        fmin(fmax(matches, fmax(join->inputs[0]->rows, join->inputs[1]->rows)), MAX_ESTIMATED_ROWS);
    join_choose_build_side(join, true);
    return add_filter(optimiser, node, conditions);
}

/* The join graph hands each condition to the leaf or the join that it belongs to. */
static Status
push_into_joins(Optimiser *optimiser, LogicalNode **slot, Exprs conditions)
{
    JoinGraph graph = {.memory = optimiser->memory, .marks = optimiser->marks};

    TRY(graph_build(&graph, *slot, conditions));
    for (uint32_t i = 0; i < graph.nleaves; i++) {
        JoinLeaf *leaf = &graph.leaves[i];

        if (leaf->node->kind == NODE_JOIN && leaf->node->join.kind == JOIN_FULL)
            TRY(optimise_full_join(optimiser, &leaf->node, leaf->conditions));
        else
            TRY(push_down(optimiser, &leaf->node, leaf->conditions));
    }
    return graph_plan(&graph, slot);
}

Status
push_down(Optimiser *optimiser, LogicalNode **slot, Exprs conditions)
{
    LogicalNode *node = *slot;
    Exprs staying = node->ninputs == 0 ? conditions : (Exprs){0};

    if (node->kind == NODE_FILTER || node->kind == NODE_JOIN)
        return push_into_joins(optimiser, slot, conditions);
    if (node->kind == NODE_STORED && !node->stored->is_optimised) {
        node->stored->is_optimised = true;
        TRY(optimise(optimiser, &node->stored->root, false));
    }
    for (uint32_t i = 0; i < node->ninputs; i++)
        TRY(push_into_input(optimiser, node, i, conditions, &staying));
    node->rows = estimate_rows(node);
    if (node->kind == NODE_WINDOW)
        bound_ranks(node, staying);
    if (node->kind == NODE_LIMIT)
        TRY(defer_past_limit(optimiser->memory, slot));
    if (node->kind == NODE_AGGREGATE) {
        TRY(share_arguments(optimiser, node));
        TRY(share_aggregate(optimiser, node));
        TRY(store_if_invariant(optimiser, node));
    }
    return add_filter(optimiser, slot, staying);
}
