/* The planner has bounded the depth of plans and expressions, so plain recursion is safe. */
#include "engine/explain/outline.h"

typedef struct OutlineBuilder {
    MemoryContext *memory;
    const NodeStats *stats; /* NULL without ANALYZE */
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

/* Hang the subqueries of one plan node below `node`, unless they are shown already. */
static Status
add_subplans(OutlineBuilder *builder, OutlineNode *node, const Plan *plan)
{
    for (uint32_t i = 0; i < plan->nsubqueries; i++) {
        const Subquery *subquery = plan->subqueries[i];
        uint32_t *number = &builder->subplan_numbers[subquery->plan->id];
        OutlineNode *child;

        if (*number > 0)
            continue;
        *number = ++builder->nsubplans;
        TRY(build_node(builder, subquery->plan, &child));
        child->subplan_number = *number;
        TRY(add_child(builder, node, child, subquery->ncorrelated > 0 ? "SubPlan" : "InitPlan"));
    }
    return STATUS_OK;
}

static bool
can_show_filter(const Plan *plan)
{
    while (plan->kind == PLAN_PROJECT)
        plan = plan->inputs[0];
    if (plan->kind == PLAN_SCAN)
        return ((const ScanPlan *)plan)->filter == NULL;
    if (plan->kind == PLAN_SOURCE)
        return ((const SourcePlan *)plan)->filter == NULL;
    return plan->kind != PLAN_FILTER && plan->kind != PLAN_SORT && plan->kind != PLAN_LIMIT &&
           plan->kind != PLAN_GATHER;
}

static bool
shows_stored_input(const OutlineBuilder *builder, const Plan *reader)
{
    uint32_t id = reader->inputs[0]->id;
    const Plan *started_by = builder->stats != NULL ? builder->stats[id].started_by : NULL;

    return !builder->is_shown[id] && (started_by == NULL || started_by == reader);
}

static Status
add_input(OutlineBuilder *builder, OutlineNode *node, uint32_t index)
{
    const Plan *plan = node->plan;
    OutlineNode *child;
    OutlineNode *hash;

    if (plan->kind == PLAN_MATERIALIZE && !shows_stored_input(builder, plan))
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
        TRY(add_subplans(builder, node, top));
    *result = node;
    return add_subplans(builder, node, plan);
}

/* A hash join starts by building its table, which is the time of the Hash node. */
static uint64_t
own_time_ns(const OutlineNode *node, const Profile *profile)
{
    const Plan *plan = node->plan;

    if (node->kind == OUTLINE_OPERATION)
        return profile_spent_ns(profile, ACTIVITY_STATEMENT);

    uint64_t starting_ns = profile_spent_ns(profile, activity_starting(plan->id));
    uint64_t own_ns = profile_spent_ns(profile, activity_running(plan->id));

    if (node->kind == OUTLINE_HASH)
        return starting_ns;
    if (plan->kind != PLAN_JOIN || ((const JoinPlan *)plan)->nkeys == 0)
        own_ns += starting_ns;
    for (const Plan *folded = node->top; folded != plan; folded = folded->inputs[0])
        own_ns += profile_spent_ns(profile, activity_starting(folded->id)) +
                  profile_spent_ns(profile, activity_running(folded->id));
    return own_ns;
}

static void
add_times(OutlineNode *node, const Profile *profile)
{
    node->total_ns = node->self_ns = own_time_ns(node, profile);
    for (uint32_t i = 0; i < node->nchildren; i++) {
        add_times(node->children[i], profile);
        node->total_ns += node->children[i]->total_ns;
    }
}

Status
outline_build(const Explain *explain, MemoryContext *memory, Outline *outline)
{
    OutlineBuilder builder = {memory, .stats = explain->analyze ? explain->query->stats : NULL};
    OutlineNode *input = NULL;

    TRY_NEW_ARRAY(builder.subplan_numbers, explain->nnodes, memory);
    TRY_NEW_ARRAY(builder.is_shown, explain->nnodes, memory);
    if (explain->root != NULL)
        TRY(build_node(&builder, explain->root, &input));
    *outline = (Outline){.root = input, .subplan_numbers = builder.subplan_numbers};
    if (input == NULL || explain->operation != NULL) {
        TRY_NEW(outline->root, memory);
        *outline->root =
            (OutlineNode){.kind = OUTLINE_OPERATION, .plan = explain->root, .top = explain->root};
        if (input != NULL)
            TRY(add_child(&builder, outline->root, input, "Outer"));
    }
    if (explain->analyze && explain->timing)
        add_times(outline->root, explain->query->profile);
    return STATUS_OK;
}
