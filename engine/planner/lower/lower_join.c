/* Lowering a join: which of its conditions are keys or bounds, and what it emits. */
#include "engine/planner/lower/lower.h"

#include "engine/logical/condition.h"

/* What expr_sources() returns once the two inputs are marked. */
enum { PROBE_SIDE = 1, BUILD_SIDE = 2 };

typedef struct JoinConditions {
    JoinKey *keys;
    uint32_t nkeys;
    Exprs residual;
    JoinBound bounds[MAX_JOIN_BOUNDS];
    uint32_t nbounds;
} JoinConditions;

/* Whether the comparison is between the two sides. *build is the build side's view of it. */
static bool
compares_sides(const Expr *comparison, uint32_t mark, OrientedComparison *build)
{
    *build =
        comparison_seen_from(comparison, expr_sources(comparison->args[0], mark) != BUILD_SIDE);
    return expr_sources(build->own, mark) == BUILD_SIDE &&
           expr_sources(build->other, mark) == PROBE_SIDE;
}

static Status
find_bounds(MemoryContext *memory, Exprs conditions, uint32_t mark, JoinConditions *found)
{
    Exprs inequalities = {0};

    for (uint32_t i = 0; i < conditions.count; i++)
        TRY(condition_add_inequalities(memory, &inequalities, conditions.items[i]));
    for (uint32_t i = 0; i < inequalities.count && found->nbounds < MAX_JOIN_BOUNDS; i++) {
        OrientedComparison build;

        if (compares_sides(inequalities.items[i], mark, &build))
            found->bounds[found->nbounds++] = (JoinBound){build.other, build.own, build.comparison};
    }
    return STATUS_OK;
}

/* Equalities between the sides are hash keys. Without any, inequalities may bound a range join. */
static Status
classify_conditions(Lowering *lowering, const LogicalNode *node, JoinConditions *found)
{
    uint32_t mark = marks_reserve(lowering->marks, MAX_JOINED);

    node_mark(node->inputs[0], mark);
    node_mark(node->inputs[1], mark + 1);
    for (uint32_t i = 0; i < node->conditions.count; i++) {
        const Expr *condition = node->conditions.items[i];
        OrientedComparison build;

        if (condition_is_equality(condition) && compares_sides(condition, mark, &build)) {
            JoinKey key = {build.other, build.own, build.comparison == COMPARE_IS};

            TRY_APPEND(found->keys, found->nkeys, key, lowering->memory);
        } else {
            TRY(exprs_add(lowering->memory, &found->residual, condition));
        }
    }
    if (found->nkeys > 0 || !fast_path_take(&lowering->settings->fast_paths, FAST_RANGE_JOIN))
        return STATUS_OK;
    return find_bounds(lowering->memory, node->conditions, mark, found);
}

Status
lower_join(Lowering *lowering, const LogicalNode *node, Lowered *lowered)
{
    JoinConditions found = {0};
    Lowered probe, build;
    JoinPlan *join;

    TRY(classify_conditions(lowering, node, &found));
    count_uses(node->conditions, 1);
    TRY(lower_node(lowering, node->inputs[0], &probe));
    TRY(lower_node(lowering, node->inputs[1], &build));
    count_uses(node->conditions, -1);
    TRY(add_used(lowering, probe.columns, &lowered->columns));
    TRY(add_used(lowering, build.columns, &lowered->columns));
    TRY(add_used(lowering, node->columns, &lowered->columns));
    TRY_ALLOC(join, plan_new(lowering, PLAN_JOIN, sizeof *join, node->rows, lowered));
    join->kind = node->join.kind;
    join->null_aware = node->join.null_aware;
    assert(!join->null_aware || (found.nkeys == 1 && found.residual.count == 0));

    set_positions(probe.columns, 0);
    set_positions(build.columns, 0);
    for (uint32_t i = 0; i < found.nkeys; i++) {
        TRY(lower_expr(lowering, found.keys[i].probe, &found.keys[i].probe));
        TRY(lower_expr(lowering, found.keys[i].build, &found.keys[i].build));
    }
    join->keys = found.keys;
    join->nkeys = found.nkeys;
    for (uint32_t i = 0; i < found.nbounds; i++) {
        join->bounds[i].comparison = found.bounds[i].comparison;
        TRY(lower_expr(lowering, found.bounds[i].probe, &join->bounds[i].probe));
        TRY(lower_expr(lowering, found.bounds[i].build, &join->bounds[i].build));
    }
    join->nbounds = found.nbounds;

    set_positions(build.columns, probe.columns.count);
    set_positions(node->columns, probe.columns.count + build.columns.count);
    TRY(lower_conditions(lowering, found.residual, &join->residual));
    TRY(list_positions(lowering, lowered->columns, &join->outputs));
    lowering->planned->nblocking++;
    TRY(plan_add_input(lowering, &join->plan, probe.plan));
    return plan_add_input(lowering, &join->plan, build.plan);
}

static bool
has_used_column(const LogicalNode *node)
{
    for (uint32_t i = 0; i < node->columns.count; i++)
        if (node->columns.items[i]->uses > 0)
            return true;
    for (uint32_t i = 0; i < node->ninputs; i++)
        if (has_used_column(node->inputs[i]))
            return true;
    return false;
}

static bool
must_equal_something(const LogicalNode *join, const Expr *column)
{
    for (uint32_t i = 0; i < join->conditions.count; i++) {
        const Expr *condition = join->conditions.items[i];

        if (expr_is_comparison(condition, COMPARE_EQUAL) &&
            (condition->args[0] == column || condition->args[1] == column))
            return true;
    }
    return false;
}

/* a LEFT JOIN b ON a.k = b.k WHERE b.k IS NULL is an anti join, if nothing above needs b. */
bool
filter_becomes_anti_join(Lowering *lowering, const LogicalNode *filter)
{
    const Expr *test = filter->conditions.items[0];
    LogicalNode *join = filter->inputs[0], *padded;
    uint32_t mark;

    if (filter->conditions.count > 1 || test->kind != EXPR_IS_NULL ||
        !expr_is_local_column(test->args[0]) || join->kind != NODE_JOIN ||
        (join->join.kind != JOIN_LEFT && join->join.kind != JOIN_RIGHT))
        return false;
    padded = join->inputs[join->join.kind == JOIN_LEFT];
    mark = marks_reserve(lowering->marks, 1);
    node_mark(padded, mark);
    if (column_of(test->args[0])->source->mark != mark ||
        !must_equal_something(join, test->args[0]) || has_used_column(padded))
        return false;
    join->join.kind = join->join.kind == JOIN_LEFT ? JOIN_ANTI : JOIN_RIGHT_ANTI;
    join->rows = filter->rows;
    return true;
}
