/* The planner has bounded the depth of plans and expressions, so plain recursion is safe. */
#include "engine/explain/outline.h"

typedef struct OutlineBuilder {
    MemoryContext *memory;
    uint32_t *subplan_numbers;
    uint32_t nsubplans;
    bool *is_shown; /* by Plan.id */
} OutlineBuilder;

static Status build_node(OutlineBuilder *builder, const Plan *top, OutlineNode **result);

static Status
add_child(OutlineBuilder *builder, OutlineNode *parent, OutlineNode *child,
          const char *relationship)
{
    child->relationship = relationship;
    TRY_APPEND(parent->children, parent->nchildren, child, builder->memory);
    return STATUS_OK;
}

/* `expr` may be NULL. */
static Status
search_expr(OutlineBuilder *builder, OutlineNode *node, const Expr *expr)
{
    OutlineNode *child;

    if (expr == NULL)
        return STATUS_OK;
    for (uint32_t i = 0; i < expr->nargs; i++)
        TRY(search_expr(builder, node, expr->args[i]));
    if (expr->kind != EXPR_SUBQUERY || builder->subplan_numbers[expr->subquery->plan->id] > 0)
        return STATUS_OK;

    const Plan *plan = expr->subquery->plan;

    builder->subplan_numbers[plan->id] = ++builder->nsubplans;
    TRY(build_node(builder, plan, &child));
    child->subplan_number = builder->subplan_numbers[plan->id];
    return add_child(builder, node, child,
                     expr->subquery->ncorrelated > 0 ? "SubPlan" : "InitPlan");
}

static Status
search_list(OutlineBuilder *builder, OutlineNode *node, const Expr *const *exprs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(search_expr(builder, node, exprs[i]));
    return STATUS_OK;
}

static Status
search_keys(OutlineBuilder *builder, OutlineNode *node, const SortKey *keys, uint32_t nkeys)
{
    for (uint32_t i = 0; i < nkeys; i++)
        TRY(search_expr(builder, node, keys[i].expr));
    return STATUS_OK;
}

static Status
search_call(OutlineBuilder *builder, OutlineNode *node, const AggregateCall *call)
{
    TRY(search_list(builder, node, call->args, call->nargs));
    TRY(search_keys(builder, node, call->order, call->norder));
    return search_expr(builder, node, call->filter);
}

static Status
search_join(OutlineBuilder *builder, OutlineNode *node, const JoinPlan *join)
{
    for (uint32_t i = 0; i < join->nkeys; i++)
        TRY(search_list(builder, node, (const Expr *[]){join->keys[i].probe, join->keys[i].build},
                        2));
    return search_expr(builder, node, join->residual);
}

static Status
search_aggregate(OutlineBuilder *builder, OutlineNode *node, const AggregatePlan *aggregate)
{
    TRY(search_list(builder, node, aggregate->keys, aggregate->nkeys));
    for (uint32_t i = 0; i < aggregate->ncalls; i++)
        TRY(search_call(builder, node, &aggregate->calls[i]));
    return search_list(builder, node, aggregate->bare, aggregate->nbare);
}

static Status
search_window(OutlineBuilder *builder, OutlineNode *node, const WindowPlan *window)
{
    TRY(search_list(builder, node, window->partition, window->npartition));
    for (const WindowCall *call = window->calls; call < window->calls + window->ncalls; call++) {
        TRY(search_call(builder, node, &call->call));
        TRY(search_list(builder, node, (const Expr *[]){call->start.distance, call->end.distance},
                        2));
    }
    return search_keys(builder, node, window->order, window->norder);
}

/* Hang the subqueries of one plan node's own expressions below `node`. */
static Status
search_plan(OutlineBuilder *builder, OutlineNode *node, const Plan *plan)
{
    const SeriesPlan *series = (const SeriesPlan *)plan;
    const ValuesPlan *values = (const ValuesPlan *)plan;
    const SortPlan *sort = (const SortPlan *)plan;
    const LimitPlan *limit = (const LimitPlan *)plan;
    const RecursionPlan *recursion = (const RecursionPlan *)plan;

    switch (plan->kind) {
    case PLAN_SCAN:
        return search_expr(builder, node, ((const ScanPlan *)plan)->filter);
    case PLAN_SERIES:
        return search_list(builder, node,
                           (const Expr *[]){series->start, series->stop, series->step}, 3);
    case PLAN_VALUES:
        return search_list(builder, node, values->cells, (size_t)values->nrows * plan->ncolumns);
    case PLAN_FILTER:
        return search_expr(builder, node, ((const FilterPlan *)plan)->predicate);
    case PLAN_PROJECT:
        return search_list(builder, node, ((const ProjectPlan *)plan)->columns, plan->ncolumns);
    case PLAN_JOIN:
        return search_join(builder, node, (const JoinPlan *)plan);
    case PLAN_AGGREGATE:
        return search_aggregate(builder, node, (const AggregatePlan *)plan);
    case PLAN_SORT:
        TRY(search_keys(builder, node, sort->keys, sort->nkeys));
        return search_list(builder, node, (const Expr *[]){sort->limit, sort->offset}, 2);
    case PLAN_WINDOW:
        return search_window(builder, node, (const WindowPlan *)plan);
    case PLAN_LIMIT:
        return search_list(builder, node, (const Expr *[]){limit->limit, limit->offset}, 2);
    case PLAN_RECURSION:
        return search_keys(builder, node, recursion->order, recursion->norder);
    default:
        return STATUS_OK;
    }
}

static bool
can_show_filter(const Plan *plan)
{
    while (plan->kind == PLAN_PROJECT)
        plan = plan->inputs[0];
    if (plan->kind == PLAN_SCAN)
        return ((const ScanPlan *)plan)->filter == NULL;
    return plan->kind != PLAN_FILTER && plan->kind != PLAN_SORT && plan->kind != PLAN_LIMIT &&
           plan->kind != PLAN_GATHER;
}

static Status
add_input(OutlineBuilder *builder, OutlineNode *node, uint32_t index)
{
    const Plan *plan = node->plan;
    OutlineNode *child;
    OutlineNode *hash;

    if (plan->kind == PLAN_MATERIALIZE && builder->is_shown[plan->inputs[index]->id])
        return STATUS_OK;
    TRY(build_node(builder, plan->inputs[index], &child));
    if (plan->kind == PLAN_APPEND)
        return add_child(builder, node, child, "Member");
    if (plan->kind != PLAN_JOIN || index == 0 || ((const JoinPlan *)plan)->nkeys == 0)
        return add_child(builder, node, child, index == 0 ? "Outer" : "Inner");
    TRY_NEW(hash, builder->memory);
    *hash = (OutlineNode){.kind = OUTLINE_HASH, .plan = plan, .top = child->top};
    TRY(add_child(builder, hash, child, "Outer"));
    return add_child(builder, node, hash, "Inner");
}

static Status
build_node(OutlineBuilder *builder, const Plan *top, OutlineNode **result)
{
    OutlineNode *node;
    const Plan *plan = top;

    TRY_NEW(node, builder->memory);
    for (;; plan = plan->inputs[0]) {
        if (plan->kind == PLAN_PROJECT)
            node->output = node->output != NULL ? node->output : (const ProjectPlan *)plan;
        else if (plan->kind == PLAN_FILTER && can_show_filter(plan->inputs[0]))
            node->filter = (const FilterPlan *)plan;
        else
            break;
    }
    node->top = top;
    node->plan = plan;
    builder->is_shown[top->id] = true;
    for (uint32_t i = 0; i < plan->ninputs; i++)
        TRY(add_input(builder, node, i));
    for (; top != plan; top = top->inputs[0])
        TRY(search_plan(builder, node, top));
    *result = node;
    return search_plan(builder, node, plan);
}

Status
outline_build(const Explain *explain, MemoryContext *memory, Outline *outline)
{
    OutlineBuilder builder = {.memory = memory};
    OutlineNode *input = NULL;

    TRY_NEW_ARRAY(builder.subplan_numbers, explain->nnodes, memory);
    TRY_NEW_ARRAY(builder.is_shown, explain->nnodes, memory);
    if (explain->root != NULL)
        TRY(build_node(&builder, explain->root, &input));
    *outline = (Outline){.root = input, .subplan_numbers = builder.subplan_numbers};
    if (input != NULL && explain->operation == NULL)
        return STATUS_OK;
    TRY_NEW(outline->root, memory);
    *outline->root =
        (OutlineNode){.kind = OUTLINE_OPERATION, .plan = explain->root, .top = explain->root};
    return input != NULL ? add_child(&builder, outline->root, input, "Outer") : STATUS_OK;
}
